//! The profile for an agent that only wants its work reviewed, and what long calls send.

use serde_json::{Value, json};
use support::latch::Latch;
use support::mcp::Mcp;
use support::model::ModelServer;
use support::project::Project;
use support::scripts::*;

const PROFILE: &[&str] = &["--tool-profile", "review"];

#[test]
fn the_profile_has_four_small_tools_and_says_how_to_use_them() {
    let project = Project::with(&[("cart.py", SOUND)]);
    let mut mcp = Mcp::spawn(&project, PROFILE);
    let client = json!({"name": "test", "version": "1"});
    let greeting =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    assert_has(
        &mcp.request("initialize", &greeting)["result"]["instructions"].to_string(),
        &["`intent`"],
    );
    let mut mcp = Mcp::start(&project, PROFILE);
    let tools = mcp.tools();
    let names: Vec<_> = tools.iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["review_changes", "list_findings", "prove_finding", "dismiss_finding"]);
    assert!(json!(tools).to_string().len() < 4_000);
    assert_eq!(mcp.call("read_file", json!({"path": "cart.py"}))["error"]["code"], -32602);
}

#[test]
fn an_agents_dismissal_is_shown_to_the_user_and_no_gate_counts_it() {
    let server = spotter();
    let project = faulty_cart(&server);
    let mut mcp = Mcp::start(&project, PROFILE);
    let id = ids(&mcp.ok("review_changes", json!({"intent": "Skip the header"}))).remove(0);
    assert_has(&all_sent(&server), &["Skip the header"]);
    assert_eq!(ids(&mcp.ok("list_findings", json!({}))), [id.as_str()]);
    mcp.fails("prove_finding", json!({"id": "zz"}), "REVIEW_UNFINISHED");
    mcp.fails("dismiss_finding", json!({"id": id, "reason": " "}), "INVALID_ARGUMENT");
    mcp.ok("dismiss_finding", json!({"id": id[..6], "reason": "It is meant"}));
    assert_eq!(mcp.ok("list_findings", json!({}))["findings"], json!([]));
    assert_eq!(project.git(&["status", "--porcelain"]).trim(), "M cart.py");

    let told = ["An agent dismissed \"The first price is left out\"", "It is meant"];
    assert_has(&project.run(&["list"]).stderr, &told);
    assert_has(&project.run(&["review"]).stdout, &told);
    assert_has(&project.run(&["dismiss", "--list"]).stdout, &[&format!("{id}  agent")]);
    assert_eq!(places(&project.review(&["--fail-on=critical"]).json(1)), ["cart.py:2"]);
    assert_eq!(project.run(&["dismiss", "--undo", &id]).code, 0);
    assert_eq!(places(&project.review(&[]).json(0)), ["cart.py:2"]);
}

#[test]
fn a_call_that_waits_goes_on_sending_progress() {
    let latch = Latch::default();
    let held = latch.clone();
    let server = ModelServer::chat(move |seen| {
        held.pass();
        spot(seen)
    });
    let project = faulty_cart(&server);
    let mut mcp = Mcp::start(&project, PROFILE);
    let params = json!({"name": "review_changes", "_meta": {"progressToken": "mine"}});
    mcp.send(
        &json!({"jsonrpc": "2.0", "id": "call", "method": "tools/call", "params": params})
            .to_string(),
    );
    // The model is silent, so only a notification that nothing prompted can repeat a message.
    let mut last = Value::Null;
    loop {
        let next = mcp.receive()["params"].take();
        assert_eq!(next["progressToken"], "mine");
        assert!(next["progress"].as_f64() > last["progress"].as_f64());
        if next["message"] == last["message"] {
            break;
        }
        last = next;
    }
    assert_eq!(last["message"], "0/1 files reviewed");
    latch.open();
    while mcp.receive()["id"] != "call" {}
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_outside_is_not_listed() {
    let project = Project::with(&[("cart.py", SOUND)]);
    std::fs::write(project.home.join("notes"), "x").unwrap();
    for (target, link) in [(project.home.join("notes"), "out"), ("cart.py".into(), "in")] {
        std::os::unix::fs::symlink(target, project.root.join(link)).unwrap();
    }
    let listed = Mcp::start(&project, &[]).ok("list_files", json!({}))["files"].take();
    let paths: Vec<_> = listed.as_array().unwrap().iter().map(|file| &file["path"]).collect();
    assert_eq!(paths, ["README.md", "cart.py", "in"]);
}

#[cfg(unix)]
#[test]
fn a_command_in_a_terminal_is_answered_at_its_prompt() {
    let project = Project::with(&[("ask.sh", "printf 'name? '; read name\n")]);
    // Waiting any longer would reach the time limit.
    let call =
        json!({"cmd": "sh ask.sh", "tty": true, "yield_time_ms": 30_000, "timeout_ms": 25_000});
    let result = Mcp::start(&project, &[]).ok("exec_command", call);
    assert_eq!([&result["status"], &result["stdout"]], ["running", "name? "]);
}
