//! The project's own analyzers, with the real tools.

mod biome;
mod clippy;
mod custom;
mod eslint;
mod failures;
mod gate;
mod go;
mod moved_settings;
mod phpcs;
mod python;
mod ruff;
mod scopes;
mod trust;
mod tsc;

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use support::analyzers::of_analyzers;
use support::project::{Project, Run};

pub const RUFF: (&str, &str) = ("ruff.toml", "lint.select = ['F']\n");
pub const CLEAN: &str = "print(1)\n";
pub const UNUSED_IMPORT: &str = "import os\nprint(1)\n";

/// `path:line:column-line:column rule` of each analyzer's finding.
fn spots(report: &Value) -> Vec<String> {
    let spot = |it: &Value| {
        let [path, title] = ["path", "title"].map(|key| it[key].as_str().unwrap());
        let [line, column, end_line, end_column] =
            ["line", "column", "end_line", "end_column"].map(|key| &it[key]);
        format!(
            "{path}:{line}:{column}-{end_line}:{end_column} {}",
            title.split(": ").next().unwrap()
        )
    };
    of_analyzers(report).map(spot).collect()
}

/// `path:line:column severity rule` of each analyzer's finding.
fn graded(report: &Value) -> Vec<String> {
    let row = |it: &Value| {
        let [path, severity, title] =
            ["path", "severity", "title"].map(|key| it[key].as_str().unwrap());
        format!(
            "{path}:{}:{} {severity} {}",
            it["line"],
            it["column"],
            title.split(": ").next().unwrap()
        )
    };
    of_analyzers(report).map(row).collect()
}

/// A gate that a warning fails.
fn gate(project: &Project) -> Run {
    project.review(&["--yes", "--no-model", "--fail-on=warning"])
}

/// A review in which every analyzer may run, and finishes.
#[track_caller]
fn analyze(project: &Project, arguments: &[&str]) -> Value {
    let run = project.review(&[&["--yes"], arguments].concat());
    assert!(!run.stderr.contains("did not finish"), "{}", run.stderr);
    run.json(0)
}

#[track_caller]
fn apply_fixes(project: &Project, report: &Value) {
    let with_fix = of_analyzers(report).filter(|it| !it["fix"].is_null());
    let ids = with_fix.map(|it| it["id"].as_str().unwrap());
    let run = project.run(&["fix"].into_iter().chain(ids).collect::<Vec<_>>());
    assert_eq!(run.code, 0, "{run:?}");
}

/// Settings that name an analyzer of Python files.
fn custom(name: &str, format: &str, command: &[&str]) -> String {
    let command = json!(command);
    format!(
        "[[analyzers.custom]]\nname = '{name}'\nformat = '{format}'\nfiles = ['*.py']\ncommand = {command}\n"
    )
}

/// From an analyzer's folder, the only place outside the copy that it can write to.
pub const SCRATCH: &str = "../../scratch";

/// A file that an analyzer left in [`SCRATCH`].
pub fn left_in_scratch(project: &Project, name: &str) -> Option<std::path::PathBuf> {
    let checkouts = project.home.join(".cache/secondlook/checkouts").read_dir().ok()?;
    checkouts.map(|it| it.unwrap().path().join("scratch").join(name)).find(|file| file.exists())
}

fn write_script(project: &Project, path: &str, body: &str) {
    project.write(path, format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(project.root.join(path), std::fs::Permissions::from_mode(0o755))
        .unwrap();
}
