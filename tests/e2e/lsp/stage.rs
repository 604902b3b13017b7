//! What the commands of an agent in the editor see, and what they can change.

use serde_json::{Value, json};

use super::client::Client;
use super::{Calls, fix_line, in_rounds};
use crate::support::model::{Answer, ModelServer};
use crate::support::project::{Project, Run};
use crate::support::scripts::*;

const UNASKED: &str = "[exec]\nshell = \"yolo\"\n";
const WITHOUT_OVERLAY: &str = "sandbox = \"landlock\"\n";

fn shell(line: &str) -> (&'static str, Value) {
    ("exec_command", json!({"cmd": line}))
}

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
        (".gitignore", "build/\r\n\r\n.env\r\n"),
    ];
    let project = reviewed_by(&model, &files);
    project.write("lib/.env", "HIDDEN\n");
    project.write("build/installed.txt", "installed\n");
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
            "sed -i s/b/B/ lib/b.txt; mv lib/c.txt d.txt; echo built > build/out; mkdir .vscode; echo {} > .vscode/tasks.json",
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
fn pytest_does_not_pass_on_what_a_command_wrote_to_an_ignored_file() {
    let test = "import made\n\ndef test_made():\n    assert made.VALUE == 2\n";
    let calls = vec![shell("sed -i s/1/2/ made.py"), edit("cart.py", FAULT, "sum(prices)")];
    let model = in_rounds(vec![calls]);
    let project = reviewed_by(
        &model,
        &[("cart.py", FAULTY), ("test_made.py", test), (".gitignore", "made.py\n")],
    );
    project.write("made.py", "VALUE = 1\n");
    let report = project.run(&["fix", "--error", "too low", "--yes", "--output", "json"]).json(0);
    assert_eq!(report["verification"][0], "test_made.test_made did not pass before either.");
}

#[test]
fn in_a_copy_a_command_changes_nothing_and_says_so() {
    let calls =
        vec![shell("echo x > lib/b.txt; echo x > build/installed.txt"), create("d.txt", "d\n")];
    let (mut client, project, model) = staged(calls, &format!("{UNASKED}{WITHOUT_OVERLAY}"));
    assert_eq!(paths(&client.decide(false)), ["d.txt"]);
    assert_has(&results(&model)[0], &["Permission denied", "is discarded"]);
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

/// The package is found only through a `.pth` file that names the user's folder.
#[test]
fn pytest_imports_the_edit_through_an_editable_install() {
    let test = "from cart import total\n\ndef test_two():\n    assert total([1, 2]) == 3\n";
    let model = in_rounds(vec![vec![edit("python/cart.py", FAULT, "sum(prices)")]]);
    let mut project =
        reviewed_by(&model, &[("python/cart.py", FAULTY), ("tests/test_cart.py", test)]);
    let pytest = which::which("pytest").unwrap().canonicalize().unwrap();
    let python = std::fs::read_to_string(pytest).unwrap().lines().next().unwrap()[2..].to_owned();
    let base = project.root.with_file_name("python-user");
    project.set_env("PYTHONUSERBASE", base.to_str().unwrap());
    let site =
        Run::of(project.command("sh").args(["-c", &format!("{python} -m site --user-site")]), "")
            .stdout;
    std::fs::create_dir_all(site.trim()).unwrap();
    std::fs::write(
        format!("{}/cart.pth", site.trim()),
        format!("{}/python\n", project.root.display()),
    )
    .unwrap();
    project.run(&["trust"]);
    let summary = || {
        let mut client = Client::start_rich(&project);
        fix_line(&mut client, "python/cart.py", 1);
        client.decide(false)["summary"].as_str().unwrap().to_owned()
    };
    assert_eq!(
        summary(),
        "Attempt 1.\n1 test passed in tests/test_cart.py (pytest). The built-in checks found nothing new."
    );

    project.user_settings(&format!("[exec]\n{WITHOUT_OVERLAY}"));
    assert_has(&summary(), &["did not pass before either", "They ran in a copy"]);
}
