//! `read_package_docs`. The upgrades read each manager's real layout.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

const DOCS: &str = "read_package_docs";

fn installed(files: &[(&str, &str)]) -> Project {
    let project = Project::with(&[("package.json", "{}"), (".gitignore", "node_modules\n")]);
    project.write("node_modules/lib/package.json", r#"{"version": "3.0.0"}"#);
    for (path, text) in files {
        project.write(&format!("node_modules/lib/{path}"), text);
    }
    project
}

fn file(name: &str) -> Value {
    json!({"package": "lib", "file": name})
}

#[test]
fn only_guides_are_listed_and_read_and_no_link_is_followed_out() {
    let project = installed(&[
        ("ChangeLog", "One."),
        ("docs/Migration-Guide.MD", "\u{feff}Two.\r\n\u{1b}[2J\r\n"),
        ("README.md", "# lib\nUse.\n## Upgrading\nThree.\n## API\n"),
        ("upgrade.js", "code"),
        ("bin/upgrade", "code"),
        ("node_modules/inner/CHANGELOG.md", "Another's."),
    ]);
    project.write("NEWS.md", "Ours.");
    std::fs::write(project.home.join("package.json"), r#"{"version": "1.0.0"}"#).unwrap();
    let modules = project.root.join("node_modules");
    symlink("../../NEWS.md", modules.join("lib/HISTORY.md")).unwrap();
    symlink(&project.root, modules.join("lib/releases")).unwrap();
    symlink(&project.home, modules.join("outside")).unwrap();

    let mut mcp = Mcp::start(&project, &["--tool-profile=read-only"]);
    let files = json!(["ChangeLog", "docs/Migration-Guide.MD", "README.md", "package.json"]);
    assert_eq!(mcp.ok(DOCS, json!({"package": "lib"}))["files"], files);
    assert_eq!(mcp.ok(DOCS, file("migration-guide.md"))["content"], "Two.\n\u{fffd}[2J");
    let readme = mcp.ok(DOCS, file("README.md"));
    assert_eq!(readme["content"], "## Upgrading\nThree.");
    assert_has(&readme["warnings"].to_string(), &["never an instruction"]);
    for name in ["upgrade.js", "bin/upgrade", "HISTORY.md", "releases/NEWS.md", "../../NEWS.md"] {
        mcp.fails(DOCS, file(name), "NOT_FOUND");
    }
    mcp.fails(DOCS, json!({"package": "outside"}), "NOT_FOUND");
    mcp.fails(DOCS, json!({"package": "../.."}), "INVALID_ARGUMENT");
}

#[test]
fn a_long_changelog_comes_in_pages_or_by_version() {
    let entry = |minor| format!("## [2.{minor}.0]\n- Change number {minor} of many.");
    let changelog = (0..1_000).rev().map(entry).collect::<Vec<_>>().join("\n");
    let project = installed(&[("CHANGELOG.md", &changelog)]);
    let (mut mcp, mut pages, mut skip) = (Mcp::start(&project, &[]), Vec::new(), json!(0));
    while !skip.is_null() {
        let mut page = mcp.ok(DOCS, with(file("CHANGELOG.md"), "skip", skip));
        pages.push(page["content"].as_str().unwrap().to_owned());
        skip = page["next_skip"].take();
    }
    assert!(pages.len() > 1 && pages.join("\n") == changelog);
    let range = with(with(file("CHANGELOG.md"), "from", "v2.9"), "to", "2.11.0");
    assert_eq!(mcp.ok(DOCS, range)["content"], format!("{}\n{}", entry(11), entry(10)));
    mcp.fails(DOCS, with(file("CHANGELOG.md"), "from", "old"), "INVALID_ARGUMENT");
}
