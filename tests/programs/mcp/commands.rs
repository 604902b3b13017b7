//! Commands whose processes resist being ended.

#![cfg(target_os = "linux")]

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::mcp::commands::{finish, start, text, with_sandbox};
use support::project::Project;

/// Each of its processes holds a lock on `held`. One leaves the group, and all ignore TERM.
const FAMILY: &str = "trap '' TERM; exec 9>node_modules/held; flock 9
setsid sleep 600 & sleep 600 &
echo ready; wait
";

/// The lock is among the packages, which a command shares with us even when it runs in a copy.
fn with_family(sandbox: &str) -> Project {
    let project =
        with_sandbox(sandbox, &[("family.sh", FAMILY), (".gitignore", "node_modules/\n")]);
    project.write("node_modules/held", "");
    project
}

#[track_caller]
fn assert_family_ends(project: &Project) {
    let (held, started) =
        (File::open(project.root.join("node_modules/held")).unwrap(), Instant::now());
    while held.try_lock().is_err() {
        assert!(started.elapsed() < Duration::from_mins(1), "a process lives on");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_session_is_polled_and_then_ended() {
    let project = with_family("auto");
    let mut mcp = Mcp::start(&project, &[]);
    let id = start(&mut mcp, json!({"cmd": "echo ready; sleep 600"}), "ready");
    assert_eq!(mcp.ok("write_stdin", json!({"session_id": id, "yield_time_ms": 0}))["stdout"], "");
    mcp.fails("write_stdin", json!({"session_id": id, "chars": "x"}), "SESSION_CLOSED");
    let result = mcp.ok("kill_session", json!({"session_id": id, "wait_ms": 30_000}));
    let told = |it: &Value| json!([it["status"], it["signal_sent"], it["killed"], it["evicted"]]);
    assert_eq!(told(&result), json!(["terminated", "SIGTERM", true, true]));
    mcp.fails("write_stdin", json!({"session_id": id}), "SESSION_NOT_FOUND");

    let id = start(&mut mcp, json!({"cmd": "sh family.sh"}), "ready");
    let result = mcp.ok("kill_session", json!({"session_id": id, "wait_ms": 50}));
    assert_eq!(told(&result), json!(["killed", "SIGKILL", true, true]));
    assert_family_ends(&project);
}

#[test]
fn a_timeout_ends_every_process() {
    let project = with_family("landlock");
    let mut mcp = Mcp::start(&project, &[]);
    let result = finish(&mut mcp, json!({"cmd": "sh family.sh", "timeout_ms": 1_000}));
    assert_eq!((text(&result["status"]), &result["timed_out"]), ("timeout", &json!(true)));
    assert_eq!(result["diagnostics"][0]["code"], "COMMAND_TIMED_OUT");
    assert_family_ends(&project);
}

#[test]
fn commands_end_with_the_server_however_it_ends() {
    for (sandbox, is_killed) in [("auto", true), ("landlock", true), ("off", true), ("auto", false)]
    {
        let project = with_family(sandbox);
        let mut mcp = Mcp::start(&project, &[]);
        let private = mcp.ok("check_exec_environment", json!({}))["runtime_dir"].take();
        start(&mut mcp, json!({"cmd": "sh family.sh"}), "ready");
        assert!(File::open(project.root.join("node_modules/held")).unwrap().try_lock().is_err());
        if is_killed {
            mcp.child.kill().unwrap();
        } else {
            mcp.stdin = None;
        }
        mcp.child.wait().unwrap();
        assert_family_ends(&project);
        assert!(is_killed || !Path::new(text(&private)).exists());
    }
}
