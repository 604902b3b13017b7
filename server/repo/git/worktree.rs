//! A second working tree, on a branch of its own.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Repository;

impl Repository {
    /// Checks HEAD out in `folder` on a new branch, and opens that worktree.
    pub async fn add_worktree(&self, folder: &Path, branch: &str) -> Result<Self> {
        let name = folder.to_str().context("the worktree's folder has a name that is not UTF-8")?;
        self.run(&["worktree", "add", "--quiet", "-b", branch, "--", name, "HEAD"], b"").await?;
        Self::discover(folder).await
    }

    /// Removes a worktree and its branch. Fails if either holds any work.
    pub async fn remove_worktree(&self, worktree: &Self, branch: &str) -> Result<()> {
        ensure!(worktree.ignored_paths().await?.is_empty(), "git would delete the ignored files");
        self.run(&["worktree", "remove", "--", &worktree.root.to_string_lossy()], b"").await?;
        self.run(&["branch", "--delete", "--", branch], b"").await.map(drop)
    }
}
