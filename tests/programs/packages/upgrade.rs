//! `secondlook upgrade PACKAGE`.

use serde_json::{Value, json};
use support::model::ModelServer;
use support::project::Project;
use support::scripts::*;

use super::registry::GUIDE;
use super::{Registry, fields, for_managers, name, project, upgrade};

/// A file that uses `greeter` and is tested, one that is not, and the test.
fn code(manager: &str) -> [(&'static str, &'static str); 3] {
    match manager {
        "npm" | "pnpm" => [
            ("src/used.js", "exports.word = require('greeter').hello();\n"),
            ("src/unused.js", "require('greeter').hello();\n"),
            (
                "used.test.js",
                "test('word', () => expect(require('./src/used').word).toBe('hi'));\n",
            ),
        ],
        "composer" => [
            ("src/used.php", "<?php $word = Greeter\\Api::hello();\n"),
            ("src/unused.php", "<?php Greeter\\Api::hello();\n"),
            (
                "test.php",
                "<?php require 'vendor/autoload.php'; require 'src/used.php'; exit((int) ($word != 'hi'));\n",
            ),
        ],
        "cargo" => [
            ("src/lib.rs", "pub fn word() -> &'static str { greeter::hello() }\n"),
            ("src/unused.rs", "pub use greeter::hello;\n"),
            ("tests/word.rs", "#[test]\nfn word() { assert_eq!(app::word(), \"hi\") }\n"),
        ],
        _ => [
            ("src/used.py", "import greeter\nword = greeter.hello()\n"),
            ("src/unused.py", "from greeter import hello\n"),
            ("test.py", "from used import word\nassert word == 'hi'\n"),
        ],
    }
}

fn application(
    registry: &Registry,
    server: &ModelServer,
    manager: &str,
    packages: &[&str],
) -> Project {
    let mut project = project(registry, manager, packages);
    for (path, text) in code(manager) {
        project.write(path, text);
    }
    project.commit("Greet");
    let command = match manager {
        "composer" => "['php', 'test.php']",
        "uv" | "pip" => "['.venv/bin/python', 'test.py']",
        _ => "[]",
    };
    let settings = std::fs::read_to_string(project.home.join(".config/secondlook/config.toml"));
    project.user_settings(&format!("{}[tests]\ncommand = {command}\n", settings.unwrap()));
    server.configure(&mut project);
    project
}

fn statuses(package: &Value) -> Value {
    json!(["before", "after"].map(|when| &package["tests"][when][0]["status"]))
}

fn a_major_upgrade_is_planned_mended_tested_and_committed(manager: &str) {
    let (registry, greeter, [used, unused, _]) =
        (Registry::start(), name(manager, "greeter"), code(manager));
    let server = calling(vec![
        ("read_package_docs", json!({"package": greeter, "file": "UPGRADE.md"})),
        edit(used.0, "hello", "greet"),
    ]);
    let project = application(&registry, &server, manager, &["greeter"]);

    let report = upgrade(&project, &[&greeter, "--yes"]).json(0);
    let package = &report["packages"][0];
    assert_eq!(
        fields(package, &["status", "from", "to", "text", "untested_files"]),
        json!(["upgraded", "1.0.0", "2.0.0", "Done.", [unused.0]]),
        "{package}"
    );
    assert_eq!(statuses(package), json!(["passed", "passed"]));
    assert_has(
        &report["text"].to_string(),
        &[&format!("not edited, and reached by no test: {}", unused.0)],
    );
    assert_has(&server.requests()[0].prompt, &["from 1.0.0 to 2", used.0, unused.0]);
    assert_has(&results(&server)[0], &[GUIDE]);

    let branch = package["branch"].as_str().unwrap();
    let committed = project.git(&["diff", "--name-only", "main", branch]);
    assert_eq!(committed.lines().collect::<Value>(), package["files_changed"]);
    assert_eq!(committed.lines().count(), if manager == "pip" { 2 } else { 3 }, "{committed}");
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

for_managers!(a_major_upgrade_is_planned_mended_tested_and_committed:
    npm_upgrade pnpm_upgrade composer_upgrade cargo_upgrade uv_upgrade pip_upgrade);

#[test]
fn cargo_tests_that_newly_fail_or_vanish_fail_the_upgrade_whatever_the_agent_says() {
    let (registry, [used, _, test]) = (Registry::start(), code("cargo"));
    for (edits, cause) in [
        (vec![edit(used.0, "greeter::hello()", "\"bye\"")], "newly failing: word"),
        (
            vec![edit(used.0, "hello", "greet"), edit(test.0, "#[test]", "#[test] #[ignore]")],
            "no longer run: word",
        ),
    ] {
        let server = calling(edits);
        let project = application(&registry, &server, "cargo", &["greeter"]);
        let run = upgrade(&project, &["greeter", "--yes"]);
        assert_has(&run.error(), &[cause]);
        let package = &run.json(2)["packages"][0];
        assert_eq!(fields(package, &["status", "commit"]), json!(["failed", null]));
        assert_eq!(package["tests"]["regressions"], json!(["word"]));
        assert_has(&server.requests().pop().unwrap().text, &["The upgrade is not finished", cause]);
    }
}

#[test]
fn uv_leaves_a_conflict_to_the_agent_who_has_no_shell() {
    let registry = Registry::start();
    let server = calling(vec![
        edit("pyproject.toml", ", \"addon>=1.0.0,<2\"", ""),
        (super::TOOL, json!({"action": "install"})),
    ]);
    let mut project = project(&registry, "uv", &["greeter", "addon"]);
    server.configure(&mut project);
    let run = project.run(&["upgrade", "greeter@2", "--yes"]);
    assert_eq!(run.code, 0, "{run:?}");
    assert_has(
        &run.stdout,
        &["Upgraded greeter from 1.0.0 to 2.0.0, untested.", "there is no test file"],
    );
    assert_has(&server.requests()[0].prompt, &["could not be installed", "addon"]);
    assert_has(&results(&server)[1], &["greeter==2.0.0", "Changed uv.lock."]);
    assert_lacks(&server.requests()[0].tools.join(" "), &["commit_and_push", "exec_command"]);
}

#[test]
fn cargo_packages_each_have_their_own_worktree_and_limits() {
    let (registry, server) = (Registry::start(), calling(vec![edit("README.md", "Sample", "App")]));
    let project = application(&registry, &server, "cargo", &["greeter", "addon"]);
    let report =
        upgrade(&project, &["addon", "greeter", "absent", "--yes", "--max-steps=1"]).json(4);
    let packages = report["packages"].as_array().unwrap().iter();
    let rows = packages.map(|it| {
        json!([it["status"], it["outcome"], it["worktree"].is_string(), it["usage"]["requests"]])
    });
    assert_eq!(
        rows.collect::<Value>(),
        json!([
            ["up_to_date", "completed", false, 0],
            ["failed", "max_steps_reached", true, 1],
            ["failed", "error", false, 0]
        ])
    );
    assert_eq!(project.git(&["branch", "--list", "secondlook/*"]).lines().count(), 1);

    assert_eq!(upgrade(&project, &["greeter"]).json(5)["outcome"], "interaction_denied");
    assert_has(&upgrade(&project, &["../greeter"]).error(), &["is not a package"]);
    assert_has(&upgrade(&project, &["greeter@0.5", "--yes"]).error(), &["newer than 0.5"]);
    assert_has(&upgrade(&project, &[]).error(), &["PACKAGE"]);
}
