//! Real test runners, analyzers and formatters as code actions.

use support::lsp::fixes::{fix_line, in_rounds};
use support::lsp::{Client, range};
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::scripts::*;

use crate::runners::PYTHON;

#[test]
fn pytest_failures_are_diagnostics_until_the_unsaved_text_passes() {
    let project = Project::with(&PYTHON);
    let mut client = Client::start(&project);
    client.open("cart.py", FAULTY);
    client.pick("cart.py", 0, "Run this file's tests");
    client.message("pytest needs a yes, or `secondlook trust`");
    assert_has(&client.asked("window/showMessageRequest").to_string(), &["pytest -q"]);

    client.button = Some("Always allow here");
    client.pick("cart.py", 0, "Run this file's tests");
    client.message("pytest: 1 passed, 1 failed, 1 skipped. See tests/test_cart.py.");
    let failure = client.diagnostics_on("tests/test_cart.py", &[8]).remove(0);
    assert_eq!(failure["range"], range(8, 4, 8, 29));
    assert_has(failure["message"].as_str().unwrap(), &["test_two failed: assert 2 == 3"]);
    assert!(
        client.sent("$/progress").iter().any(|it| it["value"]["message"] == "run_tests cart.py")
    );

    client.button = None;
    client.type_in("cart.py", &range(0, 0, 2, 0), SOUND);
    client.pick("cart.py", 0, "Run this file's tests");
    client.message("2 passed, 0 failed");
    client.diagnostics_on("tests/test_cart.py", &[]);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn ruff_analyzes_and_formats_the_unsaved_text() {
    let project = Project::with(&[("a.py", "x = 1\n"), ("ruff.toml", "")]);
    project.run(&["trust"]);
    let mut client = Client::start_rich(&project);
    client.open("a.py", "x = 1\nprint( y )\n");
    client.pick("a.py", 0, "Analyze this file");
    client.message("ruff: 1 finding.");
    assert_has(
        client.diagnostics_on("a.py", &[1])[0]["message"].as_str().unwrap(),
        &["Undefined name `y`"],
    );

    client.pick("a.py", 0, "Format this file");
    assert_eq!(client.told("changed"), "secondlook: changed a.py.");
    assert_eq!(
        (client.text("a.py"), project.read("a.py").as_str()),
        ("x = 1\nprint(y)\n", "x = 1\n")
    );
}

#[test]
fn pytest_failures_go_when_any_fix_makes_them_pass() {
    let model = ModelServer::chat(|seen| match seen.turn {
        _ if is_finder(seen) => spot(seen),
        0 => Answer::calls(vec![edit("cart.py", "prices[1:]", "prices")]),
        _ => Answer::text("Done."),
    });
    let mut project = Project::with(&PYTHON);
    project.write("cart.py", SOUND);
    project.commit("Count every price");
    model.configure(&mut project);
    let mut client = Client::start(&project);
    client.button = Some("Always allow here");
    client.open("cart.py", FAULTY);
    client.pick("cart.py", 0, "Run this file's tests");
    client.message("1 failed");
    client.diagnostics_on("tests/test_cart.py", &[8]);

    fix_line(&mut client, "cart.py", 1);
    client.message("changed cart.py");
    client.diagnostics_on("tests/test_cart.py", &[]);
    client.type_in("cart.py", &range(0, 0, 2, 0), FAULTY);
    client.diagnostics_on("tests/test_cart.py", &[8]);

    client.review();
    client.pick("cart.py", 1, "Apply suggested fix");
    client.message("changed cart.py");
    client.diagnostics_on("tests/test_cart.py", &[]);
}

#[test]
fn pytest_tests_a_fix_in_a_folder_with_no_git() {
    let model = in_rounds(vec![vec![edit("cart.py", "prices[1:]", "prices")]]);
    let mut project = Project::without_git();
    for (path, content) in PYTHON {
        project.write(path, content);
    }
    project.write("cart.py", FAULTY);
    model.configure(&mut project);
    let mut client = Client::start(&project);
    client.button = Some("Always allow here");
    client.open("cart.py", FAULTY);
    fix_line(&mut client, "cart.py", 1);
    assert_has(&client.told("cart.py"), &["changed cart.py", "passed"]);
    assert_eq!(client.text("cart.py"), SOUND);
}
