//! Tool calls as code actions. None needs a model.

use serde_json::json;
use support::lsp::Client;
use support::project::Project;
use support::scripts::*;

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
