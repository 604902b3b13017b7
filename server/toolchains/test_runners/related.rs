//! The test files for a source file, where the runner cannot find them itself.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::runners::{DJANGO, is_python_test};
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};
use repo::diff::changed_lines;
use repo::{FileEdit, Snapshot};

/// A suite of this many files is run whole, which also catches what breaks indirectly.
const SMALL_SUITE: usize = 10;
const MOST_FILES: usize = 20;

/// Finds the test files for `source`. Empty when the whole suite of the package in `folder` is to
/// run.
pub async fn find(
    snapshot: &Snapshot,
    runner: &str,
    folder: &RepoPath,
    source: &RepoPath,
) -> Result<Vec<RepoPath>> {
    let is_test: fn(&str) -> bool = match (runner, source.extension().as_str()) {
        ("pytest" | DJANGO, "py") => is_python_test,
        ("pest" | "phpunit", "php") => |name| name.ends_with("Test.php"),
        _ => return Ok(Vec::new()),
    };
    if is_test(source.file_name()) {
        return Ok(Vec::new());
    }
    let is_python = source.extension() == "py";
    let mut tests = snapshot.files().await?;
    tests.retain(|file| file.below(folder).is_some() && is_test(file.file_name()));
    if tests.is_empty() && is_python {
        bail!(ToolError::new(ErrorCode::NotFound, format!("there is no test file for {source}")));
    }
    if tests.len() <= SMALL_SUITE {
        return Ok(Vec::new());
    }
    let module = match stem(source) {
        "__init__" => source.folders().next().unwrap_or_default(),
        stem => stem,
    };
    let own = [format!("test_{module}"), format!("{module}_test"), format!("{module}Test")];
    let (mut related, others): (Vec<_>, Vec<_>) = tests.into_iter().partition(|test| {
        own.iter().any(|name| name == stem(test))
            || (stem(test) == "tests" && test.parent() == source.parent())
    });
    // PHPUnit 9 takes one path.
    if !is_python {
        return Ok(if related.len() == 1 { related } else { Vec::new() });
    }
    let import = format!(r"(?m)^[ \t]*(from|import) [^#\n]*\b{}\b", regex::escape(module));
    // A package often hands a module's names on, and its tests import only the package.
    let names = edited_definitions(snapshot, source).into_iter().map(|name| format!(r"\b{name}\b"));
    let usage =
        regex::bytes::Regex::new(&[import].into_iter().chain(names).collect::<Vec<_>>().join("|"))?;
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
