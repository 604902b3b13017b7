//! A review's analyzers are held like any other command.

use serde_json::json;
use support::analyzers::titles;
use support::mcp::Mcp;
use support::sandbox::{in_each_sandbox, linted_by};
use support::scripts::*;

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
