//! Editors use the same history as the terminal.

use serde_json::json;
use support::lsp::Client;
use support::model::ModelServer;
use support::scripts::{FAULTY, SOUND, assert_has, faulty_cart, spotter};

use super::*;

/// An editor in which `cart.py` has been fixed, and not yet saved.
fn fixed_in_an_editor() -> (Client, Project, ModelServer) {
    let server = spotter();
    let project = faulty_cart(&server);
    let mut client = Client::start(&project);
    client.open("cart.py", FAULTY);
    client.review();
    client.diagnostics_on("cart.py", &[1]);
    client.pick("cart.py", 1, "Apply suggested fix");
    client.message("changed cart.py");
    (client, project, server)
}

#[test]
fn a_fix_can_be_undone_after_a_reload() {
    let (mut client, project, _server) = fixed_in_an_editor();
    client.save("cart.py", SOUND);
    drop(client);
    let mut client = Client::start(&project);
    client.open("cart.py", &format!("import os\n{SOUND}"));
    client.pick("cart.py", 0, "Undo");
    client.message("undid the fix in cart.py");
    assert_eq!(client.text("cart.py"), format!("import os\n{FAULTY}"));
    client.diagnostics_on("cart.py", &[2]);
    assert!(listed(&project).is_empty());
}

#[test]
fn the_terminal_undoes_an_editors_fix_once_it_is_saved() {
    let (mut client, project, _server) = fixed_in_an_editor();
    assert_has(&try_undo(&project, &[]).error(), &["nothing to undo"]);
    client.save("cart.py", SOUND);
    assert_eq!(undo(&project, &[])["undone"]["origin"], "editor");
    assert_eq!(project.read("cart.py"), FAULTY);
}

#[test]
fn an_editor_undoes_text_in_its_buffers_and_anything_else_on_disk() {
    let project = edited_project();
    project.write("image.bin", b"\0\x01");
    let mut mcp = unrestricted(&project);
    shell(&mut mcp, "rm image.bin");
    shell(&mut mcp, "git restore .");
    let mut client = Client::start(&project);
    client.open("a.py", COMMITTED);
    client.pick("a.py", 0, "Undo");
    client.message("undid the MCP change in a.py");
    assert_eq!(client.text("a.py"), EDITED);
    client.command("undoFix", &json!({}));
    client.message("undid the MCP change in image.bin");
    assert_eq!(project.read("image.bin"), "\0\x01");
}
