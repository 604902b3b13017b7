//! What the commands of an agent in the editor see, and what they can change.

use serde_json::{Value, json};
use support::lsp::Client;
use support::lsp::fixes::{Calls, WITHOUT_OVERLAY, fix_line, in_rounds, shell};
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::scripts::*;

const UNASKED: &str = "[exec]\nshell = \"yolo\"\n";

fn patch(body: &str) -> (&'static str, Value) {
    ("apply_patch", json!({"patch": format!("*** Begin Patch\n{body}\n*** End Patch")}))
}

fn staged(calls: Calls, settings: &str) -> (Client, Project, ModelServer) {
    let model = in_rounds(vec![calls]);
    let files = [
        ("a.txt", "saved\n"),
        ("lib/b.txt", "b\n"),
        ("lib/c.txt", "c\n"),
        // Git takes the blank line for a pattern.
        (".gitignore", "build/\r\n\r\n.env\r\nnode_modules\r\n"),
    ];
    let project = reviewed_by(&model, &files);
    project.write("lib/.env", "HIDDEN\n");
    project.write("build/installed.txt", "installed\n");
    project.write("node_modules/a/b.js", "b\n");
    project.user_settings(settings);
    let mut client = Client::start_rich(&project);
    client.open("a.txt", "unsaved\n");
    fix_line(&mut client, "a.txt", 0);
    (client, project, model)
}

fn paths(preview: &Value) -> Vec<&str> {
    preview["files"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect()
}

#[test]
fn a_command_sees_edits_buffers_and_dependencies_with_or_without_an_overlay() {
    for settings in [UNASKED.to_owned(), format!("{UNASKED}{WITHOUT_OVERLAY}")] {
        let calls = vec![
            create("lib/new.txt", "new\n"),
            patch("*** Delete File: lib/b.txt"),
            shell("cat a.txt lib/new.txt build/installed.txt; ls lib"),
        ];
        let (mut client, project, model) = staged(calls, &settings);
        client.decide(false);
        assert_has(&results(&model)[2], &["unsaved\nnew\ninstalled\nc.txt\nnew.txt"]);
        assert_eq!(project.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn what_a_command_writes_comes_back_as_edits_and_stays_off_the_disk() {
    let calls = vec![
        shell(
            "tr b B < lib/b.txt > new; mv new lib/b.txt; mv lib/c.txt d.txt; echo built > build/out; mkdir .vscode; echo {} > .vscode/tasks.json",
        ),
        edit("lib/b.txt", "B", "B2"),
        shell(
            "cat lib/b.txt build/out lib/.env; ls lib .vscode; echo x > lib/.env; echo x > .git/x",
        ),
    ];
    let (mut client, project, model) = staged(calls, UNASKED);
    assert_eq!(client.answer(&[]), "Allow an edit to .vscode/tasks.json?");
    let preview = client.decide(false);
    assert_eq!(paths(&preview), ["d.txt", "lib/b.txt", "lib/c.txt"]);
    let results = results(&model);
    assert_has(
        &results[0],
        &["It moved lib/c.txt to d.txt", "It changed lib/b.txt", "was not kept"],
    );
    assert_has(&results[2], &["B2\nbuilt\n"]);
    assert_lacks(&results[2], &["HIDDEN", "c.txt", "tasks.json"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_eq!(project.read("lib/.env"), "HIDDEN\n");
    assert!(!project.root.join("build/out").exists() && !project.root.join(".git/x").exists());
    client.message("an edit was not approved");
}

#[test]
fn a_file_that_a_command_deletes_or_moves_out_of_sight_comes_back() {
    let calls = vec![
        create("docs/old.txt", "old\n"),
        shell(
            "rm docs/old.txt; rmdir docs; mkdir docs; echo new > docs/new.txt; mv lib/b.txt build",
        ),
        shell("ls docs lib"),
    ];
    let (mut client, _project, model) = staged(calls, UNASKED);
    assert_eq!(paths(&client.decide(false)), ["docs/new.txt", "docs/old.txt"]);
    assert_has(
        &results(&model)[1],
        &["docs/old.txt is back", "lib/b.txt is back", "Ignored files"],
    );
    assert_has(&results(&model)[2], &["new.txt\nold.txt\n", "b.txt\nc.txt"]);
}

#[test]
fn in_a_copy_a_command_changes_nothing_and_says_so() {
    let line = "echo x > lib/b.txt; echo x > build/installed.txt; echo x > node_modules/a/b.js";
    let calls = vec![shell(line), create("d.txt", "d\n")];
    let (mut client, project, model) = staged(calls, &format!("{UNASKED}{WITHOUT_OVERLAY}"));
    assert_eq!(paths(&client.decide(false)), ["d.txt"]);
    assert_has(&results(&model)[0], &["b.js: Permission denied", "is discarded"]);
    assert_lacks(&results(&model)[0], &["installed.txt"]);
    assert_eq!(
        (project.read("lib/b.txt"), project.read("build/installed.txt")),
        ("b\n".into(), "installed\n".into())
    );
}

#[test]
fn always_is_for_exactly_that_command_and_a_refusal_does_not_end_the_fix() {
    let calls = vec![
        shell("cat a.txt"),
        shell("cat a.txt"),
        shell("cat lib/b.txt"),
        create("d.txt", "d\n"),
    ];
    let (mut client, _project, model) = staged(calls, "");
    assert_has(
        &client.answer(&["Always allow here"]),
        &["\n    cat a.txt\n", "exactly this command"],
    );
    assert_has(&client.answer(&[]), &["\n    cat lib/b.txt\n"]);
    client.decide(true);
    client.message("changed d.txt");
    assert_has(&results(&model)[1], &["unsaved"]);
    assert_has(&results(&model)[2], &["approval, which was not given"]);
    assert!(client.sent("window/showMessage").is_empty());
}

#[test]
fn a_subagent_edits_the_draft_and_not_the_disk() {
    let model =
        ModelServer::chat(|seen| match (seen.turn, seen.tools.iter().any(|it| it == "delegate")) {
            (0, true) => {
                Answer::call("delegate", json!({"agent": "test_writer", "task": "Add one."}))
            }
            (0, false) => Answer::calls(vec![create("notes.txt", "n\n")]),
            _ => Answer::text("Done."),
        });
    let project = reviewed_by(&model, &[("a.txt", "a\n")]);
    let mut client = Client::start_rich(&project);
    fix_line(&mut client, "a.txt", 0);
    assert_eq!(paths(&client.decide(false)), ["notes.txt"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}
