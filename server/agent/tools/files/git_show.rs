//! The `git_show` tool, which shows a commit, or a file as it was in one.

use anyhow::{Context, Result};
use async_trait::async_trait;
use futures::future::try_join;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paths;
use super::revision::{self, RevisionArgument};
use super::truncation::Truncation;
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use base::path::RepoPath;
use base::policy::Access;
use base::secrets;
use repo::unified::{self, DiffOptions, DiffSummary, UnifiedDiff};
use repo::{Workspace, pictures};

/// The arguments of a call to `git_show`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GitShow {
    /// A commit, or `COMMIT:PATH` with a path from the root; HEAD by default.
    rev: Option<String>,
    /// Only the changes to this file or folder.
    path: Option<String>,
    /// Several of them.
    paths: Vec<String>,
    /// True by default. A merge is compared with its first parent.
    include_diff: Option<bool>,
    /// 3 by default.
    #[schemars(range(max = 20))]
    context_lines: Option<u32>,
    /// 262144 by default. A result also ends after 2000 lines.
    #[schemars(range(min = 1, max = 1_048_576))]
    max_bytes: Option<usize>,
}

/// A commit or one of its files. [`Truncation::output`] adds its own fields.
#[derive(Serialize)]
struct GitShowResult<'a> {
    is_repo: bool,
    rev: &'a str,
    /// The commit's message and diff, or the file's text.
    content: &'a str,
    /// The files in the diff.
    files: &'a [DiffSummary],
}

/// What is left of the result outside a repository.
#[derive(Default, Serialize)]
struct EmptyGitShowResult {
    content: &'static str,
    files: Vec<DiffSummary>,
}

#[async_trait]
impl Tool for GitShow {
    const NAME: &'static str = "git_show";
    const DESCRIPTION: &'static str =
        "Shows a commit's message and diff, or a file as it was then.";
    const FOR_CLIENTS: &'static [&'static str] = &["paths", "context_lines", "max_bytes"];

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let mut needs = paths::reading(context, self.paths.iter().chain(&self.path))?;
        needs.extend(self.target()?.1.map(Access::Read));
        Ok(needs)
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let workspace = context.snapshot.workspace();
        if !workspace.repository.is_repo() {
            return Ok(revision::no_repository(EmptyGitShowResult::default()));
        }
        let (name, file) = self.target()?;
        let revision = RevisionArgument::named(context, name).await?;
        let selection = paths::all(context, self.paths.iter().chain(&self.path))?;
        let options = DiffOptions::new(&selection, self.context_lines, self.max_bytes);
        let shown = match file {
            Some(path) => {
                let text =
                    paths::text(&revision.snapshot, &path, "name a file of that commit").await?;
                UnifiedDiff {
                    text: pictures::redacted_without(&path, &text).as_str().to_owned(),
                    ..UnifiedDiff::default()
                }
            }
            None => self.commit(workspace, revision, &options).await?,
        };
        let cut = Truncation::of(context, &shown.text, options.max_bytes);
        let rev = self.rev.as_deref().unwrap_or(name);
        let result = GitShowResult { is_repo: true, rev, content: cut.kept, files: &shown.files };
        Ok(cut.output(result, shown.warnings))
    }
}

impl GitShow {
    /// The revision, and the file if one is named.
    fn target(&self) -> Result<(&str, Option<RepoPath>)> {
        let written = self.rev.as_deref().unwrap_or("HEAD");
        // A colon between braces is part of a time or a search, as in `main@{10:30}`.
        let is_closed = |name: &str| name.matches('{').count() == name.matches('}').count();
        Ok(match written.split_once(':').filter(|(name, _)| is_closed(name)) {
            Some((name, path)) => (name, Some(RepoPath::new(path)?)),
            None => (written, None),
        })
    }

    async fn commit(
        &self,
        workspace: &Workspace,
        revision: RevisionArgument,
        options: &DiffOptions<'_>,
    ) -> Result<UnifiedDiff> {
        let RevisionArgument { commit, mut hidden, .. } = revision;
        let repository = &workspace.repository;
        let diff = async {
            if !self.include_diff.unwrap_or(true) {
                return Ok(UnifiedDiff::default());
            }
            let deltas = repository.deltas_of(&commit).await?;
            hidden.follow(&deltas);
            unified::render(workspace, &hidden, deltas, options).await
        };
        let (mut shown, mut about) =
            try_join(diff, repository.commits(&commit, None, 0, 1)).await?;
        let about = about.pop().context("no commit")?;
        let mut heading = format!("commit {commit}\n");
        if about.parents.contains(' ') {
            heading += &format!("Merge: {}\n", about.parents);
        }
        heading += &format!("Author: {} <{}>\n", about.author_name, about.author_email);
        heading += &format!("Date:   {}\n\n", about.author_date);
        for line in secrets::redact(&about.message).lines() {
            heading += &format!("    {line}\n");
        }
        shown.text.insert_str(0, &(heading + "\n"));
        Ok(shown)
    }
}
