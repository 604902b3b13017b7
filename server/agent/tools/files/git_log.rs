use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::revision::{self, RevisionArgument};
use super::{paths, truncation};
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use base::path::RepoPath;
use base::policy::Access;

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
            return Ok(revision::no_repository(json!({"commits": []})));
        }
        let (path, written) =
            (context.path(&self.path)?, self.revision.as_deref().unwrap_or("HEAD"));
        let (most, mut commits) = (self.max_count.unwrap_or(20).min(100), Vec::new());
        if written != "HEAD" || repository.commit_if_any(written).await?.is_some() {
            let range = range(context, written, &path).await?;
            commits = repository.commits(&range, Some(&path), self.skip, most + 1).await?;
        }
        let more = (commits.len() > most)
            .then(|| format!("there are more; set `skip` to {}", self.skip + most));
        commits.truncate(most);
        let rows = commits.iter().map(|it| {
            format!("{} {:.10} {}: {}", it.short_hash, it.author_date, it.author_name, it.subject)
        });
        let data = json!({
            "is_repo": true,
            "ref": written,
            "path": path.to_string(),
            "commits": commits,
            "truncated": more.is_some(),
            "warnings": more.as_slice(),
        });
        Ok(ToolOutput::new(truncation::rows(rows, more.as_slice(), "There are no commits."), data))
    }
}

/// The same range between commit ids.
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
