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

/// The stems of files that are imported by their folder's name.
const INDEXES: [&str; 3] = ["index", "__init__", "mod"];

/// The projects' source files, with what each imports.
pub struct SourceFiles {
    /// The files that import the package.
    pub users: Vec<RepoPath>,
    files: BTreeMap<RepoPath, Imports>,
}

/// What one source file imports.
struct Imports {
    /// The names by which it may refer to other files.
    words: BTreeSet<String>,
    uses_package: bool,
    has_inline_tests: bool,
}

/// Returns a sentence for each thing that the tests say nothing about, and sets the report's
/// `untested_files`.
pub async fn gaps(
    upgrade: &Upgrade<'_>,
    projects: &[Project],
    report: &mut PackageReport,
) -> Result<Vec<String>> {
    let sources = SourceFiles::of(upgrade, projects).await?;
    let name = &upgrade.package.name;
    let mut gaps = Vec::new();
    let reached = if report.is_tested() { sources.reached() } else { BTreeSet::new() };
    let changed = report.changes.files();
    let edited = changed.keys().filter(|path| sources.files.contains_key(path));
    let concerned: BTreeSet<_> = sources.users.iter().chain(edited).collect();
    report.untested_files =
        concerned.into_iter().filter(|path| !reached.contains(path)).cloned().collect();

    if !report.is_tested() {
        gaps.push(
            "No test passed with the new version, so nothing shows that it works.".to_owned(),
        );
    }
    let (edited, unedited): (Vec<_>, Vec<_>) =
        report.untested_files.iter().partition(|path| changed.contains_key(path));
    let tests = changed.iter().filter(|(path, edit)| is_test(path) && edit.before.is_some());
    for (opening, paths) in [
        ("Edited, and reached by no test".to_owned(), edited),
        (format!("Using {name}, not edited, and reached by no test"), unedited),
        (
            "Tests were edited, and may check less than before".to_owned(),
            tests.map(|(path, _)| path).collect(),
        ),
    ] {
        let names = listed(paths.iter().map(|path| path.as_str()));
        gaps.extend((!paths.is_empty()).then(|| format!("{opening}: {names}.")));
    }
    if sources.users.is_empty() {
        gaps.push(format!("No file imports {name}, so the tests may not use it."));
    } else if report.is_tested() {
        gaps.push("A file counts as reached if tests import it, whether or not they run the lines that matter.".to_owned());
    }
    let environment = upgrade.context.environment;
    let installed =
        projects[0].installed(&environment.runner, &environment.workspace.repository.root, name);
    if installed.is_some_and(|package| package.documents().len() == 1) {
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
    /// Scans the projects' files in the language of their package manager.
    pub async fn of(upgrade: &Upgrade<'_>, projects: &[Project]) -> Result<Self> {
        let snapshot = upgrade.context.snapshot();
        let manager = projects[0].manager;
        let (extensions, imports) = language(manager);
        let imports = Regex::new(imports)?;
        let usage = usage(upgrade, projects)?;
        let mut paths = snapshot.files().await?;
        paths.retain(|path| {
            extensions.split(' ').any(|extension| extension == path.extension())
                && projects.iter().any(|project| path.below(&project.folder).is_some())
                && !path.folders().any(|folder| DEPENDENCY_FOLDERS.contains(&folder))
        });
        let look = move |bytes: &[u8]| {
            let code = String::from_utf8_lossy(bytes);
            let code = code.trim_start_matches('\u{feff}');
            let statements = imports.find_iter(code).map(|found| found.as_str());
            Some(Imports {
                words: statements.flat_map(words_in).collect(),
                uses_package: usage.is_match(code),
                has_inline_tests: manager == PackageManager::Cargo && code.contains("test]"),
            })
        };
        let files = BTreeMap::from_iter(snapshot.scan(paths, look).await?);
        let users =
            files.iter().filter(|(_, file)| file.uses_package).map(|(path, _)| path.clone());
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
        let tests = self.files.iter().filter(|(path, file)| is_test(path) || file.has_inline_tests);
        let mut open: Vec<_> = tests.map(|(path, _)| path).collect();
        let mut reached = BTreeSet::new();
        // A crate's root goes by the crate's name, which no file's name tells.
        open.extend(
            by_name.remove("lib").into_iter().flatten().filter(|path| path.extension() == "rs"),
        );
        while let Some(path) = open.pop() {
            if reached.insert(path) {
                open.extend(
                    self.files[path]
                        .words
                        .iter()
                        .filter_map(|word| by_name.remove(word.as_str()))
                        .flatten(),
                );
            }
        }
        reached
    }
}

/// The extensions of a manager's source files, and a pattern for the places in one that can name
/// another.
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
    let environment = upgrade.context.environment;
    let name = &upgrade.package.name;
    let mut names = Vec::new();
    for project in projects {
        let installed =
            project.installed(&environment.runner, &environment.workspace.repository.root, name);
        let aliases = project.mentions_of(name)?.into_iter().map(|mention| mention.alias);
        match (project.manager, installed) {
            (
                PackageManager::Composer | PackageManager::Uv | PackageManager::Pip,
                Some(package),
            ) => {
                names.extend(package.modules());
            }
            (PackageManager::Npm | PackageManager::Pnpm, _) => names.extend(aliases),
            _ => names.extend(aliases.map(|alias| alias.replace('-', "_"))),
        }
    }
    names.push(name.clone());
    let names = names.iter().map(|name| regex::escape(name)).collect::<Vec<_>>().join("|");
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
    let words = statement
        .split(|character: char| !character.is_alphanumeric() && !"_-".contains(character));
    // As in `require("..")`.
    let index = statement.trim_end_matches('/').ends_with('.').then_some(INDEXES[0]);
    words.chain(index).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn names_of(path: &RepoPath) -> Vec<&str> {
    let stem = path.file_name().split('.').next().unwrap_or_default();
    let folder = path.folders().next().filter(|_| INDEXES.contains(&stem));
    [stem].into_iter().chain(folder).collect()
}
