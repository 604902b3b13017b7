//! A merge that is in progress.

use anyhow::Result;

use super::{Repository, TIME_LIMIT, succeeded, trimmed};
use base::{process, store};

/// A merge that has begun and is not committed.
pub struct MergeInProgress {
    /// The commit that is being merged in.
    pub incoming: String,
    /// A commit of what git merges by itself, with our side of each conflict. Whatever differs from
    /// it is the work of whoever merges. No ref leads to it.
    pub automatic: String,
}

impl Repository {
    /// The merge into `head` that is in progress. `None` if there is none, or git cannot repeat it,
    /// as in a repository that is read-only.
    pub async fn merge_in_progress(&self, head: &str) -> Result<Option<MergeInProgress>> {
        let mut merge: Option<MergeInProgress> = None;
        for name in &self.incoming_commits()? {
            let ours = merge.as_ref().map_or(head, |merge| &merge.automatic);
            let Some(incoming) = self.commit_if_any(name).await? else { return Ok(None) };
            let Some(automatic) = self.merge_commit(ours, &incoming).await? else {
                return Ok(None);
            };
            merge = Some(MergeInProgress { incoming, automatic });
        }
        Ok(merge)
    }

    /// The names of the commits that are being merged in. An octopus merge has several.
    pub(crate) fn incoming_commits(&self) -> Result<Vec<String>> {
        let read = |name: &str| -> Result<String> {
            let bytes = store::read_if_present(&self.git_dir.join(name))?.unwrap_or_default();
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let heads = read("MERGE_HEAD")?;
        if !heads.is_empty() {
            return Ok(heads.lines().map(str::to_owned).collect());
        }
        // Only its message records a squash merge, and lists the newest commit first.
        let message = read("SQUASH_MSG")?;
        let log = message.strip_prefix("Squashed commit of the following:\n\ncommit ");
        Ok(log
            .and_then(|log| log.split_whitespace().next())
            .into_iter()
            .map(str::to_owned)
            .collect())
    }

    /// Commits the merge of two commits, with the side of `head` in each conflict.
    pub(crate) async fn merge_commit(&self, head: &str, incoming: &str) -> Result<Option<String>> {
        let merge = ["merge-tree", "--write-tree", "--allow-unrelated-histories", "-Xours"];
        // A conflict that no side settles, such as a deleted file, still gives a tree.
        let merged = self.attempt(&[&merge[..], &[head, incoming]].concat(), b"").await?;
        let merged = trimmed(&merged.stdout);
        let Some(tree) = merged.lines().next() else { return Ok(None) };
        Ok(self.commit_without_ref(tree, &[head, incoming], "Automatic merge").await.ok())
    }

    /// Makes a commit to compare with. No ref leads to it, so it is never pushed.
    pub(crate) async fn commit_without_ref(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String> {
        let arguments = ["commit-tree", "--no-gpg-sign", "-m", message, tree];
        let mut command = self.command(&arguments);
        command.args(parents.iter().flat_map(|parent| ["-p", parent]));
        // The same commit must get the same id each time.
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "secondlook");
            command.env(format!("GIT_{role}_EMAIL"), "secondlook@noreply.invalid");
            command.env(format!("GIT_{role}_DATE"), "@4000000000 +0000");
        }
        let output = process::output(command, b"", TIME_LIMIT).await?;
        Ok(trimmed(&succeeded(output, &arguments)?))
    }
}
