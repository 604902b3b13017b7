//! The `git_status` tool, which gives the branch and the changed files.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{paths, revision, truncation};
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use base::path::RepoPath;
use base::policy::Access;
use base::text::count;
use repo::RenamedSecrets;

/// The arguments of a call to `git_status`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GitStatus {
    /// A folder or file; the root by default.
    path: String,
    /// True by default.
    include_untracked: Option<bool>,
    /// 1000 by default.
    #[schemars(range(min = 1, max = 10_000))]
    max_entries: Option<usize>,
}

/// The branch, how it stands to its upstream, and the changed files.
#[derive(Serialize)]
struct GitStatusResult<'a> {
    is_repo: bool,
    /// `None` if HEAD is detached.
    branch: Option<&'a str>,
    head: Option<&'a str>,
    upstream: Option<&'a str>,
    ahead: u64,
    behind: u64,
    /// False too if only protected paths changed, which are not listed.
    clean: bool,
    entries: Vec<FileStatus>,
    truncated: bool,
    warnings: Vec<String>,
}

/// One changed file, with its two letters from `git status --short`.
#[derive(Serialize)]
struct FileStatus {
    path: RepoPath,
    /// Its path before a rename.
    original_path: Option<RepoPath>,
    index_status: char,
    worktree_status: char,
}

/// What is left of the result outside a repository.
#[derive(Serialize)]
struct EmptyGitStatusResult {
    clean: bool,
    entries: Vec<FileStatus>,
}

#[async_trait]
impl Tool for GitStatus {
    const NAME: &'static str = "git_status";
    const DESCRIPTION: &'static str =
        "Gives the branch, and each changed file with the letters of `git status --short`.";
    const FOR_CLIENTS: &'static [&'static str] = &["include_untracked", "max_entries"];

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        paths::reading(context, [&self.path])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let workspace = context.snapshot.workspace();
        let path = context.path(&self.path)?;
        let repository = &workspace.repository;
        if !repository.is_repo() {
            let empty = EmptyGitStatusResult { clean: true, entries: Vec::new() };
            return Ok(revision::no_repository(empty));
        }
        let overview = repository.overview(&path, self.include_untracked.unwrap_or(true));
        let (overview, hidden) = tokio::try_join!(overview, RenamedSecrets::now(workspace))?;
        let (protected, mut entries): (Vec<_>, Vec<_>) =
            overview.entries.iter().partition(|entry| {
                entry.renamed_from.iter().chain([&entry.name]).any(|name| hidden.covers(name))
            });
        let more =
            truncation::shorten(&mut entries, self.max_entries.unwrap_or(1_000), "max_entries");
        let mut warnings = Vec::from_iter(more.clone());
        if !protected.is_empty() {
            warnings.push(format!("not listed: {}", count(protected.len(), "protected path")));
        }
        let entries = entries.into_iter().filter_map(|entry| {
            Some(FileStatus {
                path: repository.inside(&entry.name)?,
                original_path: entry.renamed_from.as_ref().and_then(|name| repository.inside(name)),
                index_status: entry.index,
                worktree_status: entry.worktree,
            })
        });
        let result = GitStatusResult {
            is_repo: true,
            branch: overview.branch.as_deref(),
            head: overview.head.as_deref(),
            upstream: overview.upstream.as_deref(),
            ahead: overview.ahead,
            behind: overview.behind,
            clean: overview.entries.is_empty(),
            entries: entries.collect(),
            truncated: more.is_some(),
            warnings,
        };
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}

impl GitStatusResult<'_> {
    fn to_text(&self) -> String {
        let rows = self.entries.iter().map(|entry| {
            let FileStatus { path, original_path, index_status, worktree_status } = entry;
            let from = original_path.as_ref().map(|old| format!("{old} -> ")).unwrap_or_default();
            format!("{index_status}{worktree_status} {from}{path}")
        });
        let branch = self.branch.unwrap_or("a detached HEAD");
        format!("On {branch}\n{}", truncation::rows(rows, &self.warnings, "Nothing changed."))
    }
}
