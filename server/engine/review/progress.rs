//! Which of the changed files the finder has finished with.

use std::collections::{BTreeMap, BTreeSet};

use super::bundle::{Bundle, BundlePlan};
use super::finder::{FileResult, FinderSummary};
use super::report::ReviewReport;
use super::rules::SETTINGS;
use base::gap::{Gap, GapReason};
use base::path::RepoPath;
use repo::{Change, SkipReason, Skipped};

/// The finder's progress through the changed files.
pub struct FinderProgress {
    total: usize,
    unfinished: BTreeMap<RepoPath, Unfinished>,
    too_large: BTreeMap<RepoPath, Skipped>,
    /// The finders' summaries, each with the files whose results hold it.
    summaries: BTreeMap<FinderSummary, BTreeSet<RepoPath>>,
    /// The names of the rules that were cut to fit.
    cut_rules: BTreeSet<String>,
    /// The lines of each file, from 1, that were cut to fit.
    long_lines: BTreeMap<RepoPath, BTreeSet<usize>>,
    /// For each file that may have a finding which could not be read, why not.
    unread_findings: BTreeMap<RepoPath, String>,
    /// The files whose results came from the cache.
    reused: BTreeSet<RepoPath>,
    /// The files that the budget had no room for.
    over_budget: BTreeSet<RepoPath>,
}

/// A file whose review is not complete.
#[derive(Default)]
struct Unfinished {
    /// The number of its pieces in bundles that are still to be reviewed.
    pieces: usize,
    so_far: FileResult,
}

impl FinderProgress {
    /// Starts with every file of the change unfinished.
    pub fn of(change: &Change) -> Self {
        let unfinished = change.files.iter().map(|file| (file.path.clone(), Unfinished::default()));
        Self {
            total: change.files.len(),
            unfinished: unfinished.collect(),
            too_large: BTreeMap::new(),
            summaries: BTreeMap::new(),
            cut_rules: BTreeSet::new(),
            long_lines: BTreeMap::new(),
            unread_findings: BTreeMap::new(),
            reused: BTreeSet::new(),
            over_budget: BTreeSet::new(),
        }
    }

    /// The number of files that are done, and of all files.
    pub fn counts(&self) -> (usize, usize) {
        (self.total - self.unfinished.len(), self.total)
    }

    /// Marks a file as done with a result from the cache.
    pub fn reuse(&mut self, path: &RepoPath, result: &FileResult) {
        self.reused.insert(path.clone());
        self.unfinished.remove(path);
        self.note(path, result);
    }

    /// Records that the budget ended before a bundle was finished.
    pub fn note_end_of_budget(&mut self, bundle: &Bundle) {
        self.over_budget.extend(bundle.paths().cloned());
    }

    /// Records a plan's pieces and what was too large for them, and returns its bundles.
    pub fn accept(&mut self, plan: BundlePlan) -> Vec<Bundle> {
        self.too_large
            .extend(plan.too_large.into_iter().map(|skipped| (skipped.path.clone(), skipped)));
        for (path, line) in plan.long_lines {
            self.long_lines.entry(path.clone()).or_default().insert(line);
            self.unfinished.entry(path).or_default().so_far.long_lines.push(line);
        }
        for path in plan.bundles.iter().flat_map(Bundle::paths) {
            self.unfinished.entry(path.clone()).or_default().pieces += 1;
        }
        plan.bundles
    }

    /// Records that some pieces of a file were reviewed, or moved to other bundles. Returns the
    /// file's whole result once no piece is left, if it is fit to be cached.
    pub fn close(
        &mut self,
        path: &RepoPath,
        pieces: usize,
        result: FileResult,
    ) -> Option<FileResult> {
        self.note(path, &result);
        let file = self.unfinished.get_mut(path)?;
        file.so_far.add(result);
        file.pieces -= pieces;
        if file.pieces > 0 {
            return None;
        }
        let whole = self.unfinished.remove(path)?.so_far;
        (!self.too_large.contains_key(path) && whole.unread_finding.is_none()).then_some(whole)
    }

    /// Writes the counts, the coverage, the skipped files and the summaries into `report`.
    pub fn finish(mut self, report: &mut ReviewReport) {
        for file in &mut report.coverage.files {
            file.model = !self.unfinished.contains_key(&file.path)
                && !self.too_large.contains_key(&file.path);
        }
        report.coverage.gaps.extend(self.cut_rules.iter().map(|name| {
            let detail =
                format!("The rules in {name} are too long, so the model saw only their start.");
            Gap {
                path: RepoPath::new(name).ok().filter(|_| name != SETTINGS),
                ..Gap::new(GapReason::Rules, &detail)
            }
        }));
        report.coverage.gaps.extend(self.long_lines.iter().filter_map(long_line_gap));
        report.coverage.gaps.extend(self.unread_findings.into_iter().map(|(path, cause)| {
            let detail = format!("A finding of the model's could not be read: {cause}.");
            Gap::in_file(path, GapReason::UnreadFinding, &detail)
        }));
        self.unfinished.retain(|path, _| !self.too_large.contains_key(path));
        report.reviewed = self.total - self.unfinished.len() - self.too_large.len();
        report.reused = self.reused.len();
        report.readings.retain(|file| {
            !self.unfinished.contains_key(&file.path) && !self.too_large.contains_key(&file.path)
        });
        for file in &mut report.readings {
            file.cached = self.reused.contains(&file.path);
        }
        report.skipped.extend(self.too_large.into_values());
        for path in self.unfinished.into_keys() {
            let is_over = self.over_budget.contains(&path);
            let reason = if is_over { SkipReason::BudgetEnded } else { SkipReason::ReviewFailed };
            report.skipped.push(Skipped::new(path, reason));
        }
        // A summary of several files is out of date once one of them has been reviewed anew.
        self.summaries.retain(|summary, files| summary.files.len() == files.len());
        report.summaries = self.summaries.into_keys().map(|summary| summary.text).collect();
        report.summaries.dedup();
    }

    fn note(&mut self, path: &RepoPath, result: &FileResult) {
        self.cut_rules.extend(result.cut_rules.iter().cloned());
        self.long_lines.entry(path.clone()).or_default().extend(&result.long_lines);
        self.unread_findings.extend(result.unread_finding.clone().map(|why| (path.clone(), why)));
        for summary in &result.summaries {
            self.summaries.entry(summary.clone()).or_default().insert(path.clone());
        }
    }
}

fn long_line_gap((path, lines): (&RepoPath, &BTreeSet<usize>)) -> Option<Gap> {
    let which = match (lines.first()?, lines.len() - 1) {
        (first, 0) => format!("Line {first} is"),
        (first, more) => format!("Line {first} and {more} more are"),
    };
    let detail = format!("{which} too long for the model, which saw only the start and the end.");
    Some(Gap::in_file(path.clone(), GapReason::LongLine, &detail))
}
