//! Shell modes, permission modes and grants.

#![cfg(target_os = "linux")]

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::mcp::commands::{finish, request, run, text};
use support::project::Project;
use support::scripts::*;

const EXPANDING: &str = "echo $(echo hi)";

/// The permission that a command lacks.
#[track_caller]
fn refused(mcp: &mut Mcp, arguments: Value) -> String {
    let error = mcp.fails("exec_command", arguments, "PERMISSION_REQUIRED");
    text(&error["details"]["permission"]).to_owned()
}

fn modes(project: &Project, flags: &[&str]) -> Value {
    let found = Mcp::start(project, flags).ok("check_exec_environment", json!({}));
    json!([found["shell_mode"], found["permission_mode"]])
}

#[test]
fn a_client_approves_only_inside_a_sandbox_and_when_it_is_told_the_truth() {
    let project = Project::with(&[]);
    assert_eq!(modes(&project, &[]), json!(["yolo", "safe"]));
    assert_eq!(modes(&project, &["--tool-profile=compat-readonly-all"])[0], "approve");
    assert_eq!(modes(&project, &["--permission-mode=dangerous"])[0], "approve");
    project.user_settings("[exec]\nsandbox = 'off'\n");
    let mut mcp = Mcp::asking(&project, &[]);
    assert_eq!(refused(&mut mcp, json!({"cmd": "touch made"})), "shell");
    assert_has(&mcp.questions[0], &["touch made", "no sandbox"]);
    assert!(!project.root.join("made").exists());
}

#[test]
fn with_the_shell_off_or_a_read_only_profile_nothing_that_runs_is_offered() {
    let project = Project::with(&[]);
    let names = |flag: &str| {
        let tools = Mcp::start(&project, &[flag]).tools();
        tools.iter().map(|tool| text(&tool["name"])).collect::<Vec<_>>().join(" ")
    };
    for flag in ["--shell=off", "--tool-profile=read-only"] {
        let names = names(flag);
        assert_has(&names, &["server_info", "check_exec_environment", "get_default_cwd"]);
        assert_lacks(&names, &["exec_command", "write_stdin", "kill_session", "request_perm"]);
    }
    assert_lacks(&names("--tool-profile=read-only"), &["set_default_cwd"]);
}

#[test]
fn each_command_is_asked_about_in_full() {
    let project = Project::with(&[]);
    let arguments = json!({"cmd": "cat >>log # \u{1b}[2K", "stdin": "x", "env": {"MODE": "fast"}});
    let mut mcp = Mcp::asking(&project, &["--shell=approve"]);
    mcp.answer = true;
    finish(&mut mcp, arguments.clone());
    mcp.answer = false;
    assert_eq!(refused(&mut mcp, arguments.clone()), "shell");
    assert_eq!(refused(&mut Mcp::start(&project, &["--shell=approve"]), arguments), "shell");
    assert_eq!((project.read("log").as_str(), mcp.questions.len()), ("x", 2));
    assert_has(&mcp.questions[0], &["cat >>log # \\u{1b}[2K", "MODE", "Input: \"x\""]);
}

#[test]
fn an_allowed_first_word_cannot_carry_a_second_command() {
    let project = Project::with(&[]);
    project.user_settings("[exec]\nallowlist = ['echo', 'git status']\n");
    let mut mcp = Mcp::start(&project, &["--shell=allowlist", "--permission-mode=trusted"]);
    let result = run(&mut mcp, "git status -s 2>&1 && echo 'a; $(b)' \"c\" | echo d");
    assert_eq!(result["stdout"], "d\n");
    for line in [
        "touch made",
        "git log",
        "echo a; touch made",
        "echo a && touch made",
        "echo a & touch made",
        "echo a | touch made",
        "echo a\ntouch made",
        "echo a\\\\\ntouch made",
        "echo $(touch made)",
        "echo \"`touch made`\"",
        "echo <(touch made)",
        "echo ${x:-$(touch made)}",
        "echo a >made",
        "echo <<END\n$(touch made)\nEND",
        "echo() { touch made; }; echo",
        "PATH=. git status",
        "echo 'unclosed",
    ] {
        assert_eq!(refused(&mut mcp, json!({"cmd": line})), "shell", "{line}");
    }
    assert_eq!(refused(&mut mcp, json!({"cmd": "git status", "env": {"PATH": "."}})), "shell");
    assert!(!project.root.join("made").exists());
}

#[test]
fn each_permission_mode_refuses_what_it_withholds() {
    let project = Project::with(&[("app/file", ""), ("own", "#!/bin/sh\n")]);
    let setuid = std::os::unix::fs::PermissionsExt::from_mode(0o4755);
    std::fs::set_permissions(project.root.join("own"), setuid).unwrap();
    let [mut safe, mut trusted, mut dangerous] = ["safe", "trusted", "dangerous"]
        .map(|mode| Mcp::start(&project, &["--shell=yolo", "--permission-mode", mode]));
    for (line, permission, is_trusted) in [
        ("true || curl --version", "network", true),
        (EXPANDING, "shell_expansion", true),
        ("env sh -c true", "inline_script", true),
        ("true; rm -r -f absent", "destructive_command", false),
        ("PYTHONPATH=app true", "sensitive_env", false),
        ("cd app && ls ../../home", "filesystem_escape", false),
        ("true || ./own", "privileged_executable", false),
    ] {
        assert_eq!(refused(&mut safe, json!({"cmd": line})), permission);
        if is_trusted {
            assert_eq!(run(&mut trusted, line)["exit_code"], 0, "{line}");
        } else {
            assert_eq!(refused(&mut trusted, json!({"cmd": line})), permission);
        }
        assert_eq!(run(&mut dangerous, line)["exit_code"], 0, "{line}");
    }
    for line in ["echo 'rm -rf $(x)' http://a.invalid", "cd app && ls .. >/dev/null 2>$TMPDIR/log"]
    {
        assert_eq!(run(&mut safe, line)["exit_code"], 0, "{line}");
    }
    let response = safe.call("exec_command", json!({"cmd": "true", "env": {"API_KEY": "a"}}));
    let expected = json!({"tool_name": "exec_command", "permission": "sensitive_env",
        "status": "required", "retryable": true});
    assert_eq!(response["result"]["structuredContent"]["permission_request"], expected);
}

#[test]
fn a_grant_needs_a_yes_and_covers_one_run_of_one_command() {
    let project = Project::with(&[]);
    let wanted = request("shell_expansion", EXPANDING);
    Mcp::start(&project, &[]).fails(
        "request_permissions",
        wanted.clone(),
        "ELICITATION_UNSUPPORTED",
    );
    let mut mcp = Mcp::asking(&project, &[]);
    assert_eq!(mcp.ok("request_permissions", wanted.clone())["status"], "denied");
    refused(&mut mcp, json!({"cmd": EXPANDING}));
    mcp.answer = true;
    assert_eq!(mcp.ok("request_permissions", wanted)["status"], "granted");
    assert_has(&mcp.questions[1], &[EXPANDING, "shell expansion, once", "to greet"]);
    refused(&mut mcp, json!({"cmd": "echo $(echo other)"}));
    refused(&mut mcp, json!({"cmd": EXPANDING, "env": {"MODE": "other"}}));
    assert_eq!(run(&mut mcp, EXPANDING)["stdout"], "hi\n");
    refused(&mut mcp, json!({"cmd": EXPANDING}));
}

#[test]
fn a_grant_for_the_session_lasts_until_it_expires() {
    let project = Project::with(&[]);
    let mut mcp = Mcp::asking(&project, &[]);
    mcp.answer = true;
    let wanted = with(request("shell_expansion", EXPANDING), "scope", "session");
    let grant = mcp.ok("request_permissions", with(wanted.clone(), "ttl_seconds", 1));
    let expiry = humantime::parse_rfc3339(text(&grant["expires_at"])).unwrap();
    let left = expiry.duration_since(std::time::SystemTime::now()).unwrap_or_default();
    // The time is given to the millisecond.
    std::thread::sleep(left + std::time::Duration::from_millis(1));
    refused(&mut mcp, json!({"cmd": EXPANDING}));

    mcp.ok("request_permissions", with(wanted, "arguments", json!({})));
    assert_has(&mcp.questions[1], &["ANY command", "any number of times"]);
    for line in [EXPANDING, "echo `echo hi`"] {
        assert_eq!(run(&mut mcp, line)["stdout"], "hi\n");
    }
    assert_eq!(refused(&mut mcp, json!({"cmd": "sh -c true"})), "inline_script");
}

#[test]
fn an_untrusted_repository_can_tighten_the_modes_and_loosen_nothing() {
    let project = Project::with(&[]);
    let team = |toml: &str| project.write(".secondlook/config.toml", format!("[exec]\n{toml}"));
    project.user_settings("[exec]\nshell = 'allowlist'\n");
    team("shell = 'approve'\npermission_mode = 'dangerous'\nsandbox = 'off'\nallowlist = ['true']");
    assert_eq!(modes(&project, &[]), json!(["allowlist", "safe"]));
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(mcp.ok("check_exec_environment", json!({}))["landlock_enabled"], true);
    refused(&mut mcp, json!({"cmd": "true"}));
    assert_eq!(modes(&project, &["--trust-repo"]), json!(["approve", "dangerous"]));

    project.user_settings("[exec]\npermission_mode = 'trusted'\n");
    team("shell = 'approve'\npermission_mode = 'safe'");
    assert_eq!(modes(&project, &[]), json!(["approve", "safe"]));
    team("shell = 'yolo'");
    assert_eq!(modes(&project, &["--tool-profile=compat-readonly-all"])[0], "approve");
}

#[test]
fn for_our_own_agent_yes_starts_commands_and_grants_nothing() {
    let server = calling(vec![
        ("exec_command", json!({"cmd": "echo a | tee made; echo b >&2; exit 3"})),
        ("request_permissions", request("shell_expansion", EXPANDING)),
    ]);
    let project = reviewed_by(&server, &[]);
    project.run(&["run", "Greet."]);
    assert_has(&results(&server)[0], &["approval"]);
    assert!(!project.root.join("made").exists());

    project.user_settings("[exec]\nsandbox = 'off'\n");
    assert_has(&project.run(&["run", "Greet.", "--yes"]).stderr, &["There is no sandbox"]);
    let results = results(&server);
    assert_eq!(results[0], "exit code 3\n[stdout]\na\n[stderr]\nb\n");
    assert_has(&results[1], &["nobody can be asked"]);
}
