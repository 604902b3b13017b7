//! Previews, the queue, questions, status and hover.

use serde_json::{Value, json};
use support::lsp::fixes::{fix_line, in_rounds};
use support::lsp::{Client, range};
use support::model::{Answer, ModelServer, Seen};
use support::project::Project;
use support::scripts::{all_sent, assert_has, assert_lacks, results, with};

use super::{FAULTY, Latch, SOUND, edit, faulty_project, finding, is_finder, submit};

fn reviewed_with(
    findings: Vec<Value>,
    agent: impl Fn(&Seen) -> Answer + Send + Sync + 'static,
) -> (Client, Project, ModelServer) {
    let model = ModelServer::chat(
        move |seen| if is_finder(seen) { submit(&findings) } else { agent(seen) },
    );
    let project = faulty_project(&model);
    let mut client = Client::start_rich(&project);
    client.open("stats.py", FAULTY);
    client.review();
    (client, project, model)
}

fn mender(seen: &Seen) -> Answer {
    match seen.turn {
        0 if seen.prompt.contains("Skips None") => {
            Answer::calls(vec![edit("stats.py", "sum(values)", "sum(filter(None, values))")])
        }
        0 => Answer::calls(vec![edit("stats.py", "(len(values) - 1)", "len(values)")]),
        _ => Answer::text("Mended."),
    }
}

fn second_finding() -> Value {
    json!({
        "path": "stats.py", "line": 2, "quote": "sum(values)", "severity": "warning", "category": "bug",
        "title": "Skips None no more", "message": "mean([None]) fails.",
    })
}

#[test]
fn a_rejected_fix_changes_nothing_and_keeps_its_finding() {
    let (mut client, project, _model) = reviewed_with(vec![finding()], mender);
    client.pick("stats.py", 2, "Fix this");
    let preview = client.decide(false);
    assert_eq!(preview["title"], "Fix: Divides by one too few");
    assert_eq!(
        preview["files"],
        json!([{"uri": client.uri("stats.py"), "path": "stats.py", "before": FAULTY, "after": SOUND}])
    );
    assert_has(preview["patch"].as_str().unwrap(), &["+    return total / len(values)\n"]);
    client.message("rejected; nothing was changed");
    assert_eq!((client.text("stats.py"), project.read("stats.py").as_str()), (FAULTY, FAULTY));
    client.diagnostics_on("stats.py", &[2]);
}

#[test]
fn typing_during_a_preview_is_kept_and_the_evidence_is_dated() {
    let (mut client, _project, _model) = reviewed_with(vec![finding()], mender);
    client.pick("stats.py", 2, "Fix this");
    let preview = client.asked("secondlook/preview");
    assert_lacks(preview["params"]["summary"].as_str().unwrap(), &["latest edits"]);
    client.type_in("stats.py", &range(0, 0, 0, 0), "# typed\n");
    client.reply(&preview, &json!({"accepted": true}));
    client.message("That was before your latest edits.");
    assert_eq!(client.text("stats.py"), format!("# typed\n{SOUND}"));
}

#[test]
fn cancelling_closes_the_preview_and_a_late_yes_does_nothing() {
    let (mut client, _project, _model) = reviewed_with(vec![finding()], mender);
    client.pick("stats.py", 2, "Fix this");
    let preview = client.asked("secondlook/preview");
    client.command("cancel", &json!({}));
    assert_eq!(client.asked("secondlook/withdraw")["params"]["id"], preview["params"]["id"]);
    client.reply(&preview, &json!({"accepted": true}));
    client.message("cancelled; nothing was changed");
    client.review();
    assert!(client.sent("workspace/applyEdit").is_empty());
    client.diagnostics_on("stats.py", &[2]);
}

#[test]
fn fixes_to_one_file_queue_and_each_starts_from_the_one_before() {
    let latch = Latch::default();
    let held = latch.clone();
    let (mut client, _project, model) =
        reviewed_with(vec![finding(), second_finding()], move |seen| {
            held.pass();
            mender(seen)
        });
    client.pick("stats.py", 2, "Fix this");
    latch.wait_until_reached();
    for (waiting, line) in [(1, 1), (2, 2)] {
        client.pick("stats.py", line, "Fix this");
        client.until(|client| {
            let waits =
                |it: &&Value| it["value"]["message"] == "waiting for an earlier fix in this file";
            (client.sent_so_far("$/progress").iter().filter(waits).count() == waiting).then_some(())
        });
    }
    latch.open();
    client.decide(true);
    assert_eq!(client.decide(true)["files"][0]["before"], SOUND);
    client.message("an earlier fix has dealt with it");
    assert_eq!(client.text("stats.py"), SOUND.replace("sum(values)", "sum(filter(None, values))"));
    assert_eq!(model.requests().len(), 5);
    for _ in 0..2 {
        client.message("changed stats.py");
    }
}

#[test]
fn fix_all_is_one_edit_that_one_undo_takes_back() {
    let (mut client, _project, model) = reviewed_with(vec![finding(), second_finding()], mender);
    client.diagnostics_on("stats.py", &[1, 2]);
    client.pick("stats.py", 1, "Fix all findings in this file");
    let summary = client.decide(true)["summary"].take();
    assert_has(
        summary.as_str().unwrap(),
        &["Skips None no more (stats.py:2): Mended.", "Applied the suggested fix."],
    );
    client.message("changed stats.py");
    assert_eq!(client.text("stats.py"), SOUND.replace("sum(values)", "sum(filter(None, values))"));
    client.diagnostics_on("stats.py", &[]);
    assert_eq!(model.requests().len(), 3);
    client.command("undoFix", &json!({}));
    client.diagnostics_on("stats.py", &[1, 2]);
    client.message("undid the fix");
}

#[test]
fn fix_all_keeps_the_finding_that_the_agent_left() {
    let (mut client, _project, _model) =
        reviewed_with(vec![finding(), second_finding()], |_| Answer::text("It is no fault."));
    client.pick("stats.py", 1, "Fix all");
    assert_has(
        client.decide(true)["summary"].as_str().unwrap(),
        &["Skips None no more (stats.py:2) was not fixed", "It is no fault."],
    );
    client.message("changed stats.py");
    client.diagnostics_on("stats.py", &[1]);
}

#[test]
fn an_instruction_is_asked_for_and_the_agent_can_ask_back() {
    let ask = ("ask_user", json!({"question": "Which name?", "options": ["sum_", "added"]}));
    let model = in_rounds(vec![vec![ask, edit("stats.py", "def mean", "def average")]]);
    let project = faulty_project(&model);
    let mut client = Client::start_rich(&project);
    client.command("run", &json!({"uri": client.uri("stats.py"), "range": range(1, 0, 2, 0)}));
    assert_eq!(client.answer(&["Rename it"]), "What should be done?");
    assert_eq!(client.answer(&["average"]), "The agent asks: Which name?");
    assert_eq!(client.decide(true)["title"], "Rename it");
    client.message("changed stats.py");
    assert_eq!(results(&model)[0], "average");
    assert_has(&all_sent(&model), &["instruction: Rename it", "selected lines 2 to 2"]);
}

#[test]
fn a_question_is_withdrawn_when_its_time_is_up() {
    let model = in_rounds(vec![vec![("ask_user", json!({"question": "Which?"}))]]);
    let project = faulty_project(&model);
    project.user_settings("[limits]\napproval_seconds = 1\n");
    let mut client = Client::start_rich(&project);
    client.command("run", &json!({"task": "Ask me."}));
    let id = client.asked("secondlook/ask")["params"]["id"].take();
    assert_eq!(client.asked("secondlook/withdraw")["params"]["id"], id);
    client.message("no answer came in 1 s");
    client.message("Attempt 1.");
}

#[test]
fn an_instruction_that_is_a_question_gets_an_answer_and_none_gets_advice() {
    let model = ModelServer::chat(|_| Answer::text("It is the mean."));
    let project = faulty_project(&model);
    let mut client = Client::start(&project);
    client.command("run", &json!({"task": "What is this?"}));
    assert_eq!(client.told("mean"), "secondlook: It is the mean.");
    client.command("run", &json!({}));
    client.message("this editor cannot ask for an instruction");
}

#[test]
fn an_editor_that_cannot_ask_refuses_a_command_and_says_how_to_allow_it() {
    let model =
        in_rounds(vec![vec![("exec_command", json!({"cmd": "ls"})), edit("stats.py", " - 1", "")]]);
    let project = faulty_project(&model);
    let mut client = Client::start(&project);
    fix_line(&mut client, "stats.py", 2);
    client.message("list it in `exec.allowlist`");
    client.message("changed stats.py");
    assert_has(&results(&model)[0], &["refused"]);
    assert_has(&client.asked("window/showMessageRequest").to_string(), &["Run this command?"]);
}

#[test]
fn a_dismissal_asks_why_and_no_answer_cancels_it() {
    let (mut client, project, _model) = reviewed_with(vec![finding()], mender);
    client.pick("stats.py", 2, "Dismiss:");
    client.answer(&[]);
    client.message("cancelled");
    client.pick("stats.py", 2, "Dismiss:");
    client.answer(&["It is a sample's variance."]);
    client.diagnostics_on("stats.py", &[]);
    assert_has(&project.read(".secondlook/dismissed.toml"), &["It is a sample's variance."]);
    client.message("dismissed in .secondlook/dismissed.toml");
}

#[test]
fn the_status_follows_the_work_and_adds_up_its_cost() {
    for (settings, cost) in
        [("[model]\ninput_price = 1.0\noutput_price = 1.0\n", json!(0.002)), ("", Value::Null)]
    {
        let latch = Latch::default();
        let held = latch.clone();
        let model = ModelServer::chat(move |_| {
            held.pass();
            Answer::text("It is the mean.").with_usage(900, 100)
        });
        let project = faulty_project(&model);
        project.user_settings(settings);
        let mut client = Client::start_rich(&project);
        let latest = |client: &Client| client.sent_so_far("secondlook/status").pop();
        for _ in 0..2 {
            client.command("run", &json!({"task": "What is this?"}));
        }
        client.until(|client| latest(client).filter(|it| it["state"] == "working"));
        latch.open();
        let status = client.status_where(|it| it["state"] == "idle" && it["tokens"] == 2000);
        assert_eq!(status["costUsd"], cost);
        for _ in 0..2 {
            client.message("It is the mean.");
        }
    }
}

#[test]
fn hover_shows_the_whole_finding_as_inert_text() {
    let claim = with(
        finding(),
        "message",
        "mean([2]) fails. [Click](command:evil) ![x](http://example.test/x) y![z]\n\n> [z]: http://example.test/z",
    );
    let (mut client, _project, _model) = reviewed_with(vec![claim], mender);
    let mut hover = |line, character| {
        let place = json!({"textDocument": {"uri": client.uri("stats.py")}, "position": {"line": line, "character": character}});
        client.request("textDocument/hover", &place)["result"].take()
    };
    assert_eq!((hover(0, 2), hover(2, 4)), (Value::Null, Value::Null));
    let shown = hover(2, 22)["contents"]["value"].take();
    let fix =
        "```diff\n-    return total / (len(values) - 1)\n+    return total / len(values)\n```";
    assert_has(
        shown.as_str().unwrap(),
        &[
            "**Divides by one too few**",
            "critical · bug · model, verified",
            fix,
            "mean([2]) fails.",
        ],
    );
    assert_lacks(shown.as_str().unwrap(), &["](", " ![", "]:"]);
    client.diagnostics_on("stats.py", &[2]);
}
