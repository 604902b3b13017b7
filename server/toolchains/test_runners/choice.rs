//! Which suite has the tests for a path, and what it leaves out.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::TestRequest;
use super::runners::{NPM_TEST, RUNNERS, TestRunner};
use super::suite::{Suite, SuiteFinder};
use crate::detect::markers;
use base::path::{Globs, RepoPath};
use base::tool_error::{ErrorCode, ToolError};

const PACKAGES_SHOWN: usize = 20;
const CONFIG_EXTENSIONS: [&str; 6] = ["ts", "mts", "js", "mjs", "cjs", "json"];

/// The suite that was chosen for a path.
pub struct SuiteChoice {
    /// The suite.
    pub suite: Suite,
    /// The other runners' suites for the same path.
    pub others: Vec<Suite>,
    /// Sentences on the tests that are left out, since a pass must not seem to cover them.
    pub warnings: Vec<String>,
}

/// Chooses the suite that is nearest to the requested path. Fails if there is none.
pub async fn make(
    finder: &SuiteFinder<'_>,
    request: &TestRequest<'_>,
    is_file: bool,
) -> Result<SuiteChoice> {
    let TestRequest { path, runner: wanted, .. } = request;
    let wanted = wanted.map(known_runner).transpose()?;
    let start = if is_file { path.parent().unwrap_or_default() } else { path.clone() };
    let is_code = is_file && has_runner(path);
    let files = if is_code { std::slice::from_ref(path) } else { &finder.files };
    let files: Vec<_> = files.iter().filter(|file| file.below(&start).is_some()).collect();

    let mut found = Vec::new();
    for folder in std::iter::successors(Some(start.clone()), RepoPath::parent) {
        for suite in finder.suites_in(&folder).await? {
            let runner = suite.runner;
            // Python's manifests are often there only for a linter.
            let counts = |file: &&RepoPath| {
                runner.takes(file)
                    && (!runner.is_for_python()
                        || is_code
                        || suite.has_other_tests
                        || (runner.is_test_file)(file))
            };
            let is_chosen = match wanted {
                Some(wanted) => wanted.name == runner.name,
                None if runner.is_for_python() && files.iter().any(counts) => {
                    finder.python_runner(&folder, &start).await? == runner.name
                }
                None => true,
            };
            found.extend((is_chosen && files.iter().any(counts)).then_some(suite));
        }
    }
    // A package's own `npm test` knows it better than a runner further up does. Other scripts are
    // the last resort, and so come after all but a Python suite with no test.
    found.sort_by_key(|suite| {
        (suite.is_empty(), suite.runner.is_script() && suite.runner.name != NPM_TEST)
    });

    let mut below = finder.packages();
    below.retain(|folder| !is_code && *folder != start && folder.below(&start).is_some());
    let is_set_up = match found.first() {
        Some(suite) if wanted.is_none() && !below.is_empty() => {
            markers::find(finder.snapshot, suite.runner.markers, &suite.folder).await?.is_some()
        }
        first => first.is_some(),
    };
    if !is_set_up {
        let remedy = if below.is_empty() {
            "set `tests.command`".to_owned()
        } else {
            format!("give a path in one of {}", listed(&below))
        };
        let place = if path.as_str().is_empty() { "this project" } else { path.as_str() };
        bail!(ToolError::new(
            ErrorCode::NotFound,
            format!("no known test runner is set up for {place}; {remedy}")
        ));
    }
    let suite = with_its_workspace(finder, found.remove(0)).await?;

    found.retain(|other| !other.runner.extensions.is_empty());
    let mut others: Vec<&Suite> = Vec::new();
    for other in &found {
        let is_new = |known: &&Suite| known.runner.extensions != other.runner.extensions;
        let is_beside = other.is_scripted() && other.folder == suite.folder;
        if is_beside || (is_new(&&suite) && others.iter().all(is_new)) {
            others.push(other);
        }
    }
    let mut warnings: Vec<_> = others
        .iter()
        .map(|other| format!("{}'s tests were not run; name it as `runner`.", other.runner.name))
        .collect();
    if suite.runner.name == "cargo" && !suite.call.options.is_empty() {
        let is_crate = |folder: &RepoPath| {
            markers::joined(folder, "Cargo.toml").is_some_and(|it| finder.files.contains(&it))
        };
        below.retain(|folder| !is_crate(folder));
    }
    if !below.is_empty() {
        let folders = listed(&below);
        warnings.push(format!("The packages in {folders} may have tests that were not run."));
    }
    if !suite.other_steps.is_empty() {
        let steps = suite.other_steps.join(" && ");
        warnings.push(format!("`npm test` also runs `{steps}`, which was not run."));
    }
    let others = others.into_iter().cloned().collect();
    Ok(SuiteChoice { suite, others, warnings })
}

/// Whether a file is in a language that some known runner tests.
pub fn has_runner(file: &RepoPath) -> bool {
    RUNNERS.iter().any(|runner| !runner.extensions.is_empty() && runner.takes(file))
}

fn known_runner(name: &str) -> Result<&'static TestRunner, ToolError> {
    TestRunner::named(name).ok_or_else(|| {
        let names = RUNNERS.each_ref().map(|runner| runner.name).join(", ");
        let message = format!("there is no runner `{name}`; there are {names}");
        ToolError::new(ErrorCode::InvalidArgument, message)
    })
}

/// The suite of a folder above, if that lists this one among its Vitest or Jest projects. Such a
/// package often cannot be tested from its own folder.
pub async fn with_its_workspace(finder: &SuiteFinder<'_>, suite: Suite) -> Result<Suite> {
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\bprojects"?\s*:|\bworkspace\s*:[\s\[]"#).expect("the pattern is valid")
    });
    let name = suite.runner.name;
    let stems: &[_] = match name {
        "vitest" => &["vitest.workspace", "vitest.config", "vite.config"],
        "jest" => &["jest.config", "package"],
        _ => return Ok(suite),
    };
    for folder in markers::folders_above(&suite.folder) {
        let member = suite.folder.below(&folder).unwrap_or_default();
        let mut is_listed = false;
        for (stem, extension) in stems.iter().flat_map(|it| CONFIG_EXTENSIONS.map(|end| (it, end)))
        {
            let text = finder.text(&folder, &format!("{stem}.{extension}")).await?;
            let start = LIST.find(&text).map(|found| found.end());
            let start = start.or(stem.ends_with("workspace").then_some(0));
            is_listed |= start.is_some_and(|start| names_folder(&text[start..], member));
        }
        if is_listed
            && let Some(outer) =
                finder.suites_in(&folder).await?.into_iter().find(|it| it.runner.name == name)
        {
            return Ok(outer);
        }
    }
    Ok(suite)
}

/// Whether a quoted path or pattern in some settings covers this folder, or lies in it.
fn names_folder(settings: &str, folder: &str) -> bool {
    let depth = folder.split('/').count();
    settings.split(['"', '\'', '`']).any(|quoted| {
        let path = quoted.trim_start_matches("<rootDir>/").trim_start_matches("./");
        let start = path.split('/').take(depth).collect::<Vec<_>>().join("/");
        !path.starts_with("**")
            && Globs::new([format!("/{start}")]).is_ok_and(|glob| glob.matches(folder))
    })
}

fn listed<'a>(folders: impl IntoIterator<Item = &'a RepoPath>) -> String {
    let shown = folders.into_iter().take(PACKAGES_SHOWN).map(RepoPath::to_string);
    shown.collect::<Vec<_>>().join(", ")
}
