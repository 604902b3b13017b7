//! The paths that may have changed, before any content is read.

use anyhow::Result;

use super::{Base, SkipReason, Skipped, Snapshot};
use crate::base::path::RepoPath;
use crate::services::git::{Difference, Differences};

#[derive(Clone, Debug)]
pub struct Touched {
    pub path: RepoPath,
    pub(super) renamed_from: Option<RepoPath>,
    pub(super) difference: Difference,
    /// Only an unsaved buffer suggests that it changed; git saw no difference.
    pub(super) unsaved_only: bool,
    /// Git stores something other than what is on disk.
    pub(super) filtered: bool,
}

impl Touched {
    /// Every path in the selection that differs, and those whose names cannot be used.
    pub(super) async fn all(
        old: &str,
        new: &Snapshot,
        selection: &[RepoPath],
    ) -> Result<(Vec<Self>, Vec<Skipped>)> {
        let repository = &new.workspace().repository;
        let differences = match new.base() {
            Base::WorkingTree => repository.diff_working_tree(old).await?,
            Base::Index => repository.diff_index(old).await?,
            Base::Tree(tree) => repository.diff_trees(old, tree).await?,
        };
        Self::select(new, differences, new.unsaved(), selection).await
    }

    /// Just these paths of the working tree, without looking at the rest of it.
    pub async fn only(old: &str, new: &Snapshot, paths: &[RepoPath]) -> Result<Vec<Self>> {
        let staged = new.workspace().repository.diff_index(old).await?;
        let (mut touched, _) = Self::select(new, staged, paths.iter().cloned(), paths).await?;
        for file in &mut touched {
            file.difference.unmerged = false;
        }
        Ok(touched)
    }

    async fn select(
        new: &Snapshot,
        differences: Differences,
        unsaved: impl IntoIterator<Item = RepoPath>,
        selection: &[RepoPath],
    ) -> Result<(Vec<Self>, Vec<Skipped>)> {
        let repository = &new.workspace().repository;
        new.protect_renamed(&differences);
        let (mut touched, mut skipped) = (Vec::new(), Vec::new());
        for path in unsaved.into_iter().filter(|path| path.is_selected_by(selection)) {
            if !differences.contains_key(path.as_str().as_bytes())
                && !repository.is_ignored(&path).await?
            {
                touched.push(Self { unsaved_only: true, ..Self::new(path, Difference::default()) });
            }
        }
        for (name, difference) in differences {
            let path = RepoPath::new(String::from_utf8_lossy(&name).as_ref())?;
            let file = Self::new(path, difference);
            if !file.names().any(|path| path.is_selected_by(selection)) {
                continue;
            }
            if str::from_utf8(&name).is_ok() {
                touched.push(file);
            } else {
                let detail = "its name is not UTF-8; rename it";
                skipped.push(Skipped::new(file.path, SkipReason::Unreadable).because(detail));
            }
        }
        touched.sort_by(|a, b| a.path.cmp(&b.path));
        if *new.base() == Base::WorkingTree && !touched.is_empty() {
            let paths: Vec<_> = touched.iter().map(|file| &file.path).collect();
            let filtered = repository.filtered(&paths).await?;
            for file in &mut touched {
                file.filtered = filtered.contains(file.path.as_str());
            }
        }
        Ok((touched, skipped))
    }

    fn new(path: RepoPath, difference: Difference) -> Self {
        let old_name =
            difference.renamed_from.as_deref().and_then(|name| str::from_utf8(name).ok());
        let renamed_from = old_name.and_then(|name| RepoPath::new(name).ok());
        Self { path, renamed_from, difference, unsaved_only: false, filtered: false }
    }

    fn names(&self) -> impl Iterator<Item = &RepoPath> {
        std::iter::once(&self.path).chain(&self.renamed_from)
    }

    pub(super) fn old_path(&self) -> &RepoPath {
        self.renamed_from.as_ref().unwrap_or(&self.path)
    }
}
