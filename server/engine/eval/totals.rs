//! The figures of an evaluation. Counts are summed over the runs that were scored, and ratios are
//! taken of the sums.

use std::time::Duration;

use serde::Serialize;

use super::case::CaseTask;
use super::results::{CaseResult, CaseRun};
use super::score::Score;

/// The counts and ratios over all runs of an evaluation.
#[derive(Debug, Default, Serialize)]
pub struct Totals {
    /// The number of runs, however they ended.
    pub runs: usize,
    /// The number of runs that ended with an error.
    pub errors: usize,
    /// The number of runs that were skipped.
    pub skipped: usize,
    /// The number of runs that had not finished when the evaluation stopped.
    pub unfinished: usize,
    /// The figures of the review cases.
    pub review: ReviewTotals,
    /// The figures of the proof cases.
    pub proof: ProofTotals,
    /// The figures of the fix cases.
    pub fix: FixTotals,
}

/// The figures of the scored reviews. A ratio is `None` when there is nothing to divide by.
#[derive(Debug, Default, Serialize)]
pub struct ReviewTotals {
    /// The number of reviews.
    pub runs: usize,
    /// The number of findings that they reported.
    pub findings: usize,
    /// The number of faults that they should have found.
    pub expected: usize,
    /// The number of findings that were paired with a fault.
    pub matched: usize,
    /// The share of findings that matched a fault.
    pub precision: Option<f64>,
    /// The share of faults that were found.
    pub recall: Option<f64>,
    /// The harmonic mean of precision and recall.
    pub f1: Option<f64>,
    /// The number of reviews of a change that has no fault.
    pub clean_runs: usize,
    /// The number of clean runs with at least one finding.
    pub flagged_clean_runs: usize,
    /// The number of findings on clean changes.
    pub false_alarms: usize,
    /// The share of clean runs with at least one finding.
    pub false_alarm_rate: Option<f64>,
}

/// The figures of the scored proof cases.
#[derive(Debug, Default, Serialize)]
pub struct ProofTotals {
    /// The number of reviews.
    pub runs: usize,
    /// The number of faults that they should have shown.
    pub expected: usize,
    /// The number of those that were found.
    pub found: usize,
    /// The number of those that are `proven` or `reproduced`.
    pub proven: usize,
    /// `proven` as a share of `expected`. `None` when that is 0.
    pub proven_rate: Option<f64>,
    /// The number of findings with such a proof that match no fault.
    pub unmatched_proofs: usize,
}

/// The figures of the tested fixes. A ratio is `None` when there was none.
#[derive(Debug, Default, Serialize)]
pub struct FixTotals {
    /// The number of attempts that were tested.
    pub runs: usize,
    /// The number of attempts that fixed the bug and broke nothing.
    pub fixed: usize,
    /// The number of attempts that broke what passed before.
    pub regressions: usize,
    /// `fixed` as a share of `runs`.
    pub fix_rate: Option<f64>,
    /// `regressions` as a share of `runs`.
    pub regression_rate: Option<f64>,
}

impl Totals {
    /// Sums up the runs.
    pub fn of(runs: &[CaseRun]) -> Self {
        let mut totals = Self { runs: runs.len(), ..Self::default() };
        let review = &mut totals.review;
        let proof = &mut totals.proof;
        let fix = &mut totals.fix;
        for run in runs {
            match &run.ending {
                CaseResult::Reviewed { score, .. } => match run.case.task {
                    CaseTask::Proof(_) => proof.add(score),
                    _ => review.add(score),
                },
                CaseResult::Tested(attempt) => {
                    fix.runs += 1;
                    fix.fixed += usize::from(attempt.is_fix());
                    fix.regressions += usize::from(attempt.is_regression());
                }
                CaseResult::Failed(_) => totals.errors += 1,
                CaseResult::Skipped(_) => totals.skipped += 1,
                CaseResult::Unfinished => totals.unfinished += 1,
            }
        }
        review.precision = ratio(review.matched, review.findings);
        review.recall = ratio(review.matched, review.expected);
        review.f1 = ratio(2 * review.matched, review.findings + review.expected);
        review.false_alarm_rate = ratio(review.flagged_clean_runs, review.clean_runs);
        proof.proven_rate = ratio(proof.proven, proof.expected);
        fix.fix_rate = ratio(fix.fixed, fix.runs);
        fix.regression_rate = ratio(fix.regressions, fix.runs);
        totals
    }
}

impl ReviewTotals {
    fn add(&mut self, score: &Score) {
        self.runs += 1;
        self.findings += score.findings();
        self.expected += score.expected();
        self.matched += score.matched.len();
        if score.expected() == 0 {
            self.clean_runs += 1;
            self.flagged_clean_runs += usize::from(score.findings() > 0);
            self.false_alarms += score.findings();
        }
    }
}

impl ProofTotals {
    fn add(&mut self, score: &Score) {
        self.runs += 1;
        self.expected += score.expected();
        self.found += score.matched.len();
        self.proven += score.proven();
        self.unmatched_proofs += score.unmatched.iter().filter(|it| it.is_proven()).count();
    }
}

fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// A duration in seconds, to the millisecond.
pub fn seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1_000.0
}
