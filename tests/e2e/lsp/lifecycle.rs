use serde_json::{Value, json};
use support::lsp::{Client, range};
use support::model::ModelServer;
use support::project::Project;
use support::scripts::CONFLICT;

use super::{Latch, faulty_project, reviewed, submit};

/// A review that cannot end until the latch opens, and the id of the request that waits for it.
fn review_in_flight(latch: &Latch) -> (Client, u64, (Project, ModelServer)) {
    let held = latch.clone();
    let model = ModelServer::chat(move |_| {
        held.pass();
        submit(&[])
    });
    let project = faulty_project(&model);
    let mut client = Client::start(&project);
    let command = json!({"command": "secondlook.review", "arguments": [{"wait": true}]});
    let id = client.send_request("workspace/executeCommand", &command);
    latch.wait_until_reached();
    (client, id, (project, model))
}

#[test]
fn exit_waits_neither_for_stdin_nor_for_a_review() {
    let latch = Latch::default();
    let (mut client, _, _kept) = review_in_flight(&latch);
    assert_eq!(client.request("shutdown", &Value::Null).get("result"), Some(&Value::Null));
    client.notify("exit", &Value::Null);
    assert_eq!(client.child.wait().unwrap().code(), Some(0));
    latch.open();
}

#[test]
fn exit_without_shutdown_is_a_failure() {
    let mut client = Client::start(&Project::with(&[]));
    client.notify("exit", &Value::Null);
    assert_eq!(client.child.wait().unwrap().code(), Some(1));
}

#[test]
fn a_review_is_cancelled_by_its_request_or_by_command() {
    let latch = Latch::default();
    let (mut client, id, _kept) = review_in_flight(&latch);
    client.notify("$/cancelRequest", &json!({"id": id}));
    assert_eq!(client.response(id)["error"]["code"], -32800);
    client.message("cancelled");
    latch.open();

    let latch = Latch::default();
    let (mut client, id, _kept) = review_in_flight(&latch);
    client.command("cancel", &Value::Null);
    let report = client.response(id)["result"].take();
    assert_eq!((&report["error"], &report["verdict"]), (&json!("cancelled"), &Value::Null));
    latch.open();
    client.message("cancelled");
}

#[test]
fn typing_is_served_while_a_review_waits() {
    let latch = Latch::default();
    let (mut client, id, _kept) = review_in_flight(&latch);
    client.open("notes.txt", CONFLICT);
    client.diagnostics_on("notes.txt", &[0]);
    latch.open();
    assert_eq!(client.response(id)["result"]["outcome"], "completed");
    client.message("LGTM");
}

#[test]
fn bad_messages_are_answered_and_the_server_goes_on() {
    let project = Project::with(&[]);
    let mut client = Client::start(&project);
    client.write(&["{not json".to_owned(), "[]".to_owned(), "{}".to_owned()]);
    for (command, argument) in [
        ("fix", json!({"id": "gone"})),
        ("applyFix", json!({})),
        ("fix", json!(7)),
        ("nothing", json!({})),
    ] {
        assert_eq!(
            client.command(command, &argument)["error"]["code"],
            -32602,
            "{command} {argument}"
        );
    }
    client.open("untitled://1", CONFLICT);
    client.open("notes.txt", CONFLICT);
    client.diagnostics_on("notes.txt", &[0]);
    assert_eq!(client.received.iter().filter(|it| it["error"]["code"] == -32700).count(), 3);
    for reason in ["key must be a string", "expected a map", "missing field `jsonrpc`"] {
        client.message(reason);
    }
}

#[test]
fn after_an_oversized_change_no_text_is_trusted_until_it_is_reopened() {
    let (_, project, _model) = reviewed(Vec::new(), &Latch::opened());
    project.user_settings("[limits]\nmessage_bytes = 20000\n");
    let mut client = Client::start(&project);
    client.open("stats.py", super::FAULTY);
    let id = client.review()["findings"][0]["id"].take();
    client.type_in("stats.py", &range(0, 0, 0, 0), &"# padding\n".repeat(3000));
    client.message("limits.message_bytes");
    client.diagnostics_on("stats.py", &[]);
    client.command("applyFix", &json!({"id": id}));
    client.message("a change to stats.py was missed");
    assert_eq!(client.sent("workspace/applyEdit").len(), 0);
    client.open("stats.py", super::FAULTY);
    client.diagnostics_on("stats.py", &[2]);
}

#[test]
fn a_missed_change_spares_other_files_and_is_mended_by_saving() {
    let project = Project::with(&[]);
    let mut client = Client::start(&project);
    for path in ["a.txt", "b.txt"] {
        client.open(path, CONFLICT);
        client.diagnostics_on(path, &[0]);
    }
    let change = client.edit("a.txt", &range(0, 0, 0, 0), "top\n");
    client.write(&[change.replace("top", "\\ud800")]);
    client.diagnostics_on("a.txt", &[]);
    client.type_in("b.txt", &range(0, 0, 0, 0), "one\ntwo\n");
    client.diagnostics_on("b.txt", &[2]);
    let saved = json!({"textDocument": {"uri": client.uri("a.txt")}, "text": client.text("a.txt")});
    client.notify("textDocument/didSave", &saved);
    client.diagnostics_on("a.txt", &[1]);
    client.message("Save or reopen the file");
}

#[test]
fn outside_a_repository_the_checks_run_and_only_a_review_of_changes_complains() {
    let project = Project::without_git();
    let mut client = Client::start(&project);
    client.open("notes.txt", CONFLICT);
    client.diagnostics_on("notes.txt", &[0]);
    assert!(client.review()["error"].as_str().unwrap().contains("not in a git repository"));
    client.message("not in a git repository");
    assert_eq!(client.sent("window/showMessage"), [""; 0]);
}

#[test]
fn before_the_first_commit_everything_is_new() {
    let project = Project::without_git();
    project.git(&["init", "-q"]);
    let mut client = Client::start(&project);
    client.open("notes.txt", CONFLICT);
    client.diagnostics_on("notes.txt", &[0]);
    assert_eq!(client.review()["verdict"], "needs_changes");
}
