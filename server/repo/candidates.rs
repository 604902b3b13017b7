//! The paths that may have changed, before any content is read.

use anyhow::Result;

use crate::git::{Attributes, Difference, Differences};
use crate::{Content, Revision, SkipReason, Skipped, Snapshot, provenance};
use base::path::RepoPath;

/// A path that may have changed, with what git says about it. Its content has not been read.
#[derive(Clone, Debug)]
pub struct CandidatePath {
    /// Its name after the change.
    pub path: RepoPath,
    /// Its name before the change, if it was renamed.
    pub(crate) renamed_from: Option<RepoPath>,
    /// How git says that it differs.
    pub(crate) difference: Difference,
    /// Whether only an unsaved buffer suggests that it changed; git saw no difference.
    pub unsaved_only: bool,
    /// Its git attributes after the change.
    pub(crate) attributes: Attributes,
    old_attributes: Attributes,
}

impl CandidatePath {
    /// Lists every path in the selection that differs from the tree `old`, and separately those
    /// whose names cannot be used.
    pub async fn all(
        old: &str,
        new: &Snapshot,
        selection: &[RepoPath],
    ) -> Result<(Vec<Self>, Vec<Skipped>)> {
        let repository = &new.workspace().repository;
        // With no git nothing is known to have changed, so the files that are named count as new.
        let is_file = |path: &RepoPath| !path.under(&repository.root).is_dir();
        if !repository.is_repo() && !selection.is_empty() && selection.iter().all(is_file) {
            return Ok((Self::only(old, new, selection).await?, Vec::new()));
        }
        let differences = match new.base() {
            Revision::WorkingTree => repository.diff_working_tree(old).await?,
            Revision::Index => repository.diff_index(old).await?,
            Revision::Tree(tree) => repository.diff_trees(old, tree).await?,
        };
        Self::select(old, new, differences, new.unsaved(), selection).await
    }

    /// Makes candidates of just these paths of the working tree, without looking at the rest of it.
    pub async fn only(old: &str, new: &Snapshot, paths: &[RepoPath]) -> Result<Vec<Self>> {
        let staged = new.workspace().repository.diff_index(old).await?;
        let (mut candidates, _) =
            Self::select(old, new, staged, paths.iter().cloned(), paths).await?;
        for file in &mut candidates {
            file.difference.unmerged = false;
        }
        Ok(candidates)
    }

    async fn select(
        old: &str,
        new: &Snapshot,
        differences: Differences,
        unsaved: impl IntoIterator<Item = RepoPath>,
        selection: &[RepoPath],
    ) -> Result<(Vec<Self>, Vec<Skipped>)> {
        let repository = &new.workspace().repository;
        new.protect_renamed(&differences);
        let mut candidates = Vec::new();
        let mut skipped = Vec::new();
        for path in unsaved.into_iter().filter(|path| path.is_selected_by(selection)) {
            if !differences.contains_key(path.as_str().as_bytes())
                && !repository.is_ignored(&path).await?
            {
                candidates
                    .push(Self { unsaved_only: true, ..Self::new(path, Difference::default()) });
            }
        }
        for (name, difference) in differences {
            let path = RepoPath::new(String::from_utf8_lossy(&name).as_ref())?;
            let file = Self::new(path, difference);
            if !file.names().any(|path| path.is_selected_by(selection)) {
                continue;
            }
            if str::from_utf8(&name).is_ok() {
                candidates.push(file);
            } else {
                let detail = "its name is not UTF-8; rename it";
                skipped.push(
                    Skipped::new(file.path, SkipReason::Unreadable)
                        .judged_by_name()
                        .because(detail),
                );
            }
        }
        candidates.sort_by(|a, b| a.path.cmp(&b.path));
        if !candidates.is_empty() {
            Self::read_attributes(old, new, &mut candidates).await?;
        }
        Ok((candidates, skipped))
    }

    async fn read_attributes(old: &str, new: &Snapshot, candidates: &mut [Self]) -> Result<()> {
        let repository = &new.workspace().repository;
        let (old_paths, paths): (Vec<_>, Vec<_>) =
            candidates.iter().map(|file| (file.old_path(), &file.path)).unzip();
        let current = async {
            match new.base() {
                Revision::WorkingTree => repository.attributes_on_disk(&paths).await,
                Revision::Index => repository.attributes_in_index(&paths).await,
                Revision::Tree(tree) => repository.attributes_in_tree(tree, &paths).await,
            }
        };
        // A renamed file's new place is judged by the markers that were there before the change.
        let renamed = candidates.iter().filter(|file| file.renamed_from.is_some());
        let all: Vec<_> = old_paths.into_iter().chain(renamed.map(|file| &file.path)).collect();
        let (before, after) =
            tokio::try_join!(repository.attributes_and_markers(old, &all), current)?;
        for file in candidates {
            file.old_attributes = before.get(file.old_path().as_str()).copied().unwrap_or_default();
            file.attributes = after.get(file.path.as_str()).copied().unwrap_or_default();
            let marked = before.get(file.path.as_str()).filter(|was| was.marked);
            file.attributes.marked = marked.is_some();
            // The index and commits hold what git has filtered already.
            file.attributes.encoded &= *new.base() == Revision::WorkingTree;
            file.attributes.filtered &= *new.base() == Revision::WorkingTree;
        }
        Ok(())
    }

    /// Why the file is not the authors' own work. Both sides must say so, or else a change could
    /// get past a gate by adding an attribute, a header or a long line.
    pub(crate) fn provenance(&self, before: &Content, after: &Content) -> Option<SkipReason> {
        let of = |path, attributes, content: &Content| {
            provenance::of(path, attributes, content.text().map_or("", |text| text.as_str()))
        };
        let was = of(self.old_path(), self.old_attributes, before)?;
        let is_deleted = matches!(after, Content::Missing);
        let is = of(&self.path, self.attributes, if is_deleted { before } else { after })?;
        // Vendored files are not searched for credentials, which takes both sides' word too.
        Some(if is == SkipReason::Vendored { was } else { is })
    }

    /// As much of [`Self::provenance`] as is known before anything is read.
    pub(crate) fn provenance_by_name(&self) -> Option<SkipReason> {
        self.provenance(&Content::Missing, &Content::Missing)
    }

    fn new(path: RepoPath, difference: Difference) -> Self {
        let old_name =
            difference.renamed_from.as_deref().and_then(|name| str::from_utf8(name).ok());
        let renamed_from = old_name.and_then(|name| RepoPath::new(name).ok());
        Self {
            path,
            renamed_from,
            difference,
            unsaved_only: false,
            attributes: Attributes::default(),
            old_attributes: Attributes::default(),
        }
    }

    /// Its name, and its earlier name if it was renamed.
    pub fn names(&self) -> impl Iterator<Item = &RepoPath> {
        std::iter::once(&self.path).chain(&self.renamed_from)
    }

    /// Its name before the change.
    pub fn old_path(&self) -> &RepoPath {
        self.renamed_from.as_ref().unwrap_or(&self.path)
    }
}
