//! The `git_diff` tool, which shows an agent the change under discussion, and a client what is not
//! committed.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::truncation::Truncation;
use super::{paths, revision};
use crate::dispatch::{Audience, Caller, Tool, ToolContext, ToolOutput};
use base::path::{Globs, RepoPath};
use base::policy::Access;
use repo::unified::{self, DiffOptions, DiffSummary};
use repo::{Change, RenamedSecrets, SkipReason, Skipped, listing};

/// The arguments of a call to `git_diff`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GitDiff {
    /// A file or folder; everything by default.
    path: Option<String>,
    /// Several of them.
    paths: Vec<String>,
    /// Also show the staged changes, before the others.
    staged: bool,
    /// Show the changes that are not staged; true by default.
    unstaged: Option<bool>,
    /// Count untracked files among those; true by default.
    include_untracked: Option<bool>,
    /// At most 20.
    #[schemars(range(max = 20))]
    context_lines: Option<u32>,
    /// 262144 by default. A result also ends after 2000 lines.
    #[schemars(range(min = 1, max = 1_048_576))]
    max_bytes: Option<usize>,
}

/// The uncommitted changes as a unified diff. [`Truncation::output`] adds its own fields.
#[derive(Serialize)]
struct GitDiffResult<'a> {
    is_repo: bool,
    diff: &'a str,
    files: &'a [DiffSummary],
}

/// What is left of the result outside a repository.
#[derive(Default, Serialize)]
struct EmptyGitDiffResult {
    diff: &'static str,
    files: Vec<DiffSummary>,
}

#[async_trait]
impl Tool for GitDiff {
    const NAME: &'static str = "git_diff";
    const DESCRIPTION: &'static str = "Shows what the current change added (+) and removed (-).";
    const AUDIENCE: Audience = Audience::Everyone;
    const FOR_CLIENTS: &'static [&'static str] =
        &["paths", "staged", "unstaged", "include_untracked", "max_bytes"];
    const NOT_FOR_REVIEWERS: &'static [&'static str] = &["context_lines"];

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        paths::reading(context, self.paths.iter().chain(&self.path))
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        if !context.snapshot.workspace().repository.is_repo() {
            let data = Truncation::of(context, "", 0)
                .output(EmptyGitDiffResult::default(), Vec::new())
                .data;
            return Ok(revision::no_repository(data));
        }
        let selection = paths::all(context, self.paths.iter().chain(&self.path))?;
        let options = DiffOptions::new(&selection, self.context_lines, self.max_bytes);
        match context.caller {
            Caller::Agent => change(context, &selection, options.context_lines as usize).await,
            Caller::Client => self.uncommitted(context, &options).await,
        }
    }
}

impl GitDiff {
    async fn uncommitted(
        &self,
        context: &ToolContext,
        options: &DiffOptions<'_>,
    ) -> Result<ToolOutput> {
        let workspace = context.snapshot.workspace();
        let repository = &workspace.repository;
        let mut hidden = RenamedSecrets::now(workspace).await?;
        let mut deltas = Vec::new();
        if self.staged {
            let head = repository.commit_if_any("HEAD").await?;
            deltas = repository.staged_deltas(head.as_deref()).await?;
        }
        if self.unstaged.unwrap_or(true) {
            deltas
                .extend(repository.unstaged_deltas(self.include_untracked.unwrap_or(true)).await?);
        }
        hidden.follow(&deltas);
        let unified = unified::render(workspace, &hidden, deltas, options).await?;
        let cut = Truncation::of(context, &unified.text, options.max_bytes);
        let result = GitDiffResult { is_repo: true, diff: cut.kept, files: &unified.files };
        Ok(cut.output(result, unified.warnings))
    }
}

/// Lists the whole change under discussion, committed or not.
async fn change(
    context: &ToolContext,
    selection: &[RepoPath],
    distance: usize,
) -> Result<ToolOutput> {
    paths::hide_renamed(context).await?;
    let snapshot = context.snapshot.clone();
    let change =
        Change::since(&context.base_commit, snapshot, selection, &Globs::default()).await?;
    let mut output = String::new();
    for file in &change.files {
        let mut rows = listing::rows(file, &listing::surroundings(file, distance));
        // One long line must not take the room of all that follow it.
        for row in rows.iter_mut().filter(|row| row.text.len() > context.max_bytes / 2) {
            *row = row.shortened();
        }
        output += &listing::render(&listing::heading(file), &rows);
        if output.len() > context.max_bytes {
            break;
        }
    }
    let is_worth_telling = |skipped: &&Skipped| {
        skipped.reason != SkipReason::Protected
            && !skipped.path.as_str().starts_with(".secondlook/")
    };
    for skipped in change.skipped.iter().filter(is_worth_telling) {
        output += &format!("Not shown: {skipped}\n");
    }
    Ok(ToolOutput::text(if output.is_empty() {
        "Nothing changed there.".to_owned()
    } else {
        output
    }))
}
