//! The suites that an edit in one package can break: its own, those around it, and those of the
//! packages that depend on it.

use anyhow::Result;
use serde_json::Value;

use super::choice::with_its_workspace;
use super::runners::{NPM_TEST, TestRunner};
use super::suite::{Suite, SuiteFinder};
use crate::detect::markers;
use base::path::RepoPath;

/// Packages in these folders are no part of the project's own suite, and are seldom installed.
const SIDE_FOLDERS: [&str; 8] =
    ["example", "examples", "fixture", "fixtures", "testdata", "templates", "docs", "benchmarks"];

/// The suites for an edit, the nearest first.
#[derive(Default)]
pub struct AffectedSuites {
    /// The suites.
    pub suites: Vec<Suite>,
    /// Sentences on tests that will not see the edit.
    pub warnings: Vec<String>,
}

/// Finds the suites that an edit to `path` can break. `own` is the suite nearest to it.
pub async fn find(
    finder: &SuiteFinder<'_>,
    own: &Suite,
    path: &RepoPath,
) -> Result<AffectedSuites> {
    let mut found = AffectedSuites::default();
    found.add(own.clone());
    let mut beside = finder.suites_in(&own.folder).await?;
    beside.retain(|suite| own.is_scripted() && suite.is_scripted());
    for suite in beside {
        found.add(suite);
    }
    let Some(manifest) = manifest_name(own.runner) else { return Ok(found) };

    let manifests = finder.files.iter().filter(|file| file.file_name() == manifest);
    let packages: Vec<_> = manifests.filter_map(RepoPath::parent).collect();
    let mut around = std::iter::successors(Some(path.clone()), RepoPath::parent);
    let edited = around.find(|folder| packages.contains(folder));
    let Some(edited) = edited else { return Ok(found) };
    let users = dependants(finder, manifest, &packages, &edited).await?;
    if manifest == "package.json"
        && !users.is_empty()
        && !own.needs_build
        && edited.below(&own.folder).is_none_or(str::is_empty)
        && let Some(entry) = built_entry(finder, &edited).await?
    {
        found.warnings.push(format!("{edited} was not built, so {entry} lacks the edit"));
    }
    for folder in users.into_iter().chain(markers::folders_above(&own.folder)) {
        let Some(suite) = main_suite(finder, own.runner, &folder).await? else { continue };
        let inner = packages.iter().filter(|it| **it != folder && it.below(&folder).is_some());
        let inner: Vec<_> = inner.collect();
        let is_own_test = |file: &RepoPath| inner.iter().all(|it| file.below(it).is_none());
        let is_above = own.folder.below(&folder).is_some();
        if !is_above || suite.files.iter().any(is_own_test) || suite.runner.name == "cargo" {
            found.add(with_its_workspace(finder, suite).await?);
        }
    }
    found.drop_workspace_members(finder).await?;
    Ok(found)
}

impl AffectedSuites {
    fn add(&mut self, suite: Suite) {
        if !self.suites.iter().any(|known| known.is(&suite)) {
            self.suites.push(suite);
        }
    }

    /// Leaves out the crates whose tests a workspace in the list runs.
    async fn drop_workspace_members(&mut self, finder: &SuiteFinder<'_>) -> Result<()> {
        let mut workspaces = Vec::new();
        for Suite { runner, folder, .. } in &self.suites {
            let manifest = finder.text(folder, "Cargo.toml").await?;
            let manifest: Value = toml::from_str(&manifest).unwrap_or_default();
            if runner.name == "cargo" && !manifest["workspace"].is_null() {
                let excluded = manifest["workspace"]["exclude"].as_array().into_iter().flatten();
                let excluded = excluded.filter_map(|path| markers::joined(folder, path.as_str()?));
                workspaces.push((folder.clone(), excluded.collect::<Vec<_>>()));
            }
        }
        self.suites.retain(|Suite { folder, .. }| {
            let is_workspace = workspaces.iter().any(|(workspace, _)| workspace == folder);
            let is_member = workspaces.iter().any(|(workspace, excluded)| {
                folder.below(workspace).is_some()
                    && excluded.iter().all(|it| folder.below(it).is_none())
            });
            is_workspace || !is_member
        });
        Ok(())
    }
}

/// The first suite in `folder` for the language of `like`, if it has any test.
async fn main_suite(
    finder: &SuiteFinder<'_>,
    like: &TestRunner,
    folder: &RepoPath,
) -> Result<Option<Suite>> {
    let mut suites = finder.suites_in(folder).await?;
    suites.retain(|suite| suite.runner.extensions == like.extensions);
    if like.is_for_python() {
        let name = finder.python_runner(folder, folder).await?;
        suites.retain(|suite| suite.runner.name == name);
    }
    // These name no test files, or need not.
    let has_tests = |suite: &Suite| {
        ["cargo", "go", NPM_TEST].contains(&suite.runner.name)
            || !suite.files.is_empty()
            || suite.has_other_tests
    };
    Ok(suites.into_iter().find(has_tests))
}

/// The packages whose manifests name the one in `edited`, or name one that does.
async fn dependants(
    finder: &SuiteFinder<'_>,
    manifest: &str,
    packages: &[RepoPath],
    edited: &RepoPath,
) -> Result<Vec<RepoPath>> {
    let mut others = Vec::new();
    for folder in packages.iter().filter(|folder| *folder != edited) {
        let mut parts = folder.as_str().split('/').map(|part| part.trim_matches('_'));
        if !parts.any(|part| SIDE_FOLDERS.contains(&part)) {
            others.push((folder.clone(), finder.text(folder, manifest).await?));
        }
    }
    let mut names = Vec::from_iter(package_name(manifest, &finder.text(edited, manifest).await?));
    let mut found = Vec::new();
    while let Some(name) = names.pop() {
        for (folder, text) in others.extract_if(.., |(_, text)| mentions(text, &name)) {
            names.extend(package_name(manifest, &text));
            found.push(folder);
        }
    }
    Ok(found)
}

fn manifest_name(runner: &TestRunner) -> Option<&'static str> {
    match runner.extensions {
        "rs" => Some("Cargo.toml"),
        "go" => Some("go.mod"),
        "py" => Some("pyproject.toml"),
        "php" => Some("composer.json"),
        _ => runner.is_for_javascript().then_some("package.json"),
    }
}

fn package_name(manifest: &str, text: &str) -> Option<String> {
    if manifest == "go.mod" {
        let mut module = text.lines().filter_map(|line| line.strip_prefix("module"));
        return Some(module.next()?.split_whitespace().next()?.to_owned());
    } else if let Ok(json) = serde_json::from_str::<Value>(text) {
        return Some(json["name"].as_str()?.to_owned());
    }
    let toml: Value = toml::from_str(text).ok()?;
    let tables = [&toml["package"], &toml["project"], &toml["tool"]["poetry"]];
    tables.iter().find_map(|table| Some(table["name"].as_str()?.to_owned()))
}

/// Whether a manifest holds a package's name as a word. Python's names ignore case and `_`.
fn mentions(manifest: &str, name: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().replace('_', "-");
    let is_part = |letter: char| letter.is_alphanumeric() || "-./@".contains(letter);
    plain(manifest).split(|letter| !is_part(letter)).any(|word| word == plain(name))
}

/// The file by which others import an npm package, if a build makes it.
async fn built_entry(finder: &SuiteFinder<'_>, package: &RepoPath) -> Result<Option<RepoPath>> {
    let manifest = finder.text(package, "package.json").await?;
    let manifest: Value = serde_json::from_str(&manifest).unwrap_or_default();
    let exports = &manifest["exports"];
    let entries = [exports, &exports["."], &exports["."]["import"], &manifest["main"]];
    let entry = entries.iter().find_map(|entry| markers::joined(package, entry.as_str()?));
    let repository = &finder.snapshot.workspace().repository;
    Ok(match entry {
        Some(entry) if repository.is_ignored(&entry).await? => Some(entry),
        _ => None,
    })
}
