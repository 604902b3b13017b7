//! A review's analyzers are held like any other command.

use std::net::TcpListener;

use serde_json::json;

use super::{in_each_sandbox, write_program};
use crate::analyzers::titles;
use crate::mcp::client::Mcp;
use crate::support::project::Project;
use crate::support::scripts::*;

const SETTINGS: &str = "[[analyzers.custom]]\nname = 'lint'\nformat = 'checkstyle'\nfiles = ['*.py']\ncommand = ['./lint']\n";

/// A project whose analyzer runs these lines, and reports what they print.
pub fn linted_by(lines: &str) -> Project {
    let project =
        Project::with(&[(".secondlook/config.toml", SETTINGS), (".gitignore", "data/\n.env\n")]);
    let report = r#"<checkstyle><file name="app.py"><error line="1" severity="warning" message="said %s"/></file></checkstyle>"#;
    write_program(
        &project,
        "lint",
        &format!(
            "test -e app.py || exec echo '<checkstyle/>'\nsaid=$({lines})\nprintf '{report}' \"$said\""
        ),
    );
    project.commit("Add a linter");
    project.write("app.py", "print(1)\n");
    project
}

#[test]
fn a_trusted_analyzer_changes_and_reaches_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let outside = tempfile::tempdir().unwrap();
    let lines = format!(
        r#"touch {}/made; true >data/rows; cat data/rows .env data/../.env
        python3 -c 'import socket; socket.create_connection(("127.0.0.1", {port}))'"#,
        outside.path().display()
    );
    let review = |settings: &str| {
        let project = linted_by(&lines);
        project.user_settings(settings);
        project.write("data/rows", "rows");
        project.write(".env", "private");
        project.run(&["trust"]);
        let report = project.review(&["--no-model"]).json(0);
        assert_eq!(project.read("data/rows"), "rows");
        (titles(&report).concat(), outside.path().join("made").exists(), listener.accept().is_ok())
    };
    in_each_sandbox(|_| assert_eq!(review(""), ("said rows".to_owned(), false, false)));
    assert_eq!(review("exec.sandbox = 'off'"), ("said".to_owned(), true, true));
}

#[test]
fn with_commands_off_or_only_reading_tools_no_analyzer_starts() {
    let project = linted_by("echo old");
    let reviewed = |flags: &[&str]| {
        let mut mcp = Mcp::start(&project, &[&["--trust-repo"], flags].concat());
        mcp.ok("review_changes", json!({"no_model": true}))
    };
    let (tool, arguments) = edit("lint", "echo old", "echo new");
    Mcp::start(&project, &["--trust-repo", "--shell", "off"]).ok(tool, arguments);
    assert_eq!(titles(&reviewed(&[])), ["said new"]);
    for flags in [
        &["--shell=off"][..],
        &["--tool-profile=read-only"],
        &["--tool-profile=read-only", "--shell=yolo"],
    ] {
        let report = reviewed(flags);
        assert_eq!(titles(&report), [""; 0]);
        assert_has(&report.to_string(), &["Did not run lint, since commands are turned off"]);
    }
}

#[test]
fn only_a_neighbour_that_a_manifest_names_is_readable_and_not_its_secrets() {
    in_each_sandbox(|_| {
        let project = linted_by("cat ../library/README.md ../library/.env ../other/README.md");
        for neighbour in ["library", "other"] {
            project.git(&["clone", "-q", ".", &format!("../{neighbour}")]);
            project.write(&format!("../{neighbour}/README.md"), neighbour);
        }
        project.write("../library/.env", "private");
        project.write("web/package.json", r#"{"dependencies": {"a": "file:../../library"}}"#);
        let for_agent =
            Mcp::start(&project, &["--trust-repo"]).ok("review_changes", json!({"no_model": true}));
        assert_eq!(titles(&for_agent), ["said"]);
        project.git(&["add", "web"]);
        project.git(&["commit", "-qm", "Use the library"]);
        assert_eq!(
            titles(&project.review(&["--no-model", "--trust-repo"]).json(0)),
            ["said library"]
        );
    });
}
