//! Which runner has the tests for a path, and what it leaves out.

use anyhow::{Result, bail};
use serde_json::Value;

use super::TestRequest;
use super::runners::{DJANGO, RUNNERS, TestRunner, is_python_test};
use crate::detect::markers;
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};
use repo::Snapshot;

const PACKAGES_SHOWN: usize = 20;
/// Without one of these, a Django project uses Django's own runner.
const SIGNS_OF_PYTEST: markers::Markers = &[
    ("pytest.ini", ""),
    ("conftest.py", ""),
    ("pyproject.toml", "pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "pytest"),
];

/// The test runner that was chosen for a path, and where it runs.
pub struct RunnerChoice {
    /// The runner.
    pub runner: &'static TestRunner,
    /// The folder of the nearest package, in which the runner starts.
    pub folder: RepoPath,
    /// What the package's manifest adds to the command.
    pub options: Vec<String>,
    /// Sentences on the tests that are left out, since a pass must not seem to cover them.
    pub warnings: Vec<String>,
}

/// Chooses the runner whose configuration is nearest to the requested path. Fails if there is none.
pub async fn make(
    snapshot: &Snapshot,
    request: &TestRequest<'_>,
    is_file: bool,
) -> Result<RunnerChoice> {
    let TestRequest { path, runner: wanted, .. } = request;
    if let Some(wanted) =
        wanted.filter(|name| !RUNNERS.iter().any(|runner| runner.name.eq_ignore_ascii_case(name)))
    {
        let names = RUNNERS.each_ref().map(|runner| runner.name).join(", ");
        bail!(ToolError::new(
            ErrorCode::InvalidArgument,
            format!("there is no runner `{wanted}`; there are {names}")
        ));
    }
    let start = if is_file { path.parent().unwrap_or_default() } else { path.clone() };
    let is_code = is_file && RUNNERS.iter().any(|runner| runner.takes(path));
    let mut files = if is_code { vec![path.clone()] } else { snapshot.files().await? };
    files.retain(|file| file.below(&start).is_some());

    let mut found = Vec::new();
    for runner in RUNNERS
        .iter()
        .filter(|runner| wanted.is_none_or(|name| runner.name.eq_ignore_ascii_case(name)))
    {
        // Python needs no manifest, and its manifests are often there only for a linter.
        let is_python = runner.name == "pytest";
        let counts = |file: &RepoPath| {
            runner.takes(file)
                && (!runner.is_for_python() || is_code || is_python_test(file.file_name()))
        };
        let marker = markers::find(snapshot, runner.markers, &start).await?;
        if files.iter().any(counts) && (marker.is_some() || is_python) {
            found.push((runner, marker));
        }
    }
    if wanted.is_none() && found.iter().any(|(runner, _)| runner.name == DJANGO) {
        let uses_pytest = markers::find(snapshot, SIGNS_OF_PYTEST, &start).await?.is_some();
        found.retain(|(runner, _)| runner.name != if uses_pytest { DJANGO } else { "pytest" });
    }
    found.sort_by_key(|(_, marker)| {
        std::cmp::Reverse(marker.as_ref().map(|path| path.folders().count()))
    });
    let is_manifest = |file: &&RepoPath| {
        RUNNERS
            .iter()
            .any(|runner| runner.markers.iter().any(|(name, _)| *name == file.file_name()))
    };
    let mut below: Vec<_> = files
        .iter()
        .filter(is_manifest)
        .filter(|file| file.parent().as_ref() != Some(&start))
        .collect();
    let Some((runner, marker)) = found
        .first()
        .filter(|(_, marker)| marker.is_some() || wanted.is_some() || below.is_empty())
    else {
        let remedy = if below.is_empty() {
            "set `tests.command`".to_owned()
        } else {
            format!("give a path in one of {}", folders(&below))
        };
        bail!(ToolError::new(
            ErrorCode::NotFound,
            format!("no known test runner is set up for {path}; {remedy}")
        ));
    };
    let folder = marker.as_ref().and_then(RepoPath::parent).unwrap_or_default();
    let mut choice = RunnerChoice { runner, folder, options: Vec::new(), warnings: Vec::new() };

    let others = found[1..].iter().filter(|(other, _)| other.extensions != runner.extensions);
    choice
        .warnings
        .extend(others.map(|(other, _)| {
            format!("{}'s tests were not run; name it as `runner`.", other.name)
        }));
    let text_of = async |name: &str| match markers::joined(&choice.folder, name) {
        Some(path) => {
            let content = snapshot.read(&path).await?;
            anyhow::Ok(content.text().map(|text| text.as_str().to_owned()).unwrap_or_default())
        }
        None => Ok(String::new()),
    };
    let cargo = text_of("Cargo.toml").await?;
    let npm = text_of("package.json").await?;
    if runner.name == "cargo"
        && !is_file
        && cargo.parse::<toml::Table>().is_ok_and(|manifest| manifest.contains_key("workspace"))
    {
        choice.options.push("--workspace".to_owned());
        below.retain(|file| file.file_name() != "Cargo.toml");
    }
    if !below.is_empty() {
        choice
            .warnings
            .push(format!("The packages in {} may have tests that were not run.", folders(&below)));
    }
    if let Some(script) =
        serde_json::from_str::<Value>(&npm).unwrap_or_default()["scripts"]["test"].as_str()
        && (!is_code || runner.takes(&RepoPath::new("a.js")?))
    {
        choice.follow(script);
    }
    Ok(choice)
}

impl RunnerChoice {
    /// Takes the configuration that `npm test` names, and tells of whatever else that does.
    fn follow(&mut self, script: &str) {
        let words = shlex::split(script).unwrap_or_default();
        let mut words = words.iter().map(String::as_str);
        let mut is_whole = words.next() == Some(self.runner.name);
        while is_whole && let Some(word) = words.next() {
            match word {
                "-c" | "--config" => {
                    self.options.extend(words.next().map(|file| format!("--config={file}")));
                }
                _ if word.starts_with("--config=") => self.options.push(word.to_owned()),
                "run" | "--run" | "--ci" | "--coverage" | "--verbose" | "--runInBand"
                | "--passWithNoTests" => {}
                _ => is_whole = false,
            }
        }
        if !is_whole {
            self.warnings.push(format!("`npm test` is `{script}`, which may run other tests."));
        }
    }
}

fn folders(manifests: &[&RepoPath]) -> String {
    let mut folders: Vec<_> =
        manifests.iter().filter_map(|manifest| Some(manifest.parent()?.to_string())).collect();
    folders.dedup();
    folders[..folders.len().min(PACKAGES_SHOWN)].join(", ")
}
