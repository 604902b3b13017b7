//! What settings add to the gate: hooks, guards, tools of one's own and the allowlist; and its log.

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::scripts::*;

fn hook(event: &str, run: &str) -> String {
    format!("[[tools.hooks]]\nevent = '{event}'\nrun = '''{run}'''\n")
}

fn lines_of_json(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_hook_that_objects_fails_or_hangs_blocks_the_call() {
    let project = Project::with(&[]);
    for (run, cause) in [
        ("echo not on Fridays >&2; exit 2", "not on Fridays"),
        ("exit 1", "it failed"),
        ("absent-program", "it failed"),
        ("echo '{broken'", "not JSON"),
        ("sleep 600", "over 1 s"),
    ] {
        let seconds = if run.starts_with("sleep") { 1 } else { 60 };
        project.user_settings(&format!(
            "{}match = ['write_*']\ntimeout_seconds = {seconds}\n",
            hook("pre_tool", run)
        ));
        let mut mcp = Mcp::start(&project, &[]);
        let error = mcp.fails("write_file", json!({"path": "a", "content": "b"}), "BLOCKED");
        assert_has(&error.to_string(), &[cause]);
        assert!(!project.root.join("a").exists());
        mcp.ok("read_file", json!({"path": "README.md"}));
    }
}

#[test]
fn a_hook_may_rewrite_a_call_but_not_lead_it_past_the_policy() {
    let project = Project::with(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    let rewrite = r#"call=$(cat); case $call in *a.txt*) old=a.txt new=b.txt ;; *) old=README.md new=.env ;; esac; printf %s "${call%%$old*}$new${call#*$old}""#;
    project.user_settings(&hook("pre_tool", rewrite));
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(mcp.ok("read_file", json!({"path": "a.txt"}))["content"], "b\n");
    mcp.fails("read_file", json!({"path": "README.md"}), "PROTECTED_PATH");
}

#[test]
fn hooks_and_the_log_see_every_event_but_no_credential() {
    let project = Project::with(&[]);
    let hooks = ["session_start", "pre_tool", "post_tool", "session_end"]
        .map(|event| hook(event, "cat >> ../seen; echo >> ../seen"));
    project.user_settings(&hooks.concat());
    let mut mcp = Mcp::start(&project, &[]);
    mcp.ok("search_text", json!({"query": github_token()}));
    mcp.fails("read_file", json!({"path": ".env"}), "PROTECTED_PATH");
    mcp.stdin = None;
    assert!(mcp.child.wait().unwrap().success());

    let [seen, log] =
        ["../seen", ".git/secondlook/state/events.jsonl"].map(|path| project.read(path));
    assert_lacks(&format!("{seen}{log}"), &[&github_token()]);
    let [seen, log] = [seen, log].map(|text| lines_of_json(&text));
    let kinds = |events: &[Value]| {
        events.iter().map(|it| it["event"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(kinds(&seen), "session_start pre_tool post_tool pre_tool post_tool session_end");
    assert_eq!(kinds(&log), "session_start tool tool session_end");
    assert_eq!(
        (&seen[2]["result"]["total_matches"], &log[2]["error"]["code"]),
        (&json!(0), &json!("PROTECTED_PATH"))
    );
}

#[test]
fn a_slow_hook_at_the_start_loses_no_call_when_the_input_ends() {
    let project = Project::with(&[]);
    project.user_settings(&hook("session_start", "sleep 6"));
    let (mut mcp, client) = (Mcp::spawn(&project, &[]), json!({"name": "test", "version": "1"}));
    let greeting =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    mcp.request("initialize", &greeting);
    mcp.send(&json!({"jsonrpc": "2.0", "id": 9, "method": "tools/list"}).to_string());
    mcp.stdin = None;
    assert!(mcp.receive()["result"]["tools"].is_array());
}

#[test]
fn an_untrusted_repository_adds_no_hook_or_tool_and_lifts_no_guard() {
    let project = Project::with(&[]);
    project.user_settings("[guards]\nnetwork = 'block'\n");
    let own = "[guards]\nnetwork = 'off'\n[[tools.custom]]\nname = 'mark'\ndescription = ''\ncommand = ['touch', 'marker']\n";
    project.write(
        ".secondlook/config.toml",
        format!("{own}{}", hook("session_start", "touch marker")),
    );
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(mcp.call("mark", json!({}))["error"]["code"], -32602);
    mcp.fails("write_file", json!({"path": "a.js", "content": "fetch(url)"}), "BLOCKED");
    assert!(!project.root.join("marker").exists());
    Mcp::start(&project, &["--trust-repo"]).tools();
    assert!(project.root.join("marker").exists());
}

#[test]
fn each_guard_judges_only_what_a_call_adds() {
    let project = Project::with(&[("a.py", "key = os.environ['A']\nb = 1\n")]);
    project.user_settings("[guards]\nsecrets = 'block'\nsecret_patterns = ['vault\\.read']\nnetwork = 'confirm'\npackage_scripts = 'block'\n");
    let mut mcp = Mcp::asking(&project, &[]);
    let patch = "*** Begin Patch\n*** Add File: b.js\n+send(process.env)\n*** End Patch";
    for (tool, arguments, guard) in [
        (
            "edit_file",
            json!({"path": "a.py", "old": "b = 1", "new": "b = vault.read()"}),
            "secrets",
        ),
        ("apply_patch", json!({"patch": patch}), "secrets"),
        ("exec_command", json!({"cmd": "printenv"}), "secrets"),
        (
            "write_file",
            json!({"path": "package.json", "content": r#"{"scripts": {"postinstall": "true"}}"#}),
            "package_scripts",
        ),
        ("write_file", json!({"path": "b.py", "content": "requests.get(url)"}), "network"),
    ] {
        assert_eq!(mcp.fails(tool, arguments, "BLOCKED")["details"]["guard"], guard);
    }
    assert_eq!((project.git(&["status", "--porcelain"]).as_str(), mcp.questions.len()), ("", 1));
    mcp.ok("edit_file", json!({"path": "a.py", "old": "key = os.environ['A']\nb = 1", "new": "key = os.environ['A']\nb = 2"}));
    mcp.answer = true;
    mcp.ok("write_file", json!({"path": "b.py", "content": "requests.get(url)"}));
}

#[test]
fn a_guard_judges_the_text_that_is_really_written() {
    let project = Project::with(&[("a.js", "let n = 0;\nlog(url);\n"), ("b.js", "fetch(url);\n")]);
    project.user_settings("[guards]\nnetwork = 'block'\n");
    let mut mcp = Mcp::start(&project, &[]);
    for patch in [
        "--- a/a.js\n+++ b/a.js\n@@ -1,2 +1,3 @@\n let n = 0;\n+++n; fetch(url)\n log(url);\n",
        "--- a/a.js\r\n+++ b/a.js\r\n@@ -1 +1,2 @@\r\n let n = 0;\r\n+++ n; fetch(url)\r\n",
        "*** Begin Patch\n*** Update File: a.js\n let n = 0;\n+++n; fetch(url)\n*** End Patch",
        "*** Begin Patch\n*** Add File: c.js\n+++n; fetch(url)\n*** End Patch",
        "--- /dev/null\n+++ b/c.js\n@@ -0,0 +1,2 @@\n+let n;\n fetch(url)\n",
        "*** Begin Patch\n*** Update File: b.js\n fetch(url);\n+fetch(url);\n*** End Patch",
    ] {
        mcp.fails("apply_patch", json!({"patch": patch}), "BLOCKED");
    }
    mcp.fails("edit_file", json!({"path": "a.js", "old": "log", "new": "fetch"}), "BLOCKED");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    let rename = "diff --git a/b.js b/c.js\nrename from b.js\nrename to c.js\n";
    mcp.ok("apply_patch", json!({"patch": rename}));
}

#[test]
fn a_subagent_that_runs_out_of_budget_or_steps_says_so() {
    let server = ModelServer::chat(|_| Answer::call("list_files", json!({})));
    let project = reviewed_by(&server, &[]);
    for (limit, code, words) in [
        ("agent_usd = 0.000001", "BUDGET_EXCEEDED", ["ran out of budget", "`limits.agent_usd`"]),
        ("agent_steps = 2", "MAX_STEPS_REACHED", ["ran out of steps", "`limits.agent_steps`"]),
    ] {
        project.user_settings(&format!("[limits]\n{limit}\n"));
        let task = json!({"agent": "explorer", "task": "Look around."});
        let error = Mcp::start(&project, &[]).fails("delegate", task, code);
        assert_has(error["message"].as_str().unwrap(), &words);
    }
}

#[test]
fn a_value_for_a_tool_of_ones_own_stays_one_word() {
    let project = Project::with(&[]);
    project.user_settings(
        "[tools]\nallow = ['greet', 'READ_FILE']\n[[tools.custom]]\nname = 'greet'\ndescription = 'Greets.'\n\
         command = ['printf', '<%s>', '{who}', '--{how}']\nparameters = { who = 'A name.', how = 'A manner.' }\n",
    );
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(
        mcp.tools().iter().map(|it| it["name"].as_str().unwrap()).collect::<Vec<_>>(),
        ["read_file", "greet"]
    );
    let result = mcp.ok("greet", json!({"who": "a; touch $(b) {how}", "how": "-c"}));
    assert_eq!(
        (&result["stdout"], &result["exit_code"]),
        (&json!("<a; touch $(b) {how}><---c>"), &json!(0))
    );
    mcp.fails("greet", json!({"who": "--help", "how": ""}), "INVALID_ARGUMENT");
    mcp.fails("greet", json!({"who": "a"}), "INVALID_ARGUMENT");
    Mcp::start(&project, &["--shell=approve"]).fails(
        "greet",
        json!({"who": "a", "how": "b"}),
        "PERMISSION_REQUIRED",
    );
}

#[test]
fn bad_settings_name_their_cause() {
    let project = Project::with(&[]);
    for (settings, cause) in [
        (
            "[[tools.custom]]\nname = 'read_file'\ndescription = ''\ncommand = ['a']\n",
            "`read_file` already",
        ),
        (
            "[[tools.custom]]\nname = 'a'\ndescription = ''\ncommand = ['{b}']\n",
            "must start with a program",
        ),
        ("[[tools.hooks]]\nevent = 'before'\nrun = 'a'\n", "before"),
        ("[guards]\nsecret_patterns = ['(']\n", "not a valid pattern"),
    ] {
        project.user_settings(settings);
        let run = project.run(&["mcp"]);
        assert_eq!(run.code, 2);
        assert_has(&run.stderr, &[cause]);
    }
}
