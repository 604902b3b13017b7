//! Makes one finding of several on the same line: a model's and an analyzer's, or two analyzers'.

use std::collections::HashMap;

use super::ReviewReport;
use super::dismissals::Dismissals;
use base::finding::{Finding, Related, Severity, Source};

/// A model's finding on more lines than this is about the first, not about each of them.
const MOST_LINES: usize = 3;

/// Adds the analyzers' findings to `report`. One on the line of a model's finding becomes part of
/// that, which keeps its words, its severity if that is graver, and its fix if it has no other.
pub fn add_analyzed(report: &mut ReviewReport, analyzed: Vec<Finding>, dismissals: &Dismissals) {
    let mut by_line = HashMap::new();
    for (index, finding) in report.findings.iter().enumerate() {
        let lines = if finding.is_from_model() { finding.site.lines() } else { 0..0 };
        let most = if lines.len() > MOST_LINES { 1 } else { MOST_LINES };
        for line in lines.take(most) {
            by_line.entry((finding.site.path.clone(), line)).or_insert(index);
        }
    }
    for finding in analyzed {
        let line = finding.site.lines().next().map(|line| (finding.site.path.clone(), line));
        if let Some(&index) = line.and_then(|line| by_line.get(&line)) {
            report.merged.insert(finding.id.clone());
            absorb(&mut report.findings[index], finding);
        } else if is_dismissed_with_model(&finding, report, dismissals) {
            report.merged.insert(finding.id);
        } else {
            report.findings.push(finding);
        }
    }
}

/// Makes each finding that [`says_the_same`] as an earlier analyzer's a part of that one.
pub fn among_analyzers(report: &mut ReviewReport, analyzed: Vec<Finding>) -> Vec<Finding> {
    let mut kept: Vec<Finding> = Vec::new();
    let mut by_line = HashMap::<_, Vec<usize>>::new();
    for finding in analyzed {
        let on_line =
            by_line.entry((finding.site.path.clone(), finding.site.lines().start)).or_default();
        if let Some(&index) = on_line.iter().find(|index| says_the_same(&finding, &kept[**index])) {
            report.merged.insert(finding.id.clone());
            absorb(&mut kept[index], finding);
        } else {
            on_line.push(kept.len());
            kept.push(finding);
        }
    }
    kept
}

/// Whether one analyzer's finding adds nothing to another's on its line: it is no graver, and has
/// the same range or words, or both say that the line fails.
pub fn says_the_same(finding: &Finding, other: &Finding) -> bool {
    let (site, other_site) = (&finding.site, &other.site);
    finding.source != other.source
        && site.path == other_site.path
        && site.lines().start == other_site.lines().start
        && finding.severity <= other.severity
        && (finding.severity == Severity::Critical
            || site.range == other_site.range
            || finding.title.ends_with(&other.title))
}

fn absorb(finding: &mut Finding, other: Finding) {
    finding.severity = finding.severity.max(other.severity);
    if finding.fix.is_empty() {
        finding.fix = other.fix;
    }
    let message = format!("{} reports this line too: {}", other.source, other.title);
    finding.related.push(Related { site: other.site, message });
    finding.related.extend(other.related);
}

/// Whether it would have been part of a model's finding that a dismissal has hidden just now.
fn is_dismissed_with_model(
    finding: &Finding,
    report: &ReviewReport,
    dismissals: &Dismissals,
) -> bool {
    !report.dismissed.is_empty()
        && dismissals.on_code_of(finding).iter().any(|dismissal| {
            dismissal.source == Source::Model
                && dismissal.severity >= finding.severity
                && report.dismissed.contains(&dismissal.id)
        })
}
