//! The analyzers' findings as they come: each gets its id, and is shown unless it is known already.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::analyzer_status::AnalyzerStatus;
use super::dismissals::Dismissals;
use super::merging::says_the_same;
use base::finding::{self, Finding, ID_LENGTH, Severity, Source};
use base::job::{Event, Job};
use base::store;
use toolchains::linters::{AnalyzerProgress, AnalyzerRun};

/// What else is at work in a review, and has been found.
#[derive(Clone, Copy)]
pub(crate) struct OtherSources<'a> {
    /// What the built-in checks found.
    pub checked: &'a [Finding],
    /// The findings that a person has rejected.
    pub dismissals: &'a Dismissals,
    /// Whether a model reviews the change too.
    pub has_model: bool,
    /// Where the finder learns of the analyzers.
    pub status: &'a AnalyzerStatus,
}

/// Takes the findings of one review's analyzers.
pub struct AnalyzerFindings<'a> {
    job: &'a Job,
    others: OtherSources<'a>,
    /// The runs, in the order in which their findings take precedence.
    runs: &'a [AnalyzerRun],
    taken: Mutex<Vec<Finding>>,
}

impl<'a> AnalyzerFindings<'a> {
    /// Starts with no findings, and shows those that come to `job`.
    pub fn new(job: &'a Job, others: OtherSources<'a>, runs: &'a [AnalyzerRun]) -> Self {
        Self { job, others, runs, taken: Mutex::default() }
    }

    /// Takes what an analyzer has just found, and lets the finder know if that is all.
    pub fn take_progress(&self, progress: AnalyzerProgress<'_>) {
        let AnalyzerProgress { name, findings, has_finished } = progress;
        self.take(findings);
        if let Some(has_finished) = has_finished {
            let source = Source::Analyzer(name.to_owned());
            let own = self.taken.lock().iter().filter(|it| it.source == source).cloned().collect();
            self.others.status.end(name, has_finished.then_some(own));
        }
    }

    /// Drops the findings that repeat a check's, gives the others their ids, and shows them.
    pub fn take(&self, findings: &mut Vec<Finding>) {
        let OtherSources { checked, dismissals, has_model, status } = self.others;
        findings.retain(|finding| !checked.iter().any(|checked| repeats(finding, checked)));
        finding::identify(findings);
        let mut taken = self.taken.lock();
        let mut ids: HashSet<_> = taken.iter().map(|finding| finding.id.clone()).collect();
        for finding in findings.iter_mut() {
            // Two projects may each report on one line.
            while !ids.insert(finding.id.clone()) {
                finding.id = store::digest([finding.id.as_str()]);
                finding.id.truncate(ID_LENGTH);
            }
        }
        let Some(first) = findings.first() else { return };
        let before: Vec<_> =
            self.runs.iter().take_while(|run| run.source() != first.source).collect();
        let earlier: Vec<_> = taken
            .iter()
            .filter(|other| before.iter().any(|run| run.source() == other.source))
            .collect();
        for finding in findings.iter() {
            if dismissals.of(finding).is_some()
                || earlier.iter().any(|other| says_the_same(finding, other))
            {
                continue;
            }
            let may_merge = has_model
                || before
                    .iter()
                    .any(|run| status.is_running(run.name()) && run.reads(&finding.site.path));
            let finding = Box::new(finding.clone());
            self.job.emit(if may_merge {
                Event::EarlyFinding(finding)
            } else {
                Event::Finding(finding)
            });
        }
        taken.extend(findings.iter().cloned());
    }
}

/// Whether an analyzer's finding repeats a built-in check's. A compiler reports what the checks for
/// syntax and broken uses do, if not on the same columns, and a linter reports debugger statements.
fn repeats(finding: &Finding, known: &Finding) -> bool {
    let is_from = |checks: &[&str]| checks.iter().any(|name| known.source.is_check_named(name));
    let line = |finding: &Finding| finding.site.text.line_of(finding.site.range.start);
    if finding.site.path != known.site.path || line(finding) != line(known) {
        return false;
    }
    if is_from(&["debugger", "focused-test"]) {
        let (own, other) = (&finding.site.range, &known.site.range);
        return own.start < other.end
            && other.start < own.end
            && finding.severity <= known.severity;
    }
    is_from(&["syntax", "dangling-reference", "stale-call"])
        && (finding.severity, known.severity) == (Severity::Critical, Severity::Critical)
}
