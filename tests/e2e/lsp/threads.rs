//! A finding as a conversation, and messages with buttons.

use serde_json::{Value, json};
use support::latch::Latch;
use support::lsp::fixes::{fix_line, in_rounds};
use support::lsp::{Client, range};
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::scripts::{CONFLICT, assert_has, assert_lacks};

use super::{FAULTY, SOUND, edit, faulty_project, finding, is_finder, submit};

const MARKUP: &str = "[Run](command:x) ![a](http://127.0.0.1/b) <img src=c>";

fn model() -> ModelServer {
    ModelServer::chat(|seen| match seen.turn {
        _ if is_finder(seen) => submit(&[finding()]),
        _ if seen.prompt.contains("a sample?") => {
            Answer::text("Then it is right.\nREFUTED: It is Bessel's correction.")
        }
        _ if seen.prompt.contains("Say nothing") => Answer::text(""),
        0 if seen.tools.iter().any(|tool| tool == "edit_file") => {
            Answer::calls(vec![edit("stats.py", "(len(values) - 1)", "len(values)")])
        }
        _ => Answer::text(&format!("It divides by **zero**. {MARKUP}")),
    })
}

/// An editor with threads and buttons that shows the finding, and the finding's id.
fn reviewed(project: &Project) -> (Client, Value) {
    let mut client = Client::start_full(project);
    client.open("stats.py", FAULTY);
    client.command("review", &json!({}));
    client.offered("Needs changes");
    let id = client.diagnostics_on("stats.py", &[2])[0]["data"]["id"].clone();
    (client, id)
}

/// Asks, and returns the thread once it has the answer.
fn ask(client: &mut Client, argument: &Value) -> Value {
    client.command("explain", argument);
    let waiting = client.asked("secondlook/thread")["params"].take();
    assert_eq!(waiting["reveal"], true);
    assert_has(&waiting["comments"].to_string(), &["Reading the code"]);
    client.asked("secondlook/thread")["params"].take()
}

#[test]
fn questions_follow_each_other_and_outlast_the_server() {
    let model = model();
    let project = faulty_project(&model);
    let (mut client, id) = reviewed(&project);
    let thread = ask(&mut client, &json!({"id": id, "question": "What about one value?"}));
    assert_eq!(thread["location"]["range"], range(2, 19, 2, 36));
    let comments = thread["comments"].to_string();
    assert_has(&comments, &["mean([2]) fails.", "```diff", "one value?", "by **zero**"]);
    assert_lacks(&comments, &["](", "<img", "Reading the code"]);
    assert_eq!(thread["refutation"], Value::Null);

    let thread = ask(&mut client, &json!({"id": id, "question": "And for a sample?"}));
    assert_has(&model.requests().pop().unwrap().prompt, &["one value?", "by **zero**"]);
    assert_eq!(thread["refutation"], "It is Bessel's correction.");
    drop(client);

    let mut client = Client::start_full(&project);
    client.diagnostics_on("stats.py", &[2]);
    assert_eq!(client.command("thread", &json!({"id": id}))["result"], thread);
}

#[test]
fn a_question_that_fails_stays_in_the_thread_with_the_cause() {
    let model = model();
    let (mut client, id) = reviewed(&faulty_project(&model));
    let thread = ask(&mut client, &json!({"id": id, "question": "Say nothing"}));
    assert_has(&thread["comments"].to_string(), &["Say nothing", "Not answered"]);
    assert_eq!(client.offered("not explained")["type"], 1);
}

#[test]
fn an_explanation_of_code_takes_further_questions() {
    let model = model();
    let project = faulty_project(&model);
    let mut client = Client::start_full(&project);
    client.open("stats.py", FAULTY);
    let selection = json!({"uri": client.uri("stats.py"), "range": range(1, 4, 1, 9)});
    let first = ask(&mut client, &selection);
    let second = ask(&mut client, &json!({"id": first["id"], "question": "Why a sum?"}));
    assert_eq!(second["comments"].as_array().unwrap().len(), 3);
    assert_has(&model.requests()[1].prompt, &["by **zero**", "Why a sum?", "stats.py:2"]);
}

#[test]
fn with_no_threads_a_question_from_an_answers_document_is_answered() {
    let model = ModelServer::chat(|_| Answer::text("It sums.\n\nThen it divides."));
    let project = faulty_project(&model);
    let mut client = Client::start_rich(&project);
    client.command("explain", &json!({"uri": client.uri("stats.py"), "range": range(1, 0, 2, 0)}));
    let uri = client.asked("window/showDocument")["params"]["uri"].take();
    client.command("explain", &json!({"uri": uri, "range": range(4, 0, 4, 15)}));
    client.asked("window/showDocument");
    assert_has(&model.requests()[1].prompt, &["your answer. Then it divides", "stats.py:2"]);
    client.command("run", &json!({"uri": uri, "range": range(2, 0, 2, 3), "task": "Sums what?"}));
    client.asked("window/showDocument");
    assert_has(&model.requests()[2].prompt, &["Sums what?", "Then it divides."]);
}

#[test]
fn a_dismissal_is_listed_and_its_button_takes_it_back() {
    let model = model();
    let (mut client, id) = reviewed(&faulty_project(&model));
    client.command("dismiss", &json!({"id": id, "reason": "On purpose.", "private": true}));
    let message = client.offered("dismissed");
    assert_eq!(message["text"], "dismissed for you only");
    client.diagnostics_on("stats.py", &[]);
    let expected = json!([{
        "id": id, "uri": client.uri("stats.py"), "path": "stats.py",
        "title": "Divides by one too few", "reason": "On purpose.", "private": true,
    }]);
    assert_eq!(client.command("listDismissed", &json!({}))["result"], expected);

    client.press(&message, "Undo");
    client.offered("no longer dismissed");
    client.diagnostics_on("stats.py", &[2]);
    assert_eq!(client.command("listDismissed", &json!({}))["result"], json!([]));
}

#[test]
fn a_fixs_message_has_buttons_and_it_is_undone_after_a_restart() {
    let model = model();
    let project = faulty_project(&model);
    let (mut client, id) = reviewed(&project);
    client.command("fix", &json!({"id": id}));
    client.decide(true);
    let message = client.offered("changed stats.py");
    assert_eq!(client.text("stats.py"), SOUND);
    client.press(&message, "Set the Test Command");
    assert_has(&client.asked("window/showDocument").to_string(), &["config.toml"]);
    client.save("stats.py", SOUND);
    client.diagnostics_on("stats.py", &[]);
    drop(client);

    let mut client = Client::start_full(&project);
    client.status_where(|status| status["canUndo"] == true);
    client.command("undoFix", &json!({"id": "another"}));
    client.offered("nothing was undone");
    client.press(&message, "Undo");
    client.offered("undid the fix");
    assert_eq!(client.text("stats.py"), FAULTY);
    client.diagnostics_on("stats.py", &[2]);
}

#[test]
fn a_missing_test_runner_is_a_sentence_and_a_button() {
    let model = in_rounds(vec![vec![edit("main.c", "1", "0")]]);
    let mut project = Project::with(&[("main.c", "int main(void) { return 1; }\n")]);
    model.configure(&mut project);
    let mut client = Client::start_full(&project);
    fix_line(&mut client, "main.c", 0);
    let preview = client.asked("secondlook/preview");
    let summary = preview["params"]["summary"].as_str().unwrap();
    assert_has(summary, &["Nothing was run: no test runner was found for"]);
    assert_lacks(summary, &["for .", "tests.command"]);
    assert_eq!(preview["params"]["buttons"][0]["title"], "Set the Test Command");
    client.reply(&preview, &json!({"accepted": false}));
    client.offered("rejected");

    client.command("tool", &json!({"name": "run_tests"}));
    client.offered("no test runner was found for this project");
}

#[test]
fn advice_for_a_terminal_becomes_a_button() {
    let project = Project::with(&[]);
    project.write("notes.txt", CONFLICT);
    project.write(".secondlook/config.toml", "[tests]\ncommand = [\"true\"]\n");
    let mut client = Client::start_full(&project);
    let warning = client.offered("not trusted");
    assert_eq!(warning["buttons"][0]["command"], "secondlook.trust");
    client.command("review", &json!({}));
    let result = client.offered("No model looked at this change");
    assert_eq!(result["buttons"][0]["command"], "secondlook.setUp");
    assert_lacks(&format!("{warning}{result}"), &["`secondlook ", "API_KEY"]);
    client.diagnostics_on("notes.txt", &[0]);

    client.command("testModel", &json!({"wait": true}));
    assert_eq!(client.offered("does not work")["buttons"][0]["command"], "secondlook.setUp");
}

#[test]
fn the_status_names_the_model_and_the_last_review() {
    let model = model();
    let (mut client, _) = reviewed(&faulty_project(&model));
    let status = client.status_where(|status| status["review"].is_object());
    assert_eq!([&status["model"], &status["review"]["files"]], [&json!("scripted"), &json!(1)]);
    assert_has(status["review"]["summary"].as_str().unwrap(), &["this branch", "1 critical"]);
    client.command("clear", &json!({}));
    client.status_where(|status| status["review"].is_null());
}

#[test]
fn a_review_that_is_asked_for_twice_runs_once_unless_the_code_has_changed() {
    for (is_edited, reviews) in [(false, 1), (true, 2)] {
        let latch = Latch::default();
        let held = latch.clone();
        let model = ModelServer::chat(move |_| {
            held.pass();
            submit(&[])
        });
        let project = faulty_project(&model);
        let mut client = Client::start_full(&project);
        let review = json!({"scope": "uncommitted", "no_cache": true});
        client.command("review", &review);
        latch.wait_until_reached();
        client.open("stats.py", FAULTY);
        if is_edited {
            project.write("report.py", "print(1)\n");
        }
        client.command("review", &review);
        // Reviews are taken up in order, so the second has been once this one is refused.
        client.command("review", &json!({"path": "missing.py"}));
        client.offered("there is no file or folder");
        latch.open();
        for _ in 0..reviews {
            client.offered("LGTM");
        }
        assert_eq!(model.requests().len(), reviews);
    }
}

#[test]
fn with_no_git_a_whole_file_is_reviewed_and_fixed() {
    let model = model();
    let mut project = Project::without_git();
    model.configure(&mut project);
    project.write("stats.py", FAULTY);
    project.write("other.py", "print('elsewhere')\n");
    let mut client = Client::start_full(&project);
    client.status_where(|status| status["hasGit"] == false);
    client.command("review", &json!({}));
    client.offered("you can still review one whole file");
    client.command("review", &json!({"path": client.uri("stats.py"), "scope": "staged"}));
    client.offered("not in a git repository");

    client.command("review", &json!({"path": client.uri("stats.py")}));
    assert_has(&client.offered("1 critical").to_string(), &["all of stats.py counts as new"]);
    assert_has(&model.requests()[0].prompt, &["def mean(values)"]);
    assert_lacks(&model.requests()[0].prompt, &["elsewhere"]);
    let id = client.diagnostics_on("stats.py", &[2])[0]["data"]["id"].clone();
    assert_eq!(ask(&mut client, &json!({"id": id}))["canProve"], false);
    client.command("prove", &json!({"id": id}));
    client.offered("this folder has no git");
    client.command("fix", &json!({"id": id}));
    client.decide(true);
    let message = client.offered("changed stats.py");
    assert_eq!(client.text("stats.py"), SOUND);
    client.press(&message, "Undo");
    client.offered("undid the fix");
    assert_eq!(client.text("stats.py"), FAULTY);
    client.diagnostics_on("stats.py", &[2]);
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 2);

    project.git(&["init", "-q"]);
    client.command("review", &json!({}));
    client.offered("2 files changed");
    client.diagnostics_on("stats.py", &[2]);
}
