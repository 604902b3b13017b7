//! The protocol's versions, the profiles, and bad messages.

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

const WORKFLOW: &str = ".github/workflows/ci.yml";

#[test]
fn a_result_has_the_same_json_as_text_and_a_failure_has_every_field() {
    let project = Project::with(&[]);
    let mut mcp = Mcp::start(&project, &[]);
    let result = &mcp.call("read_file", json!({"path": "README.md"}))["result"];
    let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!((&text, &text["ok"]), (&result["structuredContent"], &json!(true)));
    let error = mcp.fails("read_file", json!({"path": ".env"}), "PROTECTED_PATH");
    let expected = json!({"code": "PROTECTED_PATH", "message": "refused: .env is a protected path",
        "category": "security", "retryable": false, "details": {}});
    assert_eq!(error, expected);
}

#[test]
fn bad_arguments_are_told_as_each_protocol_expects_and_the_server_lives() {
    let project = Project::with(&[]);
    let bad = json!({"path": "README.md", "lines": 3});
    let mut old = Mcp::initialized(&project, &[], "2025-06-18", &json!({}));
    let error = &old.call("read_file", bad.clone())["error"];
    assert_eq!(
        (&error["code"], &error["data"]["reason"]),
        (&json!(-32602), &json!("invalid_arguments"))
    );

    let mut mcp = Mcp::start(&project, &[]);
    assert_has(
        mcp.fails("read_file", bad, "INVALID_ARGUMENT")["message"].as_str().unwrap(),
        &["`lines`"],
    );
    assert_eq!(mcp.call("absent", json!({}))["error"]["data"]["reason"], "unknown_tool");
    assert_eq!(mcp.request("absent", &json!({}))["error"]["code"], -32601);
    mcp.send("{not json");
    mcp.ok("read_file", json!({"path": "README.md"}));
    mcp.stdin = None;
    assert!(mcp.child.wait().unwrap().success());
}

#[test]
fn each_profile_offers_and_marks_its_tools() {
    let project = Project::with(&[]);
    let read_only = |profile: &str, name: &str| {
        let mut tools = Mcp::start(&project, &["--tool-profile", profile]).tools().into_iter();
        tools
            .find(|tool| tool["name"] == name)
            .map(|tool| tool["annotations"]["readOnlyHint"] == true)
    };
    for (profile, edit) in
        [("full", Some(false)), ("read-only", None), ("compat-readonly-all", Some(true))]
    {
        assert_eq!(
            (read_only(profile, "read_file"), read_only(profile, "write_file")),
            (Some(true), edit)
        );
    }
    let mut mcp = Mcp::start(&project, &["--tool-profile=read-only"]);
    assert_eq!(
        mcp.call("write_file", json!({"path": "a", "content": "b"}))["error"]["code"],
        -32602
    );
    assert!(!project.root.join("a").exists());
}

#[test]
fn an_edit_that_needs_approval_is_asked_about_each_time_it_is_refused() {
    let project = Project::with(&[]);
    let arguments = json!({"path": WORKFLOW, "content": "on: push\n"});
    Mcp::start(&project, &[]).fails("write_file", arguments.clone(), "PERMISSION_REQUIRED");
    let mut mcp = Mcp::asking(&project, &[]);
    mcp.fails("write_file", arguments.clone(), "PERMISSION_REQUIRED");
    assert!(!project.root.join(WORKFLOW).exists());
    mcp.answer = true;
    mcp.ok("write_file", arguments);
    assert_has(&mcp.questions[1], &[WORKFLOW]);
    assert_eq!(project.read(WORKFLOW), "on: push\n");
}

#[test]
fn in_the_stateless_protocol_an_answer_serves_only_the_call_that_asked() {
    let project = Project::with(&[]);
    let mut mcp = Mcp::spawn(&project, &[]);
    let mut call = |content: &str, state: &Value| {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}});
        let mut params = json!({"_meta": meta, "name": "write_file", "arguments": {"path": WORKFLOW, "content": content}});
        if !state.is_null() {
            params["requestState"] = state.clone();
            params["inputResponses"] = json!({"approval": {"action": "accept", "content": {}}});
        }
        mcp.request("tools/call", &params)["result"].take()
    };
    let asked = call("a", &Value::Null);
    assert_has(&asked["inputRequests"].to_string(), &["elicitation/create", WORKFLOW]);
    assert_eq!(call("a", &json!("made up"))["resultType"], "input_required");
    let asked_again = call("b", &asked["requestState"]);
    assert_eq!(asked_again["resultType"], "input_required");
    assert!(!project.root.join(WORKFLOW).exists());
    assert_eq!(call("b", &asked_again["requestState"])["structuredContent"]["ok"], true);
    assert_eq!(project.read(WORKFLOW), "b");
}

#[test]
fn another_agent_can_have_its_work_reviewed() {
    let server = spotter();
    let project = reviewed_by(&server, &[("cart.py", SOUND)]);
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(mcp.ok("review_changes", json!({}))["outcome"], "nothing_to_review");
    mcp.ok("edit_file", json!({"path": "cart.py", "old": "sum(prices)", "new": FAULT}));
    let report = mcp.ok("review_changes", json!({"paths": ["cart.py"]}));
    assert_eq!(
        (places(&report), &report["verdict"]),
        (vec!["cart.py:2".to_owned()], &json!("needs_changes"))
    );
    mcp.fails("review_changes", json!({"scope": "commit", "ref": "--all"}), "REVIEW_UNFINISHED");
    mcp.fails("review_changes", json!({"scope": "all"}), "INVALID_ARGUMENT");
}

#[test]
fn a_bad_start_names_its_cause() {
    let project = Project::with(&[]);
    for (flags, cause) in [
        (&["--workspace", "../home"][..], "home folder"),
        (&["--workspace", "absent"], "--workspace"),
        (&["--http", "--host", "example.invalid"], "not a loopback address"),
        (&["--http", "--port=0", "--auth-token= "], "token is empty"),
    ] {
        let run = project.run(&[&["mcp"], flags].concat());
        assert_eq!((run.code, run.stdout.as_str()), (2, ""));
        assert_has(&run.stderr, &[cause]);
    }
}
