//! Findings and reviews as Markdown, to paste into a pull request or to hand to an agent.

use crate::pull_request::{details, heading};
use crate::review::{Comparison, ReviewReport};
use base::finding::{self, Finding, Redactor, Span};
use base::outcome::describe;
use forge::markdown::{code, code_block, sanitize, sanitize_line};

/// The flagged lines that are quoted.
const MOST_LINES: usize = 20;
const LINE_CHARACTERS: usize = 300;

/// A whole review: its headline, its findings with the gravest first, and what it left out.
pub fn of_review(report: &ReviewReport) -> String {
    let failure = report.failure.as_ref().map(describe);
    let skipped = report.skipped.iter().map(|file| code(&file.to_string()));
    let gaps = report.gap_details().into_iter().map(|detail| sanitize_line(&detail));
    let since_last = report.since_last.as_ref().and_then(Comparison::sentence);
    let notes = report.notes.iter().cloned().chain(report.withheld()).chain(since_last);
    let parts = [
        format!("## secondlook\n\n**{}**", sanitize_line(&report.headline())),
        failure.map(|cause| sanitize_line(&format!("Error: {cause}"))).unwrap_or_default(),
        sanitize(&report.summaries.join("\n\n")),
        of_findings(&report.findings),
        list("Not reviewed", skipped),
        list("Gaps", gaps),
        sanitize_line(&notes.collect::<Vec<_>>().join(" ")),
    ];
    let parts: Vec<_> = parts.iter().map(|part| part.trim()).filter(|it| !it.is_empty()).collect();
    parts.join("\n\n") + "\n"
}

/// A section for each finding, the gravest first.
pub fn of_findings(findings: &[Finding]) -> String {
    let mut findings = Vec::from_iter(findings);
    findings.sort_by(|a, b| finding::by_gravity(a, b));
    let mut redactor = Redactor::default();
    findings.into_iter().map(|finding| section(&redactor.finding(finding))).collect()
}

fn section(finding: &Finding) -> String {
    let site = &finding.site;
    let mut text = format!("### {}\n\n{}\n\n", heading(finding), code(&site.location()));
    if !site.is_whole_file() {
        let lines = quoted(&site.text.as_str()[site.text.span(site.lines())], "");
        text += &format!("{}\n\n", code_block(&site.path.extension(), &lines));
    }
    text += &details(finding);
    for edit in &finding.fix {
        let Span { text: file, range, .. } = &edit.site;
        let (lines, all) = (file.span(file.lines_of(range)), file.as_str());
        let after = [&all[lines.start..range.start], &edit.replacement, &all[range.end..lines.end]];
        let diff = quoted(&all[lines], "-") + &quoted(&after.concat(), "+");
        let place = code(&edit.site.location());
        text += &format!("Suggested fix at {place}:\n\n{}\n\n", code_block("diff", &diff));
    }
    text
}

/// The first of the lines, each behind `mark`.
fn quoted(code: &str, mark: &str) -> String {
    let lines = code.lines().take(MOST_LINES).map(|line| base::text::clip(line, LINE_CHARACTERS));
    let more = code.lines().nth(MOST_LINES).map(|_| "…".into());
    lines.chain(more).map(|line| [mark, &line, "\n"].concat()).collect()
}

fn list(title: &str, rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.map(|row| ["- ", &row, "\n"].concat()).collect();
    if rows.is_empty() { rows } else { format!("### {title}\n\n{rows}") }
}
