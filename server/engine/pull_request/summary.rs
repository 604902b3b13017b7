//! The body of a posted review.

use super::inline_comments::{details, fix_as_diff};
use crate::review::dismissals::RecordedFinding;
use crate::review::{FindingGroup, Grouping, ReviewReport};
use base::finding::{Finding, Severity};
use base::text::{clip, count};
use forge::markdown::{BODY_BYTES, code, sanitize, sanitize_line};

const PROSE_CHARACTERS: usize = 1_500;
const TITLE_CHARACTERS: usize = 160;
/// How many places are named for the findings that share a cause.
const GROUP_PLACES: usize = 20;
/// The room for each of the lists that matter least.
const SHORT_LIST_BYTES: usize = 4_000;
/// The room for a list's heading, and the line that counts what it leaves out.
const FRAME_BYTES: usize = 200;
const ADVICE: &str = "<sub>To close a finding that needs no fix, someone with write access writes \
                      `/secondlook dismiss REASON` in its thread, or `/secondlook dismiss ID REASON` here.</sub>\n\n";

/// The parts of the comment that sums up a posted review.
pub struct SummaryComment<'a> {
    /// The review's results.
    pub report: &'a ReviewReport,
    /// Sentences on how this review differs from the usual.
    pub remarks: &'a [String],
    /// The findings that were posted before, and are still open.
    pub earlier: Vec<&'a Finding>,
    /// The earlier findings that this review closes.
    pub closed: &'a [&'a RecordedFinding],
    /// The hidden last line, which the next review reads.
    pub marker: String,
}

impl SummaryComment<'_> {
    /// Writes the comment in Markdown, within a forge's size limit. `unplaced` are the new findings
    /// that have no inline comment.
    pub fn with(&self, unplaced: &[&Finding]) -> String {
        let report = self.report;
        let closed = self.closed.iter().map(|finding| {
            format!("- {} ({})\n", title(&finding.title), code(finding.path.as_str()))
        });
        let skipped = report.skipped.iter().map(|file| format!("- {}\n", code(&file.to_string())));
        let gaps = report.gap_details();
        let gaps = gaps.iter().map(|detail| format!("- {}\n", sanitize_line(detail)));
        let end = [
            list(
                "Still open",
                &self.earlier.iter().map(|finding| row(finding)).collect::<Vec<_>>(),
                SHORT_LIST_BYTES,
            ),
            list(
                "Closed: rewritten, or no longer true",
                &closed.collect::<Vec<_>>(),
                SHORT_LIST_BYTES,
            ),
            list("Gaps", &gaps.collect::<Vec<_>>(), SHORT_LIST_BYTES),
            list("Not reviewed", &skipped.collect::<Vec<_>>(), SHORT_LIST_BYTES),
            if report.findings.is_empty() { "" } else { ADVICE }.to_owned(),
            self.marker.clone(),
        ]
        .concat();
        let start = self.opening();
        let room = BODY_BYTES.saturating_sub(start.len() + end.len());
        [start, list("Not on a line of the diff", &fitted(unplaced, room), room), end].concat()
    }

    fn opening(&self) -> String {
        let report = self.report;
        let facts = report.pull.clone().unwrap_or_default();
        let name = match &facts.since {
            Some(since) => format!("Follow-up review of {since:.10} to {:.10}", facts.head),
            None => format!("Review of {:.10}", facts.head),
        };
        let checks_only =
            report.model.is_none().then(|| "No model looked at this change.".to_owned());
        let paths = &report.scope.selection;
        let paths = (!paths.is_empty())
            .then(|| format!("Only {} was reviewed.", count(paths.len(), "chosen path")));
        let notes: Vec<_> = self
            .remarks
            .iter()
            .cloned()
            .chain(checks_only)
            .chain(paths)
            .chain(report.withheld())
            .collect();
        let paragraphs = [
            format!("### secondlook: {name}"),
            format!("**{}**", sanitize_line(&report.headline())),
            sanitize(&clip(&report.summaries.join("\n\n"), PROSE_CHARACTERS)),
            sanitize_line(&clip(&notes.join(" "), PROSE_CHARACTERS)),
        ];
        paragraphs
            .into_iter()
            .filter(|paragraph| !paragraph.is_empty())
            .map(|paragraph| paragraph + "\n\n")
            .collect()
    }
}

/// A finding's severity, title and id, as one line of Markdown.
pub fn heading(finding: &Finding) -> String {
    let severity = match finding.severity {
        Severity::Critical => "Critical",
        Severity::Warning => "Warning",
        Severity::Suggestion => "Suggestion",
    };
    let status = finding.failing_proof().map(|proof| format!(", {}", proof.status.name()));
    let status = status.unwrap_or_default();
    format!("**{severity}{status}:** {} <sub>{}</sub>", title(&finding.title), code(&finding.id))
}

/// The findings' rows, with as many explanations as fit in `room`. Every finding gets its line
/// before any gets its explanation.
fn fitted(findings: &[&Finding], room: usize) -> Vec<String> {
    let mut grouping = Grouping::default();
    let findings: Vec<_> = findings.iter().filter(|finding| grouping.admits(finding)).collect();
    let mut rows: Vec<_> = findings.iter().map(|finding| row(finding)).collect();
    rows.extend(grouping.groups().map(group_row));
    let mut used = FRAME_BYTES + rows.iter().map(String::len).sum::<usize>();
    for (row, finding) in rows.iter_mut().zip(findings) {
        // Not part of the list's item, whose indentation would change what counts as code.
        let rest = format!("\n{}{}\n", details(finding), fix_as_diff(finding));
        used += rest.len();
        if used > room {
            break;
        }
        *row = row.replacen("- ", "", 1) + &rest;
    }
    rows
}

fn row(finding: &Finding) -> String {
    format!("- {} {}\n", code(&finding.site.location()), heading(finding))
}

fn group_row(group: &FindingGroup) -> String {
    let places = group.rest.iter().take(GROUP_PLACES).map(|finding| {
        format!("{} <sub>{}</sub>", code(&finding.site.location()), code(&finding.id))
    });
    let more = if group.rest.len() > GROUP_PLACES { " and others" } else { "" };
    format!("- {}, at {}{more}\n", title(&group.heading()), places.collect::<Vec<_>>().join(", "))
}

fn title(text: &str) -> String {
    sanitize_line(&clip(text, TITLE_CHARACTERS))
}

fn list(name: &str, rows: &[String], room: usize) -> String {
    let mut used = FRAME_BYTES;
    let fitting = rows.iter().take_while(|row| {
        used += row.len();
        used <= room
    });
    let (shown, rest) = rows.split_at(fitting.count());
    match rest.len() {
        0 if shown.is_empty() => String::new(),
        0 => format!("#### {name}\n\n{}\n", shown.concat()),
        more => format!(
            "#### {name}\n\n{}- and {more} more, which the command's output lists\n\n",
            shown.concat()
        ),
    }
}
