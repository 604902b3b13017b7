//! The figures. Counts are summed over the runs that were scored, and ratios are taken of the sums.

use std::time::Duration;

use serde::Serialize;

use super::matching::Score;
use super::results::{CaseResult, CaseRun};

#[derive(Debug, Default, Serialize)]
pub struct Totals {
    pub runs: usize,
    pub errors: usize,
    pub skipped: usize,
    pub unfinished: usize,
    pub review: ReviewTotals,
    pub fix: FixTotals,
}

#[derive(Debug, Default, Serialize)]
pub struct ReviewTotals {
    pub runs: usize,
    pub findings: usize,
    pub expected: usize,
    pub matched: usize,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
    pub clean_runs: usize,
    /// Those with at least one finding.
    pub flagged_clean_runs: usize,
    /// Findings on clean changes.
    pub false_alarms: usize,
    pub false_alarm_rate: Option<f64>,
}

#[derive(Debug, Default, Serialize)]
pub struct FixTotals {
    pub runs: usize,
    pub fixed: usize,
    pub regressions: usize,
    pub fix_rate: Option<f64>,
    pub regression_rate: Option<f64>,
}

impl Totals {
    pub fn of(runs: &[CaseRun]) -> Self {
        let mut totals = Self { runs: runs.len(), ..Self::default() };
        let (review, fix) = (&mut totals.review, &mut totals.fix);
        for run in runs {
            match &run.ending {
                CaseResult::Reviewed { score, .. } => review.add(score),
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

fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// To the millisecond.
pub fn seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1_000.0
}
