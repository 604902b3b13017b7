//! A notebook that an editor has open as JSON.

use support::lsp::Client;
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
