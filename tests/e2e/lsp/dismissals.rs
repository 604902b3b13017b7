//! Dismissing in the editor, and seeing what the terminal dismissed.

use serde_json::json;
use support::lsp::{Client, range};
use support::project::Project;
use support::scripts::{CONFLICT, assert_has};

use super::{Latch, reviewed};

#[test]
fn the_code_action_hides_a_finding_here_and_in_the_terminal() {
    let (mut client, project, model) = reviewed(Vec::new(), &Latch::opened());
    let id = client.diagnostics_on("stats.py", &[2])[0]["data"]["id"].clone();
    client.type_in("stats.py", &range(0, 0, 0, 0), "import os\n");
    client.pick("stats.py", 3, "Dismiss: ");
    client.message("dismissed in .secondlook/dismissed.toml");
    client.diagnostics_on("stats.py", &[]);
    assert_eq!(project.review(&[]).json(0)["verdict"], "lgtm");
    assert_eq!(model.requests().len(), 1);

    client.command("dismiss", &json!({"id": id, "reason": "Bessel's correction."}));
    client.message("dismissed in");
    assert_has(&project.read(".secondlook/dismissed.toml"), &["Bessel"]);
    client.command("dismiss", &json!({"id": id, "undo": true}));
    client.message("no longer dismissed");
    client.diagnostics_on("stats.py", &[3]);
}

#[test]
fn the_terminal_dismisses_an_editors_finding_and_the_editor_follows() {
    let (mut client, project, _model) = reviewed(Vec::new(), &Latch::opened());
    let id = client.diagnostics_on("stats.py", &[2])[0]["data"]["id"].clone();
    for flags in [&[][..], &["--private"]] {
        assert_eq!(project.run(&[&["dismiss", id.as_str().unwrap()], flags].concat()).code, 0);
        client.diagnostics_on("stats.py", &[]);
        project.run(&["dismiss", "--undo", id.as_str().unwrap()]);
        client.diagnostics_on("stats.py", &[2]);
    }
}

#[test]
fn a_checks_finding_stays_dismissed_while_typing() {
    let project = Project::with(&[]);
    let mut client = Client::start(&project);
    client.open("notes.txt", CONFLICT);
    let id = client.diagnostics_on("notes.txt", &[0])[0]["data"]["id"].clone();
    client.command("dismiss", &json!({"id": id, "private": true, "reason": "An example."}));
    client.message("for you only");
    client.type_in("notes.txt", &range(0, 0, 0, 0), &CONFLICT.replace("HEAD", "ours"));
    client.diagnostics_on("notes.txt", &[0]);
    assert_has(&project.read(".git/secondlook/state/dismissed.toml"), &["An example."]);
    assert_eq!(project.git(&["status", "--short"]), "");
}

#[test]
fn an_unknown_id_is_refused() {
    let project = Project::with(&[]);
    let response = Client::start(&project).command("dismiss", &json!({"id": "0123456789"}));
    assert_has(response["error"]["message"].as_str().unwrap(), &["`0123456789` is gone"]);
}

#[test]
fn a_secret_in_a_protected_file_is_shown_and_dismissed_without_its_value() {
    let project = Project::with(&[(".env", "PORT=1\n")]);
    let mut client = Client::start(&project);
    client.open(".env", "PORT=1\nMAIL_PASSWORD=walnut\n");
    let id = client.diagnostics_on(".env", &[1])[0]["data"]["id"].clone();
    client.command("dismiss", &json!({"id": id, "reason": "A demo account."}));
    client.message("dismissed in");
    client.diagnostics_on(".env", &[]);
    let stored = project.read(".secondlook/dismissed.toml");
    assert!(stored.contains("MAIL_PASSWORD") && !stored.contains("walnut"), "{stored}");
}
