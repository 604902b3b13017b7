//! A review as GitHub Actions' workflow commands, and as GitLab's Code Quality report.

use serde_json::{Value, json};

use super::terminal::safe;
use base::finding::{Finding, Severity};
use base::outcome::describe;
use engine::review::ReviewReport;

/// The workflow commands that annotate the findings, a failure, unreviewed source files and gaps.
pub fn github(report: &ReviewReport) -> String {
    // GitHub shows only the first few annotations of a step.
    let mut findings: Vec<_> = report.findings.iter().collect();
    findings.sort_by_key(|finding| std::cmp::Reverse((finding.is_proven(), finding.severity)));
    let failure = report.failure.iter().map(|error| {
        format!("::error title=The review did not finish::{}\n", escaped(&describe(error)))
    });
    let unseen = report.skipped.iter().filter(|skipped| skipped.leaves_source_unreviewed());
    let unseen = unseen.map(|skipped| {
        let file = property(skipped.path.as_str());
        let reason = escaped(&skipped.to_string());
        format!("::warning file={file},title=Not reviewed::{reason}\n")
    });
    let gaps = report.gap_details();
    let gaps =
        gaps.iter().map(|detail| format!("::notice title=Not examined::{}\n", escaped(detail)));
    failure.chain(findings.into_iter().map(annotation)).chain(unseen).chain(gaps).collect()
}

/// The Code Quality report, with an issue for each finding.
pub fn gitlab(report: &ReviewReport) -> Value {
    let issues = report.findings.iter().map(|finding| {
        let (start, end) = finding.site.positions();
        json!({
            "description": format!("{}: {}", finding.title, with_related(finding)),
            "check_name": finding.rule_id(),
            "fingerprint": finding.id,
            "severity": match finding.severity {
                Severity::Critical => "critical",
                Severity::Warning => "major",
                Severity::Suggestion => "minor",
            },
            "location": {"path": finding.site.path, "lines": {"begin": start.line, "end": end.line}},
        })
    });
    issues.collect()
}

fn annotation(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Critical => "error",
        Severity::Warning => "warning",
        Severity::Suggestion => "notice",
    };
    let (start, end) = finding.site.positions();
    let (first, last) = (start.line, end.line);
    // Columns are allowed only within one line, and the last is inclusive.
    let place = if finding.site.is_whole_file() {
        String::new()
    } else if first < last {
        format!(",line={first},endLine={last}")
    } else {
        format!(",line={first},endLine={last},col={},endColumn={}", start.column, end.column - 1)
    };
    let file = property(finding.site.path.as_str());
    let title = property(&finding.title);
    format!("::{level} file={file}{place},title={title}::{}\n", escaped(&with_related(finding)))
}

fn with_related(finding: &Finding) -> String {
    let related = finding.related.iter();
    let text = related.fold(finding.explanation_with_cell(), |text, related| {
        format!("{text}\nSee {}: {}", related.site.location(), related.message)
    });
    text + &finding.proof_paragraph()
}

fn escaped(text: &str) -> String {
    safe(text).replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    escaped(text).replace(':', "%3A").replace(',', "%2C")
}
