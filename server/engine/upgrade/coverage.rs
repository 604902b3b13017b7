//! What the tests cannot have covered, as far as imports show it.
//!
//! Files are matched by name alone, so a file that is called reached may not be. One that is called
//! unreached can still run, if a framework loads it by convention.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use regex::Regex;

use super::report::listed;
use super::{PackageReport, Upgrade};
use base::path::RepoPath;
use base::policy::DEPENDENCY_FOLDERS;
use checks::is_test;
use toolchains::packages::{PackageManager, Project};

/// These are imported by their folder's name.
const INDEXES: [&str; 3] = ["index", "__init__", "mod"];

/// The projects' source files.
pub struct SourceFiles {
    /// Those that import the package.
    pub users: Vec<RepoPath>,
    files: BTreeMap<RepoPath, Imports>,
}

struct Imports {
    /// The names by which it may refer to other files.
    words: BTreeSet<String>,
    uses_package: bool,
    has_inline_tests: bool,
}

/// A sentence for each thing that the tests say nothing about.
pub async fn gaps(
    upgrade: &Upgrade<'_>,
    projects: &[Project],
    report: &mut PackageReport,
) -> Result<Vec<String>> {
    let (sources, name, mut gaps) =
        (SourceFiles::of(upgrade, projects).await?, &upgrade.package.name, Vec::new());
    let reached = if report.is_tested() { sources.reached() } else { BTreeSet::new() };
    let changed = report.changes.files();
    let edited = changed.keys().filter(|path| sources.files.contains_key(path));
    let concerned: BTreeSet<_> = sources.users.iter().chain(edited).collect();
    report.untested_files =
        concerned.into_iter().filter(|it| !reached.contains(it)).cloned().collect();

    if !report.is_tested() {
        gaps.push(
            "No test passed with the new version, so nothing shows that it works.".to_owned(),
        );
    }
    let (edited, unedited): (Vec<_>, Vec<_>) =
        report.untested_files.iter().partition(|it| changed.contains_key(it));
    let tests = changed.iter().filter(|(path, edit)| is_test(path) && edit.before.is_some());
    for (opening, paths) in [
        ("Edited, and reached by no test".to_owned(), edited),
        (format!("Using {name}, not edited, and reached by no test"), unedited),
        (
            "Tests were edited, and may check less than before".to_owned(),
            tests.map(|it| it.0).collect(),
        ),
    ] {
        let names = listed(paths.iter().map(|it| it.as_str()));
        gaps.extend((!paths.is_empty()).then(|| format!("{opening}: {names}.")));
    }
    if sources.users.is_empty() {
        gaps.push(format!("No file imports {name}, so the tests may not use it."));
    } else if report.is_tested() {
        gaps.push("A file counts as reached if tests import it, whether or not they run the lines that matter.".to_owned());
    }
    let desk = upgrade.bench.desk;
    let installed = projects[0].installed(&desk.runtime, &desk.workspace.repository.root, name);
    if installed.is_some_and(|it| it.documents().len() == 1) {
        gaps.push(format!("{name} ships no changelog or upgrade guide, so changes that break no test may have been missed."));
    }
    if !upgrade.runs_scripts && projects[0].manager != PackageManager::Cargo {
        gaps.push(
            "Install scripts and builds were off, unless you allowed them when asked.".to_owned(),
        );
    }
    Ok(gaps)
}

impl SourceFiles {
    pub async fn of(upgrade: &Upgrade<'_>, projects: &[Project]) -> Result<Self> {
        let (snapshot, manager) = (upgrade.bench.snapshot(), projects[0].manager);
        let (extensions, imports) = language(manager);
        let (imports, usage) = (Regex::new(imports)?, usage(upgrade, projects)?);
        let mut paths = snapshot.files().await?;
        paths.retain(|path| {
            extensions.split(' ').any(|it| it == path.extension())
                && projects.iter().any(|project| path.below(&project.folder).is_some())
                && !path.folders().any(|it| DEPENDENCY_FOLDERS.contains(&it))
        });
        let look = move |bytes: &[u8]| {
            let code = String::from_utf8_lossy(bytes);
            let code = code.trim_start_matches('\u{feff}');
            let statements = imports.find_iter(code).map(|it| it.as_str());
            Some(Imports {
                words: statements.flat_map(words_in).collect(),
                uses_package: usage.is_match(code),
                has_inline_tests: manager == PackageManager::Cargo && code.contains("test]"),
            })
        };
        let files = BTreeMap::from_iter(snapshot.scan(paths, look).await?);
        let users = files.iter().filter(|(_, it)| it.uses_package).map(|(path, _)| path.clone());
        Ok(Self { users: users.collect(), files })
    }

    /// The tests, and all that they import, directly or through other files.
    fn reached(&self) -> BTreeSet<&RepoPath> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for path in self.files.keys() {
            for name in names_of(path) {
                by_name.entry(name).or_default().push(path);
            }
        }
        let tests = self.files.iter().filter(|(path, it)| is_test(path) || it.has_inline_tests);
        let (mut open, mut reached): (Vec<_>, _) =
            (tests.map(|it| it.0).collect(), BTreeSet::new());
        // A crate's root goes by the crate's name, which no file's name tells.
        open.extend(
            by_name.remove("lib").into_iter().flatten().filter(|it| it.extension() == "rs"),
        );
        while let Some(path) = open.pop() {
            if reached.insert(path) {
                open.extend(
                    self.files[path]
                        .words
                        .iter()
                        .filter_map(|it| by_name.remove(it.as_str()))
                        .flatten(),
                );
            }
        }
        reached
    }
}

/// Its files' extensions, and a pattern for the places in one that can name another.
fn language(manager: PackageManager) -> (&'static str, &'static str) {
    match manager {
        PackageManager::Npm | PackageManager::Pnpm => (
            "js jsx mjs cjs ts tsx mts cts vue svelte",
            r#"\b(?:from|import|require)\s*\(?\s*['"`][^'"`\n]+"#,
        ),
        PackageManager::Uv | PackageManager::Pip => {
            ("py", r"(?m)^[ \t]*(?:from|import) [^\n(#]*(?:\([^)]*)?")
        }
        PackageManager::Composer => ("php", r"\b[A-Z]\w+|[\w-]+\.php"),
        PackageManager::Cargo => ("rs", r"\buse [^;]+|\w+::"),
    }
}

/// A pattern for an import of the package.
fn usage(upgrade: &Upgrade<'_>, projects: &[Project]) -> Result<Regex> {
    let (desk, name, mut names) = (upgrade.bench.desk, &upgrade.package.name, Vec::new());
    for project in projects {
        let installed = project.installed(&desk.runtime, &desk.workspace.repository.root, name);
        let aliases = project.mentions_of(name)?.into_iter().map(|it| it.alias);
        match (project.manager, installed) {
            (PackageManager::Composer | PackageManager::Uv | PackageManager::Pip, Some(it)) => {
                names.extend(it.modules());
            }
            (PackageManager::Npm | PackageManager::Pnpm, _) => names.extend(aliases),
            _ => names.extend(aliases.map(|it| it.replace('-', "_"))),
        }
    }
    names.push(name.clone());
    let names = names.iter().map(|it| regex::escape(it)).collect::<Vec<_>>().join("|");
    Ok(Regex::new(&match projects[0].manager {
        PackageManager::Npm | PackageManager::Pnpm => {
            format!(r#"\b(?:from|import|require)\s*\(?\s*['"`](?:{names})['"`/]"#)
        }
        PackageManager::Uv | PackageManager::Pip => {
            format!(r"(?m)^[ \t]*(?:from |import (?:[\w. ]+,)* *)(?:{names})\b")
        }
        PackageManager::Composer => format!(r"\b(?:{names})\\"),
        PackageManager::Cargo => format!(r"\b(?:{names})::|\b(?:use|crate) (?:{names})\b"),
    })?)
}

fn words_in(statement: &str) -> Vec<String> {
    let words = statement.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it));
    // As in `require("..")`.
    let index = statement.trim_end_matches('/').ends_with('.').then_some(INDEXES[0]);
    words.chain(index).filter(|it| !it.is_empty()).map(str::to_owned).collect()
}

fn names_of(path: &RepoPath) -> Vec<&str> {
    let stem = path.file_name().split('.').next().unwrap_or_default();
    let folder = path.folders().next().filter(|_| INDEXES.contains(&stem));
    [stem].into_iter().chain(folder).collect()
}
