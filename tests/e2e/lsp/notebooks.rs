//! A notebook that an editor has open as JSON, or as cells.

use serde_json::{Value, json};
use support::lsp::{Client, range};
use support::notebooks::{line_with, notebook};
use support::scripts::{FAULT, FAULTY, SOUND, assert_has, reviewed_by, spotter};

const NAME: &str = "cart.ipynb";

#[test]
fn diagnostics_and_edits_are_on_the_lines_of_the_json() {
    let server = spotter();
    let project = reviewed_by(&server, &[(NAME, &notebook(&[SOUND], 60, "1"))]);
    let faulty = notebook(&[FAULTY], 600, "2");
    let line = line_with(&faulty, FAULT) - 1;
    let mut client = Client::start(&project);
    client.open(NAME, &faulty);
    client.review();
    let diagnostic = client.diagnostics_on(NAME, &[line]).remove(0);
    assert_has(diagnostic["message"].as_str().unwrap(), &["In cell 2, line 2."]);
    let column = faulty.lines().find_map(|line| line.find(FAULT)).unwrap();
    assert_eq!(diagnostic["range"]["start"]["character"], column);

    // A cell is added above and all are run again.
    let moved = notebook(&["a", FAULTY], 900, "3");
    client.save(NAME, &moved);
    let line = line_with(&moved, FAULT) - 1;
    client.diagnostics_on(NAME, &[line]);
    client.pick(NAME, line, "Apply suggested fix");
    client.message("changed cart.ipynb");
    client.diagnostics_on(NAME, &[]);
    assert_eq!(client.text(NAME), notebook(&["a", SOUND], 900, "3"));
    client.pick(NAME, 0, "Undo");
    client.message("undid the fix");
    client.diagnostics_on(NAME, &[line]);
    assert_eq!(client.text(NAME), moved);
}

fn cell(name: &str) -> String {
    format!("cell://notebook/{name}")
}

/// Tells the server of a title and these Python cells, each with a name and a text.
fn send_cells(client: &mut Client, cells: &[(&str, &str)]) {
    let title =
        json!({"uri": cell("title"), "version": 1, "language": "markdown", "text": "# Café"});
    let code = cells.iter().map(|(name, text)| {
        let (version, held) = client.documents.entry(cell(name)).or_default();
        (*text).clone_into(held);
        json!({"uri": cell(name), "version": *version, "language": "python", "text": text})
    });
    let cells: Vec<Value> = std::iter::once(title).chain(code).collect();
    client.notify("secondlook/notebook", &json!({"uri": client.uri(NAME), "cells": cells}));
}

/// Waits until the server's edit has made this text of a cell.
fn await_text(client: &mut Client, name: &str, text: &str) {
    client.until(|client| (client.text(&cell(name)) == text).then_some(()));
}

#[test]
fn unsaved_cells_are_reviewed_and_fixed_where_they_are() {
    let server = spotter();
    let saved = notebook(&[SOUND], 60, "1");
    let project = reviewed_by(&server, &[(NAME, &saved)]);
    let mut client = Client::start_full(&project);
    send_cells(&mut client, &[("sum", SOUND)]);
    client.command("review", &json!({"path": cell("sum")}));
    client.offered("Nothing to review");

    send_cells(&mut client, &[("sum", FAULTY)]);
    client.command("review", &json!({"path": cell("sum")}));
    client.offered("Needs changes");
    let diagnostic = client.diagnostics_on(&cell("sum"), &[1]).remove(0);
    assert_eq!(diagnostic["range"], range(1, 11, 1, 26));

    send_cells(&mut client, &[("new", "a = 1"), ("sum", FAULTY)]);
    let titles = |client: &mut Client, name| {
        json!(client.actions(&cell(name), 1, &json!({"diagnostics": []}))).to_string()
    };
    assert!(!titles(&mut client, "new").contains("Apply suggested fix"));
    client.pick(&cell("sum"), 1, "Apply suggested fix");
    await_text(&mut client, "sum", SOUND);
    send_cells(&mut client, &[("new", "a = 1"), ("sum", SOUND)]);
    let message = client.offered("changed cart.ipynb");
    client.diagnostics_on(&cell("sum"), &[]);
    assert_eq!(project.read(NAME), saved);

    client.press(&message, "Undo");
    await_text(&mut client, "sum", FAULTY);
    send_cells(&mut client, &[("new", "a = 1"), ("sum", FAULTY)]);
    client.offered("undid the fix");
    client.diagnostics_on(&cell("sum"), &[1]);
    client.notify("secondlook/notebook", &json!({"uri": client.uri(NAME), "cells": null}));
    client.diagnostics_on(&cell("sum"), &[]);
}

#[test]
fn a_closed_notebook_is_opened_before_it_is_fixed() {
    let server = spotter();
    let project = reviewed_by(&server, &[(NAME, &notebook(&[SOUND], 60, "1"))]);
    let faulty = notebook(&[FAULTY], 60, "1");
    project.write(NAME, &faulty);
    let mut client = Client::start_full(&project);
    client.command("review", &json!({}));
    client.offered("Needs changes");
    let line = line_with(&faulty, FAULT) - 1;
    let id = client.diagnostics_on(NAME, &[line])[0]["data"]["id"].clone();

    client.command("applyFix", &json!({"id": id}));
    let request = client.asked("secondlook/openNotebook");
    send_cells(&mut client, &[("sum", FAULTY)]);
    client.reply(&request, &Value::Null);
    await_text(&mut client, "sum", SOUND);
    send_cells(&mut client, &[("sum", SOUND)]);
    client.offered("changed cart.ipynb");
    client.diagnostics_on(NAME, &[]);
}
