//! The test files for a source file, where the runner cannot find them itself.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::arguments::TestScope;
use super::runners::NODE;
use super::suite::Suite;
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};
use repo::diff::changed_lines;
use repo::{FileEdit, Snapshot};

/// A suite of this many files is run whole, which also catches what breaks indirectly.
const SMALL_SUITE: usize = 10;
const MOST_FILES: usize = 20;

/// The part of a suite that tests `source`. With `has_filter`, the filter does the narrowing.
pub async fn scope(
    snapshot: &Snapshot,
    suite: &Suite,
    source: &RepoPath,
    has_filter: bool,
) -> Result<TestScope> {
    let runner = suite.runner;
    if ["cargo", "go", "vitest", "jest"].contains(&runner.name) {
        return Ok(TestScope::Related(source.clone()));
    } else if suite.files.contains(source) {
        return Ok(TestScope::Files(vec![source.clone()]));
    } else if has_filter || runner.is_script() || !runner.takes(source) {
        return Ok(TestScope::Whole);
    }
    require_tests(suite, source)?;
    let files = if is_small(suite) { Vec::new() } else { find(snapshot, suite, source).await? };
    Ok(if files.is_empty() { TestScope::Whole } else { TestScope::Files(files) })
}

/// Whether a suite is known to have so few files that it is best run whole.
pub fn is_small(suite: &Suite) -> bool {
    (1..=SMALL_SUITE).contains(&suite.files.len())
}

/// Fails for a Python suite with no test.
pub fn require_tests(suite: &Suite, source: &RepoPath) -> Result<()> {
    if suite.is_empty() {
        bail!(ToolError::new(ErrorCode::NotFound, format!("there is no test file for {source}")));
    }
    Ok(())
}

/// The test files that are named after `source`, import it, or use what an edit changed in it.
pub async fn find(snapshot: &Snapshot, suite: &Suite, source: &RepoPath) -> Result<Vec<RepoPath>> {
    let module = match stem(source) {
        "__init__" | "index" => source.folders().next().unwrap_or(stem(source)),
        stem => stem,
    };
    let own = [
        format!("test_{module}"),
        format!("{module}_test"),
        format!("{module}Test"),
        module.into(),
    ];
    let (mut related, others): (Vec<_>, Vec<_>) = suite.files.iter().cloned().partition(|test| {
        own.iter().any(|name| name == stem(test))
            || (stem(test) == "tests" && test.parent() == source.parent())
    });
    let module = regex::escape(module);
    let patterns = if [NODE, "mocha"].contains(&suite.runner.name) {
        vec![format!(r#"["']\.[^"'\n]*/{module}(?:/index)?(?:\.\w+)?["']"#)]
    } else if suite.runner.is_for_python() {
        // A package often hands a module's names on, and its tests import only the package.
        let names = edited_definitions(snapshot, source).into_iter();
        let import = format!(r"(?m)^[ \t]*(from|import) [^#\n]*\b{module}\b");
        [import].into_iter().chain(names.map(|name| format!(r"\b{name}\b"))).collect()
    } else {
        // PHPUnit 9 takes one path.
        return Ok(if related.len() == 1 { related } else { Vec::new() });
    };
    let usage = regex::bytes::Regex::new(&patterns.join("|"))?;
    let users = snapshot.scan(others, move |code| usage.is_match(code).then_some(())).await?;
    related.extend(users.into_iter().map(|(path, ())| path));
    related.truncate(MOST_FILES);
    Ok(related)
}

/// The top-level Python functions and classes that pending edits lie in.
fn edited_definitions(snapshot: &Snapshot, source: &RepoPath) -> BTreeSet<String> {
    static DEFINITION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:class|def|async def) (\w+)").expect("it is valid"));
    let edit = snapshot.pending().files().get(source).cloned();
    let Some(FileEdit { before: Some(before), after: Some(after) }) = edit else {
        return BTreeSet::new();
    };
    let name_at = |line| Some(DEFINITION.captures(after.line(line))?[1].to_owned());
    let hunks = changed_lines(&before, &after).into_iter();
    hunks.filter_map(|hunk| (0..hunk.new.end).rev().find_map(name_at)).collect()
}

fn stem(file: &RepoPath) -> &str {
    file.file_name().split('.').next().unwrap_or_default()
}
