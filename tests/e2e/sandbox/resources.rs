//! The limits on memory, processes and disk. Every program here is bounded, and waits to be ended.

use support::project::Project;
use support::sandbox::assert_limited;
use support::scripts::*;

#[test]
fn files_are_counted_wherever_they_are_written() {
    let rewriting = "for n in $(seq 8); do head -c 1000000 /dev/zero >same; done";
    assert_limited(
        "command_disk_bytes",
        4 << 20,
        rewriting,
        &[
            "head -c 8000000 /dev/zero >$TMPDIR/one",
            "for n in $(seq 8); do head -c 1000000 /dev/zero >file$n; done; sleep 600",
        ],
    );
}

#[test]
fn a_repository_cannot_raise_a_limit() {
    let settings = "[limits]\ncommand_memory_bytes = 1000000000000\ncommand_processes = 99999\n";
    let project = Project::with(&[(".secondlook/config.toml", settings)]);
    assert_has(
        &project.run(&["review"]).stderr,
        &["command_memory_bytes", "command_processes", "not trusted"],
    );
}
