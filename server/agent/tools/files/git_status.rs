use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{paths, revision, truncation};
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use base::policy::Access;
use base::text::count;
use repo::RenamedSecrets;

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
        let (workspace, path) = (context.snapshot.workspace(), context.path(&self.path)?);
        let repository = &workspace.repository;
        if !repository.is_repo() {
            return Ok(revision::no_repository(json!({"clean": true, "entries": []})));
        }
        let overview = repository.overview(&path, self.include_untracked.unwrap_or(true));
        let (overview, hidden) = tokio::try_join!(overview, RenamedSecrets::now(workspace))?;
        let (protected, mut entries): (Vec<_>, Vec<_>) = overview.entries.iter().partition(|it| {
            it.renamed_from.iter().chain([&it.name]).any(|name| hidden.covers(name))
        });
        let more =
            truncation::shorten(&mut entries, self.max_entries.unwrap_or(1_000), "max_entries");
        let mut warnings = Vec::from_iter(more.clone());
        if !protected.is_empty() {
            warnings.push(format!("not listed: {}", count(protected.len(), "protected path")));
        }
        let described = entries.into_iter().filter_map(|entry| {
            let (path, index, worktree) =
                (repository.inside(&entry.name)?, entry.index, entry.worktree);
            let original = entry.renamed_from.as_ref().and_then(|name| repository.inside(name));
            let from = original.as_ref().map(|path| format!("{path} -> ")).unwrap_or_default();
            let data = json!({"path": path, "original_path": original, "index_status": index,
                "worktree_status": worktree});
            Some((format!("{index}{worktree} {from}{path}"), data))
        });
        let (rows, entries): (Vec<_>, Vec<_>) = described.unzip();
        let branch = overview.branch.as_deref().unwrap_or("a detached HEAD");
        let text =
            format!("On {branch}\n{}", truncation::rows(rows, &warnings, "Nothing changed."));
        let data = json!({
            "is_repo": true,
            "branch": overview.branch,
            "head": overview.head,
            "upstream": overview.upstream,
            "ahead": overview.ahead,
            "behind": overview.behind,
            "clean": overview.entries.is_empty(),
            "entries": entries,
            "truncated": more.is_some(),
            "warnings": warnings,
        });
        Ok(ToolOutput::new(text, data))
    }
}
