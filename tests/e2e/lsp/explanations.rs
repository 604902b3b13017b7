//! `secondlook.explain`.

use serde_json::json;
use support::lsp::{Client, capabilities, range};
use support::model::{Answer, ModelServer};
use support::scripts::{assert_has, assert_lacks};

use super::{FAULTY, edit, faulty_project, finding, is_finder, submit};

const LONG: &str =
    "It is right.\n\n[Run](command:x) ![a](http://127.0.0.1/b) <img src=c> `vec![1]`";

fn explaining(answer: &'static str) -> ModelServer {
    ModelServer::chat(move |seen| match seen.turn {
        _ if is_finder(seen) => submit(&[finding()]),
        0 => Answer::calls(vec![
            edit("stats.py", "- 1", ""),
            ("read_file", json!({"path": "report.py"})),
        ]),
        _ => Answer::text(answer),
    })
}

#[test]
fn a_long_answer_opens_as_a_document_that_runs_and_fetches_nothing() {
    let model = explaining(LONG);
    let project = faulty_project(&model);
    let mut capabilities = capabilities();
    capabilities["window"]["showDocument"] = json!({"support": true});
    let mut client = Client::start_with(&project, json!({"capabilities": capabilities}));
    client.open("stats.py", FAULTY);
    client.review();
    let earlier = |number| format!(".git/secondlook/cache/explanation-{number}.md");
    (0..30).for_each(|number| project.write(&earlier(number), "An earlier one."));
    client.pick("stats.py", 2, "Explain: Divides");
    let shown = client.asked("window/showDocument")["params"].take();
    let file = shown["uri"].as_str().unwrap().strip_prefix("file://").unwrap();
    let document = std::fs::read_to_string(file).unwrap();
    assert_has(&document, &["# Divides by one too few", "stats.py:3", "It is right.", "vec![1]"]);
    assert_lacks(&document, &["](", "<img"]);
    assert_eq!((0..30).filter(|it| project.root.join(earlier(*it)).exists()).count(), 20);

    let seen = model.requests().pop().unwrap();
    assert_has(&seen.text, &["mean([2]) fails.", "no tool `edit_file`", "print(mean(scores))"]);
    assert_eq!(
        (client.text("stats.py"), project.git(&["status", "--short"])),
        (FAULTY, " M stats.py".into())
    );
    client.diagnostics_on("stats.py", &[2]);
}

#[test]
fn a_selection_is_explained_from_the_unsaved_text_in_a_message() {
    let model = explaining(LONG);
    let project = faulty_project(&model);
    let mut client = Client::start(&project);
    client.open("stats.py", &FAULTY.replace("total", "unsaved"));
    let selection = json!({"textDocument": {"uri": client.uri("stats.py")}, "range": range(1, 0, 2, 0),
        "context": {"diagnostics": [], "only": ["source.secondlook.explain"]}});
    let command =
        client.request("textDocument/codeAction", &selection)["result"][0]["command"].take();
    client.request("workspace/executeCommand", &command);
    client.message("It is right.");
    assert_has(&model.requests()[0].prompt, &["lines 2 to 2", "unsaved = sum(values)"]);
}

#[test]
fn a_protected_file_and_an_empty_answer_are_errors() {
    let model = explaining("");
    let project = faulty_project(&model);
    let mut client = Client::start(&project);
    client.open(".env", "KEY=hidden\n");
    client.command("explain", &json!({"uri": client.uri(".env"), "range": range(0, 0, 0, 3)}));
    client.message("protected path");
    assert!(model.requests().is_empty());
    client.command("explain", &json!({"uri": client.uri("stats.py"), "range": range(0, 0, 0, 0)}));
    assert_eq!(client.message("not explained")["type"], 1);
}

#[test]
fn an_ignored_file_is_not_explained() {
    let model = explaining(LONG);
    let project = faulty_project(&model);
    project.write(".gitignore", "local_settings.py\n");
    project.write("local_settings.py", "MAIL = 'walnut'\n");
    let mut client = Client::start(&project);
    client.open("local_settings.py", "MAIL = 'walnut'\n");
    let uri = client.uri("local_settings.py");
    client.command("explain", &json!({"uri": uri, "range": range(0, 0, 0, 3)}));
    client.message("git ignores local_settings.py");
    assert!(model.requests().is_empty());
}
