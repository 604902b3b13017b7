//! Which of the changed files the finder has finished with.

use std::collections::{BTreeMap, BTreeSet};

use super::bundle::{Bundle, BundlePlan};
use super::finder::{FileResult, FinderSummary};
use super::report::ReviewReport;
use base::path::RepoPath;
use repo::{Change, SkipReason, Skipped};

pub struct Coverage {
    total: usize,
    unfinished: BTreeMap<RepoPath, Unfinished>,
    too_large: BTreeMap<RepoPath, Skipped>,
    /// With the files whose results hold each.
    summaries: BTreeMap<FinderSummary, BTreeSet<RepoPath>>,
    reused: usize,
}

#[derive(Default)]
struct Unfinished {
    /// Those in bundles that are still to be reviewed.
    pieces: usize,
    so_far: FileResult,
}

impl Coverage {
    pub fn of(change: &Change) -> Self {
        let unfinished = change.files.iter().map(|it| (it.path.clone(), Unfinished::default()));
        let (too_large, summaries) = Default::default();
        let (total, unfinished) = (change.files.len(), unfinished.collect());
        Self { total, unfinished, too_large, summaries, reused: 0 }
    }

    /// The files that are done, and all of them.
    pub fn progress(&self) -> (usize, usize) {
        (self.total - self.unfinished.len(), self.total)
    }

    pub fn reuse(&mut self, path: &RepoPath, result: &FileResult) {
        self.reused += 1;
        self.unfinished.remove(path);
        self.note_summaries(path, result);
    }

    pub fn accept(&mut self, plan: BundlePlan) -> Vec<Bundle> {
        self.too_large.extend(plan.too_large.into_iter().map(|it| (it.path.clone(), it)));
        for path in plan.bundles.iter().flat_map(Bundle::paths) {
            self.unfinished.entry(path.clone()).or_default().pieces += 1;
        }
        plan.bundles
    }

    /// Counts off pieces that were reviewed or packed anew, and returns the file's whole result
    /// once there are none left.
    pub fn close(
        &mut self,
        path: &RepoPath,
        pieces: usize,
        result: FileResult,
    ) -> Option<FileResult> {
        self.note_summaries(path, &result);
        let file = self.unfinished.get_mut(path)?;
        file.so_far.add(result);
        file.pieces -= pieces;
        if file.pieces > 0 {
            return None;
        }
        let whole = self.unfinished.remove(path)?.so_far;
        (!self.too_large.contains_key(path)).then_some(whole)
    }

    pub fn finish(mut self, report: &mut ReviewReport) {
        self.unfinished.retain(|path, _| !self.too_large.contains_key(path));
        report.reviewed = self.total - self.unfinished.len() - self.too_large.len();
        report.reused = self.reused;
        report.skipped.extend(self.too_large.into_values());
        let failed = self.unfinished.into_keys();
        report.skipped.extend(failed.map(|path| Skipped::new(path, SkipReason::ReviewFailed)));
        // A summary of several files is out of date once one of them has been reviewed anew.
        self.summaries.retain(|summary, files| summary.files.len() == files.len());
        report.summaries = self.summaries.into_keys().map(|summary| summary.text).collect();
        report.summaries.dedup();
    }

    fn note_summaries(&mut self, path: &RepoPath, result: &FileResult) {
        for summary in &result.summaries {
            self.summaries.entry(summary.clone()).or_default().insert(path.clone());
        }
    }
}
