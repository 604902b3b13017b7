//! The part that files which are not reviewed play in checks across files.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{Change, FileChange, Revision, SkipReason, provenance};
use base::finding::Span;
use base::path::RepoPath;

impl Change {
    /// The reviewed files and the generated ones. Generated code is not reviewed, but what it stops
    /// defining is missed all the same.
    pub fn with_generated_files(&self) -> Vec<FileChange> {
        let is_generated = |file: &&FileChange| {
            self.skipped
                .iter()
                .any(|skipped| skipped.path == file.path && skipped.reason == SkipReason::Generated)
        };
        self.files.iter().chain(self.machine_made.iter().filter(is_generated)).cloned().collect()
    }

    /// The files of these spans that would have been skipped as excluded, generated or vendored if
    /// the change had touched them.
    pub async fn would_skip(&self, mut sites: Vec<&Span>) -> Result<BTreeSet<RepoPath>> {
        sites.dedup_by(|a, b| a.path == b.path);
        sites.retain(|site| self.files.iter().all(|file| file.path != site.path));
        let (Revision::Tree(start), false) = (&self.start, sites.is_empty()) else {
            return Ok(BTreeSet::new());
        };
        let paths: Vec<_> = sites.iter().map(|site| &site.path).collect();
        let attributes =
            self.new.workspace().repository.attributes_and_markers(start, &paths).await?;
        let skipped = sites.into_iter().filter(|Span { path, text, .. }| {
            let attributes = attributes.get(path.as_str()).copied().unwrap_or_default();
            self.exclude.matches(path.as_str())
                || provenance::of(path, attributes, text.as_str()).is_some()
        });
        Ok(skipped.map(|site| site.path.clone()).collect())
    }
}
