//! Tool calls as code actions. None needs a model.

use serde_json::json;

use super::client::{Client, range};
use crate::runners::PYTHON;
use crate::support::project::Project;
use crate::support::scripts::*;

#[test]
fn pytest_failures_are_diagnostics_until_the_unsaved_text_passes() {
    let project = Project::with(&PYTHON);
    let mut client = Client::start(&project);
    client.open("cart.py", FAULTY);
    client.pick("cart.py", 0, "Run this file's tests");
    client.message("`secondlook trust` in a terminal allows it");

    client.button = Some("Always allow here");
    client.pick("cart.py", 0, "Run this file's tests");
    client.message("pytest: 1 passed, 1 failed, 1 skipped. See tests/test_cart.py.");
    let failure = client.diagnostics_on("tests/test_cart.py", &[8]).remove(0);
    assert_eq!(failure["range"], range(8, 4, 8, 29));
    assert_has(failure["message"].as_str().unwrap(), &["test_two failed\nassert 2 == 3"]);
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
fn any_tool_can_be_called_and_passes_the_gate() {
    let project = Project::with(&[("a.txt", "one\ntwo\n"), (".env", "HIDDEN\n")]);
    let mut client = Client::start_rich(&project);
    let call = |client: &mut Client, name: &str, arguments| {
        client.command("tool", &json!({"name": name, "arguments": arguments}))
    };
    call(&mut client, "read_file", json!({"path": "a.txt"}));
    let document = client.asked("window/showDocument")["params"]["uri"].take();
    assert_has(
        &std::fs::read_to_string(&document.as_str().unwrap()["file://".len()..]).unwrap(),
        &["one\n", "two\n"],
    );
    call(&mut client, "read_file", json!({"path": ".env"}));
    client.message(".env is a protected path");
    call(&mut client, "shred", json!([]));
    client.message("there is no tool `shred`");

    call(&mut client, "edit_file", json!({"path": "a.txt", "old": "two", "new": "2"}));
    client.decide(true);
    client.message("changed a.txt");
    assert_eq!((client.text("a.txt"), project.read("a.txt").as_str()), ("one\n2\n", "one\ntwo\n"));
}
