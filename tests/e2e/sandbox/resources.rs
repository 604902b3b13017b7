//! The limits on memory, processes and disk. Every program here is bounded, and waits to be ended.

use super::{in_each_sandbox, script};
use crate::mcp::client::Mcp;
use crate::mcp::commands::text;
use crate::support::project::Project;
use crate::support::scripts::*;

/// `within` stays under the limit, and each of `beyond` does not.
fn assert_limited(setting: &str, limit: u64, within: &str, beyond: &[&str]) {
    in_each_sandbox(|_| {
        let project = Project::with(&[]);
        project.user_settings(&format!("limits.{setting} = {limit}\n"));
        let mut mcp = Mcp::start(&project, &[]);
        let result = script(&project, &mut mcp, &format!("{within}\nsleep 0.3"));
        assert_eq!((&result["exit_code"], text(&result["stderr"])), (&0.into(), ""));
        for lines in beyond {
            let result = script(&project, &mut mcp, lines);
            assert_has(text(&result["stderr"]), &[&format!("raise `limits.{setting}`")]);
            assert_eq!(result["diagnostics"][0]["code"], "RESOURCE_LIMIT_EXCEEDED", "{result}");
        }
    });
}

#[test]
fn memory_is_counted_over_all_processes_and_only_when_used() {
    let holding = |megabytes: u32| {
        format!("python3 -c 'import time; a = b\"a\" * ({megabytes} << 20); time.sleep(600)'")
    };
    let reserving_and_sharing = "python3 -c '
import mmap, os, time
reserved, shared = mmap.mmap(-1, 1 << 30), b\"a\" * (40 << 20)
os.fork(); os.fork(); time.sleep(0.3)'";
    let unmapped = "python3 -c '
import os, time
file = os.memfd_create(\"a\")
for _ in range(150): os.write(file, bytes(1 << 20))
time.sleep(600)'";
    let several = format!("for n in 1 2 3 4; do setsid {} & done; wait", holding(40));
    assert_limited(
        "command_memory_bytes",
        100 << 20,
        reserving_and_sharing,
        &[&holding(150), &several, unmapped],
    );
}

#[test]
fn processes_and_threads_are_counted() {
    let threads = "python3 -c '
import threading, time
for _ in range(40): threading.Thread(target=time.sleep, args=[600]).start()'";
    let orphans = "for n in $(seq 40); do (setsid sleep 600 &); done; sleep 600";
    assert_limited(
        "command_processes",
        20,
        "for n in $(seq 40); do env true; done",
        &[orphans, threads],
    );
}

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
