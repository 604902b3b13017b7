//! Moves the user's checkout after a push. Each move names the HEAD that it was planned for, since
//! they may have committed or switched meanwhile.

use anyhow::{Result, ensure};

use super::commits::listed;
use super::{Head, Repository, failure};
use base::path::RepoPath;

const UNFINISHED: [(&str, &str); 5] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
];

impl Repository {
    /// Names the operation, such as "a rebase", that has to be finished before anything is
    /// committed, if there is one.
    pub async fn unfinished_operation(&self) -> Result<Option<&'static str>> {
        for (name, operation) in UNFINISHED {
            let is_ref = name.ends_with("_HEAD") && self.commit_if_any(name).await?.is_some();
            if is_ref || self.git_dir.join(name).is_dir() {
                return Ok(Some(operation));
            }
        }
        Ok((!self.line(&["ls-files", "--unmerged"]).await?.is_empty()).then_some("a conflict"))
    }

    /// Brings the checkout to `commit`, unless that would touch a file with uncommitted changes.
    pub async fn move_checkout(&self, from: &Head, commit: &str) -> Result<()> {
        let old = self.still_at(from).await?;
        self.line_if_any(&["update-index", "-q", "--refresh"]).await?;
        self.line(&["read-tree", "-m", "-u", old, commit]).await?;
        self.line(&["update-ref", "-m", "secondlook: pushed", "HEAD", commit, old]).await.map(drop)
    }

    /// Makes `commit`, which was made of these paths, the current one, on a new branch if one is
    /// named. No file changes.
    pub async fn adopt(
        &self,
        from: &Head,
        commit: &str,
        paths: &[RepoPath],
        new_branch: Option<&str>,
    ) -> Result<()> {
        let old = self.still_at(from).await?;
        if let Some(branch) = new_branch {
            let name = self.branch_ref(branch).await?;
            self.line(&["update-ref", &name, old, ""]).await?;
            self.line(&["symbolic-ref", "HEAD", &name]).await?;
        }
        self.line(&["update-ref", "-m", "secondlook: commit", "HEAD", commit, old]).await?;
        // With no path it would reset them all.
        if !paths.is_empty() {
            let reset = [
                "--literal-pathspecs",
                "reset",
                "--quiet",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
            ];
            self.run(&reset, &listed(paths)).await?;
        }
        Ok(())
    }

    async fn still_at<'a>(&self, head: &'a Head) -> Result<&'a str> {
        ensure!(self.head().await? == *head, failure("HEAD has moved meanwhile".to_owned()));
        Ok(head.commit.as_deref().unwrap_or_default())
    }
}
