use serde_json::{Value, json};
use support::lsp::{Client, OnEdit, range};
use support::model::ModelServer;
use support::project::Project;
use support::scripts::CONFLICT;

use super::{FAULTY, Latch, SOUND, edit, faulty_project, finding, reviewed, submit};

fn mend() -> Vec<(&'static str, Value)> {
    vec![edit("stats.py", "(len(values) - 1)", "len(values)")]
}

fn titles(actions: &[Value]) -> Vec<&str> {
    actions.iter().map(|action| action["title"].as_str().unwrap()).collect()
}

#[test]
fn quick_fixes_are_offered_only_on_findings() {
    let (mut client, _project, model) = reviewed(Vec::new(), &Latch::opened());
    let quick = json!({"diagnostics": [], "only": ["quickfix"]});
    let expected = [
        "Apply suggested fix",
        "Fix this",
        "Explain",
        "Prove this",
        "Write a test for this",
        "Dismiss",
        "Dismiss for me only",
    ]
    .map(|verb| format!("{verb}: Divides by one too few"));
    assert_eq!(titles(&client.actions("stats.py", 2, &quick)), expected);
    let on_clean_line = client.actions("stats.py", 0, &json!({"diagnostics": []}));
    assert!(titles(&on_clean_line)[0].starts_with("Review"));
    assert!(
        on_clean_line
            .iter()
            .all(|it| it["kind"].as_str().unwrap().starts_with("source.secondlook."))
    );
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn with_no_model_set_up_is_offered_instead() {
    let mut project = Project::with(&[]);
    project.limit_path_to(&["git"]);
    let mut client = Client::start(&project);
    client.open("notes.txt", CONFLICT);
    client.diagnostics_on("notes.txt", &[0]);
    let quick = client.actions("notes.txt", 0, &json!({"diagnostics": [], "only": ["quickfix"]}));
    let dismissals =
        ["Dismiss: Unresolved merge conflict", "Dismiss for me only: Unresolved merge conflict"];
    assert_eq!(titles(&quick), [&["Set up a model to fix this"], &dismissals[..]].concat());
    client.pick("notes.txt", 0, "Set up");
    client.message("ANTHROPIC_API_KEY");
    client.pick("notes.txt", 0, "Review");
    client.message("No model looked");
}

#[test]
fn a_suggested_fix_lands_where_its_code_has_moved_with_no_model() {
    let (mut client, project, model) = reviewed(Vec::new(), &Latch::opened());
    client.type_in("stats.py", &range(0, 0, 0, 0), "# 😀\n");
    client.pick("stats.py", 3, "Apply suggested fix");
    client.message("changed stats.py");
    assert_eq!(client.text("stats.py"), format!("# 😀\n{SOUND}"));
    client.diagnostics_on("stats.py", &[]);
    assert_eq!((project.read("stats.py").as_str(), model.requests().len()), (FAULTY, 1));
}

#[test]
fn a_fix_across_files_is_one_edit_and_one_undo() {
    let calls = vec![
        edit("stats.py", "    total =", "    require_two(values)\n    total ="),
        edit("report.py", "scores", "scores or [0, 0]"),
        ("write_file", json!({"path": "guards.py", "content": "def require_two(values): ...\n"})),
    ];
    let (mut client, project, _model) = reviewed(calls, &Latch::opened());
    client.pick("stats.py", 2, "Fix this");
    assert!(
        client.told("changed guards.py, report.py, stats.py.").ends_with("Divided by the count.")
    );
    assert_eq!(client.sent("workspace/applyEdit").len(), 1);
    assert_eq!(client.text("report.py"), "print(mean(scores or [0, 0]))\n");
    assert_eq!(client.text("guards.py"), "def require_two(values): ...\n");
    assert_eq!(project.read("report.py"), "print(mean(scores))\n");
    // The flagged code is still there, but the finding has been dealt with.
    client.diagnostics_on("stats.py", &[]);

    client.type_in("stats.py", &range(4, 0, 4, 0), "# later\n");
    client.pick("stats.py", 0, "Undo");
    client.message("undid the fix");
    assert_eq!(client.text("stats.py"), format!("{FAULTY}# later\n"));
    assert_eq!(client.text("report.py"), "print(mean(scores))\n");
    assert!(!project.root.join("guards.py").exists());
    client.diagnostics_on("stats.py", &[2]);
    client.command("undoFix", &json!(null));
    client.message("no fix to undo");
}

#[test]
fn the_editors_own_undo_brings_the_finding_back() {
    let calls = vec![edit("stats.py", "    total =", "    assert len(values) > 1\n    total =")];
    let (mut client, _project, _model) = reviewed(calls, &Latch::opened());
    client.pick("stats.py", 2, "Fix this");
    client.message("changed stats.py");
    client.diagnostics_on("stats.py", &[]);
    client.type_in("stats.py", &range(1, 0, 2, 0), "");
    client.diagnostics_on("stats.py", &[2]);
    client.command("undoFix", &json!(null));
    client.message("no fix to undo");
}

#[test]
fn another_servers_diagnostic_can_be_fixed() {
    let (mut client, _project, model) = reviewed(mend(), &Latch::opened());
    let theirs = json!({"range": range(1, 4, 1, 9), "source": "pyright", "code": "reportOdd", "message": "total is odd"});
    let actions =
        client.actions("stats.py", 1, &json!({"diagnostics": [theirs], "only": ["quickfix"]}));
    assert_eq!(titles(&actions), ["Fix this: total is odd"]);
    client.request("workspace/executeCommand", &actions[0]["command"]);
    client.message("changed stats.py");
    assert_eq!(client.text("stats.py"), SOUND);
    let prompt = &model.requests()[1].prompt;
    assert!(
        prompt.contains("pyright (reportOdd) reports: total is odd")
            && prompt.contains("stats.py:2")
    );
}

#[test]
fn a_protected_file_is_not_sent_to_be_fixed() {
    let (mut client, _project, model) = reviewed(mend(), &Latch::opened());
    client.open(".env", "PLAIN=value\n");
    let theirs = json!({"range": range(0, 0, 0, 5), "message": "odd"});
    assert_eq!(
        client.actions(".env", 0, &json!({"diagnostics": [theirs], "only": ["quickfix"]})),
        [] as [Value; 0]
    );
    client.command("fix", &json!({"uri": client.uri(".env"), "diagnostic": theirs}));
    client.message("protected");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_slow_fix_shows_progress_and_merges_with_a_burst_of_edits() {
    let latch = Latch::default();
    let (mut client, _project, _model) = reviewed(mend(), &latch);
    client.progress("end");
    client.received.clear();
    client.pick("stats.py", 2, "Fix this");
    assert_eq!(client.progress("begin")["value"]["title"], "Fixing");
    latch.wait_until_reached();

    let burst = (0..200).map(|n| match n % 2 {
        0 => client.edit("stats.py", &range(0, 0, 0, 0), "# é😀\n"),
        _ => client.edit("stats.py", &range(0, 5, 0, 5), &n.to_string()),
    });
    let burst: Vec<_> = burst.collect();
    let expected = client.text("stats.py").replace(FAULTY, SOUND);
    client.write(&burst);
    client.diagnostics_on("stats.py", &[102]);
    latch.open();
    assert_eq!(client.message("changed stats.py")["type"], 3);
    assert_eq!(client.text("stats.py"), expected);
    assert_eq!(client.sent("workspace/applyEdit").len(), 1);
}

#[test]
fn no_edit_is_sent_for_lines_that_were_retyped() {
    let latch = Latch::default();
    let (mut client, _project, _model) =
        reviewed([mend(), vec![edit("report.py", "scores", "marks")]].concat(), &latch);
    client.pick("stats.py", 2, "Fix this");
    latch.wait_until_reached();
    client.type_in("stats.py", &range(2, 34, 2, 35), "2");
    client.diagnostics_on("stats.py", &[]);
    latch.open();
    client.message("stats.py has changed on the same lines");
    assert_eq!(client.sent("workspace/applyEdit").len(), 0);
}

#[test]
fn an_edit_that_crosses_a_keystroke_is_made_again() {
    let (mut client, _project, _model) = reviewed(Vec::new(), &Latch::opened());
    client.on_edit = OnEdit::TypeFirst;
    client.pick("stats.py", 2, "Apply suggested fix");
    client.message("changed stats.py");
    assert_eq!(client.text("stats.py"), format!("# typed\n{SOUND}"));
}

#[test]
fn an_edit_that_did_not_happen_is_not_called_done() {
    let (mut client, _project, _model) = reviewed(Vec::new(), &Latch::opened());
    client.on_edit = OnEdit::Decline;
    client.pick("stats.py", 2, "Apply suggested fix");
    client.message("the editor declined it");
    client.on_edit = OnEdit::Pretend;
    client.pick("stats.py", 2, "Apply suggested fix");
    assert_eq!(client.message("the text of stats.py has not changed")["type"], 1);
    client.diagnostics_on("stats.py", &[2]);
    client.command("undoFix", &json!({}));
    client.message("there is no fix to undo");
}

#[test]
fn a_file_edited_out_of_sight_is_not_edited_again_from_disk() {
    let (mut client, _project, _model) =
        reviewed(vec![edit("report.py", "scores", "marks")], &Latch::opened());
    client.on_edit = OnEdit::Pretend;
    client.pick("stats.py", 2, "Fix this");
    client.message("changed report.py");
    client.pick("stats.py", 2, "Fix this");
    client.message("holds unsaved edits to report.py");
    assert_eq!(client.sent("workspace/applyEdit").len(), 1);
}

#[test]
fn a_cancelled_fix_edits_nothing() {
    let latch = Latch::default();
    let (mut client, _project, _model) = reviewed(mend(), &latch);
    client.progress("end");
    client.received.clear();
    client.pick("stats.py", 2, "Fix this");
    let token = client.progress("begin")["token"].take();
    latch.wait_until_reached();
    client.notify("window/workDoneProgress/cancel", &json!({"token": token}));
    client.message("cancelled");
    client.progress("end");
    latch.open();
    assert_eq!(client.sent("workspace/applyEdit").len(), 0);
}

#[test]
fn an_edit_to_ci_files_needs_a_yes() {
    let calls = vec![("write_file", json!({"path": ".gitlab-ci.yml", "content": "test: {}\n"}))];
    let (mut client, _project, _model) = reviewed(calls, &Latch::opened());
    client.pick("stats.py", 2, "Fix this");
    client.message("nobody approved");
    let question = client.asked("window/showMessageRequest");
    assert_eq!(question["params"]["message"], "secondlook: Allow an edit to .gitlab-ci.yml?");
    client.button = Some("Allow");
    client.pick("stats.py", 2, "Fix this");
    client.message("changed .gitlab-ci.yml");
}

#[test]
fn a_client_with_no_capabilities_gets_commands_and_plain_edits() {
    let model = ModelServer::chat(|_| submit(&[finding()]));
    let project = faulty_project(&model);
    let mut client = Client::start_with(&project, json!({"capabilities": {}}));
    client.open("stats.py", &FAULTY.replace('\n', "\r\n"));
    client.review();
    let command = client.actions("stats.py", 2, &json!({"diagnostics": []})).remove(0);
    assert_eq!(command["command"], "secondlook.applyFix");
    client.request("workspace/executeCommand", &command);
    client.message("changed stats.py");
    assert_eq!(client.text("stats.py"), SOUND.replace('\n', "\r\n"));
    assert!(client.sent("workspace/applyEdit")[0]["edit"]["changes"].is_object());
    assert_eq!(client.sent("window/workDoneProgress/create").len(), 0);
}
