//! The `git_log` tool, which lists commits.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::revision::{self, RevisionArgument};
use super::{paths, truncation};
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use base::path::RepoPath;
use base::policy::Access;

/// The arguments of a call to `git_log`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GitLog {
    /// Only commits that changed this folder or file.
    path: String,
    /// A revision, or a range such as `main..HEAD`; HEAD by default.
    #[serde(rename = "ref")]
    revision: Option<String>,
    /// 20 by default.
    #[schemars(range(min = 1, max = 100))]
    max_count: Option<usize>,
    #[schemars(range(max = 10_000))]
    skip: usize,
}

/// A page of commits, newest first.
#[derive(Serialize)]
struct GitLogResult<'a> {
    is_repo: bool,
    #[serde(rename = "ref")]
    revision: &'a str,
    path: String,
    commits: Vec<LoggedCommit>,
    truncated: bool,
    warnings: &'a [String],
}

/// One commit of the list.
#[derive(Serialize)]
struct LoggedCommit {
    hash: String,
    short_hash: String,
    author_name: String,
    author_email: String,
    author_date: String,
    subject: String,
}

/// What is left of the result outside a repository.
#[derive(Default, Serialize)]
struct EmptyGitLogResult {
    commits: Vec<LoggedCommit>,
}

#[async_trait]
impl Tool for GitLog {
    const NAME: &'static str = "git_log";
    const DESCRIPTION: &'static str = "Lists commits, newest first.";

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        paths::reading(context, [&self.path])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let repository = &context.snapshot.workspace().repository;
        if !repository.is_repo() {
            return Ok(revision::no_repository(EmptyGitLogResult::default()));
        }
        let path = context.path(&self.path)?;
        let written = self.revision.as_deref().unwrap_or("HEAD");
        let most = self.max_count.unwrap_or(20).min(100);
        let mut commits = Vec::new();
        if written != "HEAD" || repository.commit_if_any(written).await?.is_some() {
            let range = range(context, written, &path).await?;
            commits = repository.commits(&range, Some(&path), self.skip, most + 1).await?;
        }
        let more = (commits.len() > most)
            .then(|| format!("there are more; set `skip` to {}", self.skip + most));
        commits.truncate(most);
        let commits = commits.into_iter().map(|commit| LoggedCommit {
            hash: commit.hash,
            short_hash: commit.short_hash,
            author_name: commit.author_name,
            author_email: commit.author_email,
            author_date: commit.author_date,
            subject: commit.subject,
        });
        let result = GitLogResult {
            is_repo: true,
            revision: written,
            path: path.to_string(),
            commits: commits.collect(),
            truncated: more.is_some(),
            warnings: more.as_slice(),
        };
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}

impl GitLogResult<'_> {
    fn to_text(&self) -> String {
        let rows = self.commits.iter().map(|commit| {
            let LoggedCommit { short_hash, author_date, author_name, subject, .. } = commit;
            format!("{short_hash} {author_date:.10} {author_name}: {subject}")
        });
        truncation::rows(rows, self.warnings, "There are no commits.")
    }
}

/// Rewrites a revision or a range of them with commit ids.
async fn range(context: &ToolContext, written: &str, path: &RepoPath) -> Result<String> {
    let dots = if written.contains("...") { "..." } else { ".." };
    let mut commits = Vec::new();
    for end in written.splitn(2, dots) {
        let end =
            RevisionArgument::named(context, if end.is_empty() { "HEAD" } else { end }).await?;
        paths::ensure_unprotected(&end.snapshot, path)?;
        commits.push(end.commit);
    }
    Ok(commits.join(dots))
}
