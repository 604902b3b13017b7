//! The protected files in git's history and index, under whatever names they have been given.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use crate::git::Delta;
use crate::{Snapshot, Workspace};
use base::path::RepoPath;

/// The names that protected files have been renamed to, which stay protected. Names here are from
/// the top of the working tree, since a file may move in from outside.
pub struct RenamedSecrets {
    workspace: Arc<Workspace>,
    renamed: HashSet<String>,
}

impl RenamedSecrets {
    /// Follows the renames in HEAD's recent history and in the index.
    pub async fn now(workspace: &Arc<Workspace>) -> Result<Self> {
        let repository = &workspace.repository;
        let find = async {
            let mut secrets = Self { workspace: Arc::clone(workspace), renamed: HashSet::new() };
            if repository.is_repo()
                && let Some(head) = repository.commit_if_any("HEAD").await?
            {
                secrets.follow_history(&head).await?;
                secrets.follow(&repository.staged_deltas(Some(&head)).await?);
            }
            Ok(secrets.renamed)
        };
        let renamed = workspace.renamed.get_or_run(repository.stamp(), "", Box::pin(find)).await?;
        Ok(Self { workspace: Arc::clone(workspace), renamed })
    }

    /// Also follows those in the recent history of `commit`.
    pub async fn with_history(workspace: &Arc<Workspace>, commit: &str) -> Result<Self> {
        let stamp = workspace.repository.stamp();
        let mut secrets = Self::now(workspace).await?;
        let find = async {
            secrets.follow_history(commit).await?;
            Ok(secrets.renamed)
        };
        let renamed = workspace.renamed.get_or_run(stamp, commit, Box::pin(find)).await?;
        Ok(Self { workspace: Arc::clone(workspace), renamed })
    }

    async fn follow_history(&mut self, tip: &str) -> Result<()> {
        let workspace = Arc::clone(&self.workspace);
        // Looking for renames reads files, so it is done only where a protected name vanished.
        for (commit, names) in workspace.repository.recent_deletions(tip).await? {
            if names.iter().any(|name| self.covers(name)) {
                self.follow(&workspace.repository.deltas_of(&commit).await?);
            }
        }
        Ok(())
    }

    /// Adds the names that protected files get in these changes.
    pub fn follow(&mut self, deltas: &[Delta]) {
        // Git sees no rename onto a file that was there already, but the content gives it away.
        let gone = deltas
            .iter()
            .filter(|delta| delta.new.is_none())
            .filter_map(|delta| delta.old.as_ref());
        let gone: HashSet<_> =
            gone.filter(|old| self.covers(&old.name)).filter_map(|old| old.id.as_ref()).collect();
        for (old, new) in
            deltas.iter().filter_map(|delta| delta.old.as_ref().zip(delta.new.as_ref()))
        {
            if self.covers(&old.name) || new.id.as_ref().is_some_and(|id| gone.contains(id)) {
                self.renamed.insert(new.name.clone());
            }
        }
    }

    /// Whether a file of this name is protected, by the policy or through a rename.
    pub fn covers(&self, name: &str) -> bool {
        let path = self.workspace.repository.inside(name).or_else(|| RepoPath::new(name).ok());
        self.renamed.contains(name)
            || path.is_none_or(|path| self.workspace.policy.is_protected(&path))
    }

    /// Makes the snapshot treat the renamed files as protected.
    pub fn apply_to(&self, snapshot: &Snapshot) {
        let repository = &self.workspace.repository;
        snapshot.protect(self.renamed.iter().filter_map(|name| repository.inside(name)));
    }
}
