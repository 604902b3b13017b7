//! Writing files, output, the event log and the trust record.

use std::fs::File;
use std::process::Stdio;

use serde_json::json;
use support::project::binary;
use support::scripts::*;

use super::*;

/// The exit code and stderr of a run with this stdout.
fn run_into(project: &Project, stdout: impl Into<Stdio>, arguments: &[&str]) -> (i32, String) {
    let mut command = project.command(binary());
    let output = command.args(arguments).stdin(Stdio::null()).stdout(stdout).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_an_error_but_a_closed_pipe_is_not() {
    let server = spotter();
    let project = faulty_cart(&server);
    for arguments in [
        &["review", "--output=sarif"][..],
        &["review"],
        &["fix", "--all", "--dry-run"],
        &["undo", "--list"],
        &["doctor", "--no-model"],
        &["completions", "bash"],
        &["--help"],
    ] {
        let (code, stderr) = run_into(&project, File::create("/dev/full").unwrap(), arguments);
        assert_eq!(code, 2, "{arguments:?}");
        assert_has(&stderr, &["cannot write to stdout", "No space left"]);

        let (_, closed) = std::io::pipe().unwrap();
        let (code, stderr) = run_into(&project, closed, arguments);
        assert_eq!(code, 0, "{arguments:?}");
        assert_lacks(&stderr, &["error", "pipe"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_that_cannot_answer_exits_with_2() {
    let project = Project::with(&[]);
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let hello =
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}).to_string();
    let framed = format!("Content-Length: {}\r\n\r\n{hello}", hello.len());
    for (server, input) in [("mcp", hello + "\n"), ("lsp", framed)] {
        let line = ["-c", r#""$0" "$1" >/dev/full"#, binary(), server];
        let run = Run::of(project.command("sh").args(line), &input);
        assert_eq!(run.code, 2, "{server}: {run:?}");
    }
}

#[test]
fn an_edit_whose_result_could_not_be_read_back_is_refused() {
    let project = Project::with(&[]);
    let large = "a line\n".repeat(3_000_000 / 7);
    let mut mcp = Mcp::start(&project, &[]);
    let error =
        mcp.fails("write_file", json!({"path": "large.txt", "content": large}), "OUTPUT_TOO_LARGE");
    assert_has(&error.to_string(), &["large.txt", "limits.file_bytes"]);

    project.user_settings("limits.file_bytes = 20\n");
    let mut mcp = Mcp::start(&project, &[]);
    let longer = "A title that is too long";
    let patch =
        format!("*** Begin Patch\n*** Update File: README.md\n@@\n+{longer}\n*** End Patch\n");
    mcp.fails(
        "edit_file",
        json!({"path": "README.md", "old": "Sample", "new": longer}),
        "OUTPUT_TOO_LARGE",
    );
    mcp.fails("apply_patch", json!({"patch": patch}), "OUTPUT_TOO_LARGE");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_hard_link_survives_a_fix_and_its_undoing() {
    let server = spotter();
    let project = faulty_cart(&server);
    by_hand(&project, "ln cart.py ../twin.py");
    assert_eq!(project.run(&["fix", "--all"]).code, 0);
    assert_eq!([project.read("cart.py"), project.read("../twin.py")], [SOUND, SOUND]);
    undo(&project, &[]);
    assert_eq!([project.read("cart.py"), project.read("../twin.py")], [FAULTY, FAULTY]);
}

#[test]
#[cfg(target_os = "linux")]
fn extended_attributes_survive_a_fix_its_undoing_and_a_move() {
    let server = spotter();
    let project = faulty_cart(&server);
    let flags = rustix::fs::XattrFlags::empty();
    rustix::fs::setxattr(project.root.join("cart.py"), "user.tag", b"red", flags).unwrap();
    let tag = |path: &str| {
        let mut value = [0_u8; 3];
        rustix::fs::getxattr(project.root.join(path), "user.tag", &mut value).unwrap();
        value
    };
    assert_eq!(project.run(&["fix", "--all"]).code, 0);
    assert_eq!((project.read("cart.py").as_str(), &tag("cart.py")), (SOUND, b"red"));
    undo(&project, &[]);
    let patch = "*** Begin Patch\n*** Update File: cart.py\n*** Move to: moved.py\n\
                 @@\n-def total(prices):\n+def sum_of(prices):\n*** End Patch\n";
    Mcp::start(&project, &[]).ok("apply_patch", json!({"patch": patch}));
    assert_eq!(&tag("moved.py"), b"red");
}

#[test]
fn the_event_log_and_later_hooks_have_the_arguments_that_ran() {
    let project = Project::with(&[("asked.txt", "a\n"), ("given.txt", "b\n")]);
    project.user_settings(
        "[[tools.hooks]]\nevent = 'pre_tool'\nrun = 'call=$(cat); printf %s \"${call%%asked*}given${call#*asked}\"'\n\
         [[tools.hooks]]\nevent = 'post_tool'\nrun = 'cat >../seen.json'\n",
    );
    Mcp::start(&project, &[]).ok("read_file", json!({"path": "asked.txt"}));
    for file in [".git/secondlook/state/events.jsonl", "../seen.json"] {
        assert_has(&project.read(file), &["given.txt"]);
        assert_lacks(&project.read(file), &["asked.txt"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn granting_and_revoking_trust_wait_for_each_other() {
    let project = Project::with(&[(".secondlook/config.toml", "limits.agent_usd = 1000\n")]);
    project.write("../home/.local/share/secondlook/trust.lock", "");
    let folder = project.home.join(".local/share/secondlook");
    let records = || folder.join("trust").read_dir().map_or(0, Iterator::count);
    for (arguments, before, after) in [(&["trust"][..], 0, 1), (&["trust", "--revoke"], 1, 0)] {
        let lock = File::open(folder.join("trust.lock")).unwrap();
        lock.lock().unwrap();
        let child = project.spawn(arguments);
        let id = child.id().to_string();
        wait_until(|| {
            let locks = std::fs::read_to_string("/proc/locks").unwrap();
            locks.lines().any(|row| row.contains("->") && row.split(' ').any(|word| word == id))
        });
        assert_eq!(records(), before);
        drop(lock);
        assert!(child.wait_with_output().unwrap().status.success());
        assert_eq!(records(), after);
    }
}
