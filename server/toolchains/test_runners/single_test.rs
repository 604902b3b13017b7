//! Runs one test that is not part of the project, alone: by the project's runner if it is written
//! for that, and otherwise as a plain script.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Result, bail};
use regex::Regex;

use super::arguments::{self, TestScope, TestSelection};
use super::runners::{NODE, UNITTEST};
use super::suite::{Suite, SuiteFinder};
use super::{TestPlan, TestRequest, choice, related};
use crate::detect::{markers, programs};
use base::finding::ProofTest;
use base::path::RepoPath;
use base::text::{Text, pattern};
use base::tool_error::{ErrorCode, ToolError};
use repo::Snapshot;

/// The extensions of scripts, the programs that can run them, the likeliest first, and the options.
const INTERPRETERS: [(&str, &[&str], &[&str]); 7] = [
    ("py", &["python3", "python"], &[]),
    ("js mjs cjs", &["node"], &[]),
    ("ts mts cts", &["tsx", "node"], &[]),
    ("php", &["php"], &[]),
    ("rb", &["ruby"], &["-Ilib", "-Itest"]),
    ("pl t", &["perl"], &["-Ilib"]),
    ("sh", &["bash", "sh"], &[]),
];

static RUST_MODULE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\A(?:\s*//.*\n)*\s*#\[cfg\(test\)\]\s*mod (\w+)\s*\{"));
static GO_TEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^func (Test\w*)\("));
static PYTHON_TEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[ \t]*(?:async )?def test"));
static PHP_TEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)\bextends\b|^\s*(?:it|test)\("));
static JAVASCRIPT_TEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|[^.\w])(?:it|test|describe|suite)(?:\.\w+)*\s*[(`]"));
/// The frameworks whose test files run themselves.
static SELF_RUNNING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:require\(|from )\s*["'](?:tape?|uvu|zora)["']"#));

/// How a new test for some source file is run.
pub struct TestStyle {
    /// The project's runner. `None` if the test has to be a plain script.
    pub runner: Option<&'static str>,
    /// The extension for a plain script.
    pub script_extension: String,
    /// A test of the project's to follow, if it has any.
    pub example: Option<RepoPath>,
    /// A run that starts the same program, to ask permission for.
    pub plan: TestPlan,
}

impl TestStyle {
    /// The style for tests of `source`. Fails if the program that would run them is not installed.
    pub async fn of(snapshot: &Snapshot, configured: &[String], source: &RepoPath) -> Result<Self> {
        let finder = SuiteFinder::new(snapshot).await?;
        let suite = suite_for(&finder, source, None).await;
        let related = match &suite {
            Some(suite) => related::find(snapshot, suite, source).await?,
            None => Vec::new(),
        };
        let example = related.into_iter().next().or_else(|| nearest_test(&finder.files, source));
        let is_known = interpreter(&source.extension()).is_some();
        let script_extension = if is_known { source.extension() } else { "sh".to_owned() };
        let suite = suite.filter(|suite| !suite.runner.is_script() && !suite.is_empty());
        let mut runner = suite.as_ref().map(|suite| suite.runner.name);
        let plan = if takes_path(configured) {
            let words = arguments::configured(configured, &RepoPath::default(), None)?;
            let plan = TestPlan::configured(snapshot, words, true);
            runner = Some(plan.runner);
            plan
        } else if let Some(suite) = suite {
            TestPlan::of(snapshot, TestSelection::whole(suite)).await?
        } else {
            let folder = source.parent().unwrap_or_default();
            let script = markers::joined(&folder, &format!("TEST.{script_extension}"));
            as_script(&finder, &script.unwrap_or_default()).await?
        };
        Ok(Self { runner, script_extension, example, plan })
    }
}

/// The text of the test's file, given what is there now. A module of Rust unit tests goes at the end
/// of its source file, since no other file sees what is private there.
pub fn test_file_text(test: &ProofTest, existing: Option<&Arc<Text>>) -> Arc<Text> {
    Arc::new(match (appended_module(test), existing) {
        (Some(_), Some(source)) if source.as_str().contains(test.content.trim()) => {
            return Arc::clone(source);
        }
        (Some(_), Some(source)) => {
            let end = source.as_str().len();
            let module = format!("\n{}", test.content).replace('\n', source.line_ending(0));
            source.edited([(end..end, module.as_str())])
        }
        (None, Some(file)) => {
            let content = test.content.replace('\n', file.line_ending(0));
            file.edited([(0..file.as_str().len(), content.as_str())])
        }
        (_, None) => Text::new(&test.content),
    })
}

/// The name of the module, if the test is one that goes at the end of a Rust source file.
pub fn appended_module(test: &ProofTest) -> Option<&str> {
    let is_source = test.path.extension() == "rs" && test.path.folders().next() != Some("tests");
    Some(RUST_MODULE.captures(&test.content).filter(|_| is_source)?.get(1)?.as_str())
}

/// The plan that runs nothing but this test. The snapshot must hold it.
pub async fn plan_alone(
    snapshot: &Snapshot,
    configured: &[String],
    test: &ProofTest,
) -> Result<TestPlan> {
    let ProofTest { path, content } = test;
    if takes_path(configured) && path.extension() != "sh" {
        let words = arguments::configured(configured, path, None)?;
        return Ok(TestPlan::configured(snapshot, words, false));
    }
    let finder = SuiteFinder::new(snapshot).await?;
    let wanted = content.contains("node:test").then_some(NODE);
    let suite = suite_for(&finder, path, wanted).await;
    let Some(suite) = suite.filter(|suite| !suite.runner.is_script() && declares_tests(test))
    else {
        return as_script(&finder, path).await;
    };
    let lacks_pytest = suite.runner.name == "pytest"
        && programs::find(snapshot, &suite.folder, "pytest").await?.is_none();
    if lacks_pytest && content.contains("TestCase") {
        let suite = suite_for(&finder, path, Some(UNITTEST)).await.unwrap_or(suite);
        return TestPlan::of(snapshot, selection(suite, test)?).await;
    } else if lacks_pytest && content.contains("__main__") {
        return as_script(&finder, path).await;
    }
    TestPlan::of(snapshot, selection(suite, test)?).await
}

fn selection(suite: Suite, test: &ProofTest) -> Result<TestSelection> {
    let path = &test.path;
    let mut selection = TestSelection::whole(suite);
    let Suite { runner, folder, .. } = &selection.suite;
    selection.scope = TestScope::Files(vec![path.clone()]);
    if runner.name == "cargo" {
        let is_target = path.parent() == markers::joined(folder, "tests");
        selection.scope = TestScope::Related(path.clone());
        selection.filter = appended_module(test).map(|module| format!("{module}::"));
        if !is_target && selection.filter.is_none() {
            bail!(unrunnable(
                "a Rust test is a file in its crate's `tests`, or a `#[cfg(test)] mod`"
            ));
        }
    } else if runner.name == "go" {
        let package = markers::argument(&path.parent().unwrap_or_default(), folder);
        let package = package.unwrap_or_default();
        let tests = GO_TEST.captures_iter(&test.content);
        selection.names = tests.map(|test| format!("{package}.{}", &test[1])).collect();
        if selection.names.is_empty() || !path.as_str().ends_with("_test.go") {
            bail!(unrunnable("a Go test is a `func Test…` in a file that ends in `_test.go`"));
        }
    }
    Ok(selection)
}

/// Whether the source has tests for a runner to find, and does not run by itself.
fn declares_tests(test: &ProofTest) -> bool {
    let content = &test.content;
    match test.path.extension().as_str() {
        "py" => PYTHON_TEST.is_match(content),
        "php" => PHP_TEST.is_match(content),
        "go" | "rs" => true,
        _ => JAVASCRIPT_TEST.is_match(content) && !SELF_RUNNING.is_match(content),
    }
}

async fn as_script(finder: &SuiteFinder<'_>, script: &RepoPath) -> Result<TestPlan> {
    let snapshot = finder.snapshot;
    let Some((names, options)) = interpreter(&script.extension()) else {
        bail!(unrunnable(&format!("no known test runner or interpreter takes {script}")));
    };
    let suite = suite_for(finder, script, None).await;
    let folder = suite.as_ref().map(|suite| suite.folder.clone()).unwrap_or_default();
    let mut found = Vec::new();
    for name in names {
        found.extend(programs::find(snapshot, &folder, name).await?);
    }
    let root = &snapshot.workspace().repository.root;
    let is_own = |program: &&std::path::PathBuf| program.starts_with(root);
    let program = match found.iter().find(is_own).or(found.first()) {
        Some(program) => programs::first_word(Path::new(program)),
        None => programs::require(snapshot, &folder, names[names.len() - 1]).await?,
    };
    let options = options.iter().map(|&option| option.to_owned());
    let words = [program].into_iter().chain(options).chain(markers::argument(script, &folder));
    // Any Python project is taken to have a suite, but only one with tests can be trusted.
    let suite =
        suite.filter(|it| !it.runner.is_for_python() || it.files.iter().any(|it| it != script));
    Ok(TestPlan::of_script(snapshot, words.collect(), &folder, suite.as_ref()))
}

async fn suite_for(
    finder: &SuiteFinder<'_>,
    file: &RepoPath,
    runner: Option<&str>,
) -> Option<Suite> {
    let request = TestRequest { path: file.clone(), filter: None, runner };
    let suite = choice::make(finder, &request, true).await.ok()?.suite;
    suite.runner.takes(file).then_some(suite)
}

/// The test in the same language whose name, and then whose folder, is most like that of `source`.
fn nearest_test(files: &[RepoPath], source: &RepoPath) -> Option<RepoPath> {
    let stem = source.file_name().split('.').next().unwrap_or_default().to_lowercase();
    let is_test = |file: &&RepoPath| {
        let name = file.file_name().to_lowercase();
        let is_named = ["test", "spec"].iter().any(|word| name.contains(word));
        let is_placed = file.folders().next().is_some_and(|it| ["test", "tests"].contains(&it));
        file.extension() == source.extension()
            && (is_named || is_placed)
            && !["__init__", "conftest", "helper"].iter().any(|word| name.contains(word))
    };
    let likeness = |file: &&RepoPath| {
        let common = file.as_str().split('/').zip(source.as_str().split('/'));
        let common = common.take_while(|(own, other)| own == other).count();
        (file.file_name().to_lowercase().contains(&stem), common)
    };
    files.iter().filter(is_test).rev().max_by_key(likeness).cloned()
}

fn interpreter(extension: &str) -> Option<(&'static [&'static str], &'static [&'static str])> {
    let mut rows = INTERPRETERS.iter();
    let (_, names, options) = rows.find(|(all, ..)| all.split(' ').any(|it| it == extension))?;
    Some((names, options))
}

/// Without `{path}`, `tests.command` cannot run one test alone.
fn takes_path(configured: &[String]) -> bool {
    configured.iter().any(|word| word.contains("{path}"))
}

fn unrunnable(message: &str) -> ToolError {
    ToolError::new(ErrorCode::InvalidArgument, message)
}
