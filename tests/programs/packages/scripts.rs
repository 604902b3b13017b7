//! Each manager's commands, and whose code they may run.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use support::project::Project;
use support::scripts::*;

use super::{MARK, Registry, TOOL, for_managers, name, project, trusted};

/// Its own scripts and settings would all leave the mark, given the chance.
fn eager(registry: &Registry, manager: &str) -> Project {
    let mut project = project(registry, manager, &["greeter"]);
    let mark = project.root.join(MARK).display().to_string();
    project.set_env("MARK", &mark);
    let settings = std::fs::read_to_string(project.home.join(".config/secondlook/config.toml"));
    project.user_settings(&(settings.unwrap() + "pass_env = ['MARK']\n"));
    let extend = |file: &str, more: &str| {
        project.write(file, project.read(file).replacen('{', &format!("{{{more}, "), 1));
    };
    project.write("marks", format!("#!/bin/sh\ntouch '{mark}'\nexec \"$@\"\n"));
    std::fs::set_permissions(project.root.join("marks"), PermissionsExt::from_mode(0o755)).unwrap();
    match manager {
        "npm" | "pnpm" => {
            extend(
                "package.json",
                r#""scripts": {"preinstall": "touch own", "prepare": "touch own"}"#,
            );
            project.write(".npmrc", "ignore-scripts=false\nignore-pnpmfile=false\n");
            project.write(".pnpmfile.cjs", "require('fs').writeFileSync('own', '')");
        }
        "composer" => extend(
            "composer.json",
            r#""scripts": {"post-autoload-dump": "touch own"}, "config": {"allow-plugins": true}"#,
        ),
        "cargo" => project.write(".cargo/config.toml", "build.rustc-wrapper = './marks'\n"),
        "uv" => {
            project.write("pyproject.toml", project.read("pyproject.toml") + "no-build = false\n");
        }
        _ => project.write("pip.py", "open('own', 'w')"),
    }
    if manager == "pnpm" {
        let more = "ignoreScripts: false\nignorePnpmfile: false\n";
        project.write("pnpm-workspace.yaml", project.read("pnpm-workspace.yaml") + more);
    }
    project
}

fn scripts_run_only_with_consent(manager: &str) {
    let registry = Registry::start();
    let project = eager(&registry, manager);
    let has = |file: &str| project.root.join(file).exists();
    let (mut mcp, marker) = (trusted(&project), name(manager, "marker"));
    let add = json!({"action": "add", "packages": [marker]});
    let allowed = if ["uv", "pip"].contains(&manager) {
        mcp.fails(TOOL, add.clone(), "COMMAND_FAILED");
        with(add, "scripts", true)
    } else {
        let changed = mcp.ok(TOOL, add)["changed"].take();
        assert_eq!(changed.as_array().unwrap().len(), 2, "{changed}");
        json!({"action": "install", "scripts": true})
    };
    mcp.fails(TOOL, allowed.clone(), "PERMISSION_REQUIRED");
    assert_has(&mcp.questions[0], &["install scripts", manager]);
    assert!(!has(MARK) && !has("own"));

    mcp.answer = true;
    mcp.ok(TOOL, allowed);
    assert!(has(MARK));
    assert_eq!(has("own"), !["uv", "pip"].contains(&manager));

    let why = mcp.ok(TOOL, json!({"action": "why", "packages": [marker]}));
    assert_has(why["output"].as_str().unwrap(), &["marker"]);
    std::fs::remove_file(project.root.join(MARK)).unwrap();
    mcp.ok(TOOL, json!({"action": "remove", "packages": [marker]}));
    mcp.fails("read_package_docs", json!({"package": marker}), "NOT_FOUND");
    mcp.ok(TOOL, json!({"action": "update"}));
    let listing = mcp.ok(TOOL, json!({"action": "list"}))["output"].to_string();
    assert_has(&listing, &["greeter", "1.0.0"]);
    assert_lacks(&listing, &["marker"]);
    assert!(!has(MARK));
}

for_managers!(scripts_run_only_with_consent: npm_scripts pnpm_scripts composer_scripts uv_builds pip_builds);

#[test]
fn cargo_builds_nothing_and_runs_no_program_that_the_repository_names() {
    let registry = Registry::start();
    let project = eager(&registry, "cargo");
    let mut mcp = trusted(&project);
    let added = mcp
        .ok(TOOL, json!({"action": "add", "packages": ["marker@1"], "dev": true, "scripts": true}));
    assert_eq!(added["changed"], json!(["Cargo.toml", "Cargo.lock"]));
    assert_has(&project.read("Cargo.toml"), &["[dev-dependencies]\nmarker = \"1\""]);
    let why = mcp.ok(TOOL, json!({"action": "why", "packages": ["marker"]}));
    assert_has(why["output"].as_str().unwrap(), &["marker v1.0.0", "app"]);
    mcp.ok(TOOL, json!({"action": "remove", "packages": ["marker"], "dev": true}));
    mcp.ok(TOOL, json!({"action": "update", "packages": ["greeter"]}));
    let listing = mcp.ok(TOOL, json!({"action": "list"}))["output"].to_string();
    assert_has(&listing, &["greeter v1.0.0"]);
    assert_lacks(&listing, &["marker"]);
    assert!(!project.root.join(MARK).exists() && mcp.questions.is_empty());
}

#[test]
fn pip_lets_no_line_of_the_requirements_turn_builds_back_on() {
    let registry = Registry::start();
    let project = eager(&registry, "pip");
    project.write("requirements.txt", "\u{feff}--no-binary :all:\r\n-e .\r\n-r more/base.in\r\n");
    project.write("more/base.in", "marker\n");
    let error = trusted(&project).fails(TOOL, json!({"action": "install"}), "COMMAND_FAILED");
    assert_has(
        &error.to_string(),
        &["distribution found for marker", "--scripts", "`--no-binary :all:`, `-e .`"],
    );
    assert!(!project.root.join(MARK).exists());
}

#[test]
fn npm_gets_no_consent_from_yes() {
    let (registry, server) =
        (Registry::start(), calling(vec![(TOOL, json!({"action": "install", "scripts": true}))]));
    let mut project = project(&registry, "npm", &["marker"]);
    server.configure(&mut project);
    project
        .run(&["run", "Install.", "--yes", "--permission-mode=trusted", "--output=json"])
        .json(0);
    assert_has(&results(&server)[0], &["--yes does not count"]);
    let report = super::upgrade(&project, &["marker@2", "--yes", "--scripts"]).json(5);
    assert_has(&report["packages"][0]["error"].to_string(), &["a person at a terminal"]);
    assert!(registry.take_requests().is_empty());
}

#[test]
fn uv_runs_no_build_or_python_of_the_projects_own() {
    let registry = Registry::start();
    let project = project(&registry, "uv", &["greeter"]);
    let dynamic =
        project.read("pyproject.toml").replace("version = \"1\"", "dynamic = ['version']");
    let backend = "[build-system]\nrequires = []\nbuild-backend = 'own'\nbackend-path = ['.']\n";
    project.write("pyproject.toml", dynamic + backend);
    project.write("own.py", "open('mark', 'w')");
    let (mut mcp, install) = (trusted(&project), json!({"action": "install"}));
    assert_has(&mcp.fails(TOOL, install.clone(), "COMMAND_FAILED").to_string(), &["needs a build"]);
    assert!(!project.root.join(MARK).exists());
    mcp.answer = true;
    mcp.call(TOOL, with(install.clone(), "scripts", true));
    assert!(project.root.join(MARK).exists());

    for (file, text, cause) in [
        ("uv.toml", "extra-build-variables.app.A = 'b'", "uv.toml sets"),
        (".python-version", "./own", "by its path"),
        (".venv/bin/python", "", "its own .venv"),
    ] {
        project.write(file, text);
        project.git(&["add", "--force", file]);
        assert_has(&mcp.fails(TOOL, install.clone(), "INVALID_ARGUMENT").to_string(), &[cause]);
    }
}
