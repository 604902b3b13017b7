//! Running commands.

#![cfg(target_os = "linux")]

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::mcp::commands::{finish, run, start, text, with_sandbox};
use support::scripts::*;

#[test]
fn a_command_gets_its_folder_input_and_variables_and_a_failure_is_a_result() {
    let project = with_sandbox("auto", &[("app/name", "cart\n")]);
    let mut mcp = Mcp::start(&project, &[]);
    let arguments = json!({"cmd": "cat name -; echo $MODE >&2; exit 3", "workdir": "app",
        "stdin": "é\n", "env": {"MODE": "fast"}});
    let mut result = finish(&mut mcp, arguments);
    assert!(result["session_id"].take().is_string() && result["elapsed_ms"].take().is_u64());
    result.as_object_mut().unwrap().retain(|name, _| name != "warnings");
    let expected = json!({"ok": true, "session_id": null, "elapsed_ms": null, "status": "exited",
        "exit_code": 3, "signal": null, "timed_out": false, "truncated": false,
        "stdout": "cart\né\n", "stdout_truncated": false, "stdout_truncated_by": null,
        "stdout_output_lines": 2, "stdout_output_bytes": 8,
        "stdout_dropped_bytes": 0, "stdout_omitted_bytes": 0,
        "stderr": "fast\n", "stderr_truncated": false, "stderr_truncated_by": null,
        "stderr_output_lines": 1, "stderr_output_bytes": 5,
        "stderr_dropped_bytes": 0, "stderr_omitted_bytes": 0});
    assert_eq!(result, expected);
    assert_eq!(run(&mut mcp, "no-such-program")["diagnostics"][0]["code"], "EXECUTABLE_NOT_FOUND");
}

#[test]
fn a_terminal_can_be_typed_into_and_interrupted() {
    for sandbox in ["auto", "landlock", "off"] {
        let script = "test -t 0 && printf 'name? ' && read name </dev/tty && echo hello $name\n";
        let project = with_sandbox(sandbox, &[("ask.sh", script)]);
        let mut mcp = Mcp::start(&project, &[]);
        let typed = |id: &Value, chars: &str| json!({"session_id": id, "chars": chars, "yield_time_ms": 30_000});
        let id = start(&mut mcp, json!({"cmd": "sh ask.sh", "tty": true}), "name? ");
        let result = mcp.ok("write_stdin", typed(&id, "Ada\n"));
        assert_eq!(
            (text(&result["stdout"]), &result["exit_code"]),
            ("Ada\r\nhello Ada\r\n", &json!(0))
        );
        mcp.fails("write_stdin", typed(&id, "more"), "SESSION_CLOSED");

        let id = start(&mut mcp, json!({"cmd": "sh ask.sh", "tty": true}), "name? ");
        assert_eq!(mcp.ok("write_stdin", typed(&id, "\u{3}"))["signal"], "SIGINT");
    }
}

#[test]
fn only_the_end_of_long_output_is_kept_and_endless_output_does_no_harm() {
    let project = with_sandbox("auto", &[]);
    let mut mcp = Mcp::start(&project, &[]);
    let result = finish(&mut mcp, json!({"cmd": "seq 400000", "max_output_bytes": 14}));
    assert_eq!((text(&result["stdout"]), &result["truncated"]), ("399999\n400000\n", &json!(true)));
    let count = |name: &str| result[format!("stdout_{name}_bytes")].as_u64().unwrap();
    assert_eq!((count("omitted") + 14, count("dropped")), (1 << 20, 2_688_895 - (1 << 20)));
    let result = run(&mut mcp, "seq 3000");
    assert_eq!(result["stdout_truncated_by"], "lines");
    assert!(text(&result["stdout"]).starts_with("1001\n"));

    let id = start(&mut mcp, json!({"cmd": "yes"}), "y\n");
    let result = mcp.ok("kill_session", json!({"session_id": id}));
    assert!(result["killed"] == true && text(&result["stdout"]).len() <= 65_536);
    assert_eq!(run(&mut mcp, "printf 'a\\377'")["stdout"], "a\u{fffd}");
}

#[test]
fn a_credential_in_the_output_is_redacted() {
    let project = with_sandbox("auto", &[("notes", &github_token())]);
    let result = run(&mut Mcp::start(&project, &[]), "cat notes");
    assert_eq!(result["stdout"], "[REDACTED-CREDENTIAL]");
}

#[test]
fn bad_input_starts_nothing() {
    let project = with_sandbox("auto", &[]);
    std::os::unix::fs::symlink(&project.home, project.root.join("away")).unwrap();
    let mut mcp = Mcp::start(&project, &[]);
    for (name, value, code) in [
        ("workdir", json!("../home"), "PATH_OUTSIDE_WORKSPACE"),
        ("workdir", json!(project.home), "ABSOLUTE_PATH_DENIED"),
        ("workdir", json!("away"), "SYMLINK_ESCAPE"),
        ("workdir", json!(".git"), "PROTECTED_PATH"),
        ("workdir", json!("absent"), "NOT_FOUND"),
        ("workdir", json!("README.md"), "NOT_A_DIRECTORY"),
        ("timeout_ms", json!(600_001), "INVALID_ARGUMENT"),
        ("env", json!({"A=B": "c"}), "INVALID_ARGUMENT"),
        ("cmd", json!(" "), "INVALID_ARGUMENT"),
    ] {
        mcp.fails("exec_command", with(json!({"cmd": "touch made"}), name, value), code);
    }
    mcp.fails("kill_session", json!({"session_id": "absent"}), "SESSION_NOT_FOUND");
    assert_eq!(project.git(&["status", "--porcelain"]), "?? away");
}

#[test]
fn the_default_folder_moves_commands_and_is_set_from_the_root() {
    let project = with_sandbox("auto", &[("app/name", "app"), ("web/name", "web")]);
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(mcp.ok("get_default_cwd", json!({}))["default_cwd"], ".");
    for folder in ["app", "web"] {
        let expected = json!({"ok": true, "workspace": project.root, "default_cwd": folder});
        assert_eq!(mcp.ok("set_default_cwd", json!({"path": folder})), expected);
        assert_eq!(run(&mut mcp, "cat name")["stdout"], folder);
    }
    mcp.fails("set_default_cwd", json!({"path": ".."}), "PATH_OUTSIDE_WORKSPACE");
    let info = mcp.ok("server_info", json!({}));
    assert_eq!((text(&info["default_cwd"]), text(&info["permission_mode"])), ("web", "safe"));
    assert_eq!(info["tool_count"], mcp.tools().len());
}
