//! A workspace that is part of a repository, or in none.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;

use super::Repository;
use base::path::{RepoPath, canonical};
use base::store;

impl Repository {
    /// Opens the repository with `folder` as its root, wherever the top of the working tree is. A
    /// folder in no repository gets one in the user's cache in place of a git directory.
    pub async fn for_workspace(folder: &Path) -> Result<Self> {
        let root = canonical(folder);
        ensure!(root.is_dir(), "{} is not a folder", folder.display());
        if let Some(whole) = Self::around(&root).await? {
            let below = RepoPath::within(&whole.root, &root)?;
            let prefix = if root == whole.root { String::new() } else { format!("{below}/") };
            return Ok(Self { root, prefix: Some(prefix), ..whole });
        }
        let home =
            etcetera::choose_base_strategy().context("cannot find the home folder; set HOME");
        let name = store::digest([&*root.to_string_lossy()]);
        let place = home?.cache_dir().join("secondlook").join("folders").join(&name[..16]);
        Ok(Self { prefix: None, ..Self::new(root, place.clone(), place) })
    }

    /// Whether the root is in a git repository at all.
    pub fn is_repo(&self) -> bool {
        self.prefix.is_some()
    }

    /// The path below the root for a name from the top of the working tree.
    pub fn inside(&self, name: &str) -> Option<RepoPath> {
        RepoPath::new(name.strip_prefix(self.prefix())?).ok()
    }

    /// Where the root is in the working tree: empty at the top, and otherwise ending in `/`.
    pub(super) fn prefix(&self) -> &str {
        self.prefix.as_deref().unwrap_or_default()
    }
}
