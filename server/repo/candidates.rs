//! The paths that may have changed, before any content is read.

use anyhow::Result;

use crate::git::{Attributes, Difference, Differences};
use crate::{Content, Revision, SkipReason, Skipped, Snapshot, provenance};
use base::path::RepoPath;

#[derive(Clone, Debug)]
pub struct CandidatePath {
    pub path: RepoPath,
    pub(crate) renamed_from: Option<RepoPath>,
    pub(crate) difference: Difference,
    /// Only an unsaved buffer suggests that it changed; git saw no difference.
    pub(crate) unsaved_only: bool,
    pub(crate) attributes: Attributes,
    old_attributes: Attributes,
}

impl CandidatePath {
    /// Every path in the selection that differs, and those whose names cannot be used.
    pub async fn all(
        old: &str,
        new: &Snapshot,
        selection: &[RepoPath],
    ) -> Result<(Vec<Self>, Vec<Skipped>)> {
        let repository = &new.workspace().repository;
        let differences = match new.base() {
            Revision::WorkingTree => repository.diff_working_tree(old).await?,
            Revision::Index => repository.diff_index(old).await?,
            Revision::Tree(tree) => repository.diff_trees(old, tree).await?,
        };
        Self::select(old, new, differences, new.unsaved(), selection).await
    }

    /// Just these paths of the working tree, without looking at the rest of it.
    pub async fn only(old: &str, new: &Snapshot, paths: &[RepoPath]) -> Result<Vec<Self>> {
        let staged = new.workspace().repository.diff_index(old).await?;
        let (mut touched, _) = Self::select(old, new, staged, paths.iter().cloned(), paths).await?;
        for file in &mut touched {
            file.difference.unmerged = false;
        }
        Ok(touched)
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
        if !touched.is_empty() {
            Self::read_attributes(old, new, &mut touched).await?;
        }
        Ok((touched, skipped))
    }

    async fn read_attributes(old: &str, new: &Snapshot, touched: &mut [Self]) -> Result<()> {
        let repository = &new.workspace().repository;
        let (old_paths, paths): (Vec<_>, Vec<_>) =
            touched.iter().map(|file| (file.old_path(), &file.path)).unzip();
        let current = async {
            match new.base() {
                Revision::WorkingTree => repository.attributes_on_disk(&paths).await,
                Revision::Index => repository.attributes_in_index(&paths).await,
                Revision::Tree(tree) => repository.attributes_in_tree(tree, &paths).await,
            }
        };
        let (before, after) =
            tokio::try_join!(repository.attributes_in_tree(old, &old_paths), current)?;
        for file in touched {
            file.old_attributes = before.get(file.old_path().as_str()).copied().unwrap_or_default();
            file.attributes = after.get(file.path.as_str()).copied().unwrap_or_default();
            // The index and commits hold what git has filtered already.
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

    /// As much of that as is known before anything is read.
    pub(crate) fn provenance_by_name(&self) -> Option<SkipReason> {
        self.provenance(&Content::Missing, &Content::Missing)
    }

    fn new(path: RepoPath, difference: Difference) -> Self {
        let old_name =
            difference.renamed_from.as_deref().and_then(|name| str::from_utf8(name).ok());
        let renamed_from = old_name.and_then(|name| RepoPath::new(name).ok());
        let (attributes, old_attributes) = Default::default();
        Self { path, renamed_from, difference, unsaved_only: false, attributes, old_attributes }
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
