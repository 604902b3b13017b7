//! The `git_blame` tool, which names the commit that last changed each line.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::revision::{self, RevisionArgument};
use super::{invalid, paths, truncation};
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use base::path::RepoPath;
use base::policy::Access;
use repo::{RenamedSecrets, pictures};

/// The arguments of a call to `git_blame`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitBlame {
    path: String,
    /// A commit; by default, the file on disk.
    rev: Option<String>,
    /// From 1.
    #[schemars(range(min = 1))]
    start_line: Option<usize>,
    /// Inclusive.
    #[schemars(range(min = 1))]
    end_line: Option<usize>,
    /// 200 by default.
    #[schemars(range(min = 1, max = 1_000))]
    max_lines: Option<usize>,
}

/// Who last changed each of a range of lines. They count from 1, and the last is included.
#[derive(Serialize)]
struct GitBlameResult<'a> {
    is_repo: bool,
    path: &'a RepoPath,
    rev: Option<&'a str>,
    start_line: usize,
    end_line: usize,
    lines: Vec<BlameEntry<'a>>,
    truncated: bool,
    warnings: &'a [String],
}

/// One line, with the commit that last changed it.
#[derive(Serialize)]
struct BlameEntry<'a> {
    commit: &'a str,
    /// Its number in that commit.
    original_line: usize,
    line: usize,
    author: &'a str,
    author_mail: &'a str,
    author_time: i64,
    summary: &'a str,
    content: &'a str,
}

/// What is left of the result outside a repository.
#[derive(Default, Serialize)]
struct EmptyGitBlameResult {
    lines: Vec<BlameEntry<'static>>,
}

#[async_trait]
impl Tool for GitBlame {
    const NAME: &'static str = "git_blame";
    const DESCRIPTION: &'static str = "Names the commit that last changed each line of a file.";
    const FOR_CLIENTS: &'static [&'static str] = &["max_lines"];

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        paths::reading(context, [&self.path])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let workspace = context.snapshot.workspace();
        if !workspace.repository.is_repo() {
            return Ok(revision::no_repository(EmptyGitBlameResult::default()));
        }
        let mut path = context.path(&self.path)?;
        let (commit, snapshot, hidden) = if let Some(name) = &self.rev {
            let RevisionArgument { commit, snapshot, hidden } =
                RevisionArgument::named(context, name).await?;
            (Some(commit), snapshot, hidden)
        } else {
            path = context.target(&path)?;
            (None, context.snapshot.clone(), RenamedSecrets::now(workspace).await?)
        };
        hidden.apply_to(&snapshot);
        let original = paths::text(&snapshot, &path, "try list_files").await?;
        let text = pictures::redacted_without(&path, &original);

        let total = text.line_count();
        let first = self.start_line.unwrap_or(1).max(1);
        ensure!(first <= total.max(1), invalid(format!("{path} has only {total} lines")));
        ensure!(
            self.end_line.is_none_or(|end| first <= end),
            invalid("end_line is before start_line")
        );
        let end = self.end_line.unwrap_or(total).min(total);
        let last = end.min(first - 1 + self.max_lines.unwrap_or(200).clamp(1, 1_000));
        // Git counts the lines of a notebook's JSON.
        let stored = original.stored();
        let in_file = |line: usize| {
            stored.line_of(original.stored_range(&original.span(line - 1..line)).start) + 1
        };
        let mut blamed = Vec::new();
        if total > 0 {
            let (from, to) = (in_file(first), in_file(last));
            blamed = workspace.repository.blame(commit.as_deref(), &path, from, to).await?;
        }
        ensure!(!blamed.iter().any(|line| hidden.covers(&line.name)), paths::protected(&path));

        let lines = (first..=last)
            .filter_map(|number| Some((number, blamed.get(in_file(number) - in_file(first))?)));
        let lines = lines.map(|(number, line)| BlameEntry {
            commit: &line.commit,
            original_line: line.original_line,
            line: number,
            author: &line.author,
            author_mail: &line.author_mail,
            author_time: line.author_time,
            summary: &line.summary,
            content: text.line(number - 1),
        });
        let more = (last < end).then(|| format!("{total} lines in all; the next is {}", last + 1));
        let result = GitBlameResult {
            is_repo: true,
            path: &path,
            rev: self.rev.as_deref(),
            start_line: first,
            end_line: last,
            lines: lines.collect(),
            truncated: more.is_some(),
            warnings: more.as_slice(),
        };
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}

impl GitBlameResult<'_> {
    fn to_text(&self) -> String {
        let rows = self.lines.iter().map(|BlameEntry { commit, author, line, content, .. }| {
            format!("{commit:.8} {author} {line}  {content}")
        });
        truncation::rows(rows, self.warnings, "The file is empty.")
    }
}
