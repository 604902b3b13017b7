//! The end of a review's text: a line for each finding, and what to do next.

use clap::builder::styling::Style;
use textwrap::core::display_width;

use super::render::width;
use super::terminal::{GREEN, RED, YELLOW, has_person, safe};
use base::finding::{self, Severity};
use base::text::{clip, one_line};
use engine::history::ListedFinding;
use engine::review::{Comparison, NextStep, Remedy, ReviewReport};

/// The most rows of open findings, and of fixed ones.
const OPEN_ROWS: usize = 30;
const FIXED_ROWS: usize = 10;
/// The column of places is no wider than this; a longer place pushes its own title along.
const PLACE_COLUMN: usize = 40;

/// One line of the index.
struct Row {
    label: &'static str,
    style: Style,
    finding: ListedFinding,
    /// Whether it is new or proven, in brackets.
    marks: String,
}

/// The findings with the gravest first, those fixed since the last review, and the counts of both.
pub fn of(report: &ReviewReport) -> String {
    let since_last = report.since_last.as_ref();
    let mut findings = Vec::from_iter(&report.findings);
    findings.sort_by(|a, b| finding::by_gravity(a, b));
    let open = findings.iter().take(OPEN_ROWS).map(|finding| {
        let is_new = since_last.is_some_and(|comparison| comparison.new.contains(&finding.id));
        let proof = finding.failing_proof().map(|proof| proof.status.name());
        let marks = proof.into_iter().chain(is_new.then_some("new"));
        let style = match finding.severity {
            Severity::Critical => RED,
            Severity::Warning => YELLOW,
            Severity::Suggestion => Style::new(),
        };
        Row {
            label: finding.severity.name(),
            style,
            finding: ListedFinding::of(finding),
            marks: marks.map(|mark| [" (", mark, ")"].concat()).collect(),
        }
    });
    let fixed = since_last.into_iter().flat_map(|comparison| &comparison.fixed).take(FIXED_ROWS);
    let fixed = fixed.cloned().map(|finding| Row {
        label: "fixed",
        style: GREEN,
        finding,
        marks: String::new(),
    });
    let rows: Vec<_> = open.chain(fixed).collect();

    let mut output = String::new();
    // A single finding is its own index.
    if rows.len() > 1 || findings.is_empty() {
        let labels = rows.iter().map(|row| row.label.len()).max().unwrap_or_default();
        let places = rows.iter().map(|row| row.finding.location.chars().count()).max();
        let places = places.unwrap_or_default().min(PLACE_COLUMN);
        output.extend(rows.iter().map(|row| row.text(labels, places)));
    }
    if findings.len() > OPEN_ROWS {
        output +=
            &format!("and {} more, which `secondlook list` shows\n", findings.len() - OPEN_ROWS);
    }
    output.extend(since_last.and_then(Comparison::sentence).map(|line| line + "\n"));
    output
}

impl Row {
    fn text(&self, labels: usize, places: usize) -> String {
        const SHORTEST_TITLE: usize = 20;
        let Self { label, style, finding, marks } = self;
        let place = safe(&one_line(&finding.location));
        let middle = format!("  {}  {place:places$}  ", finding.id);
        let used = labels + display_width(&middle) + marks.len() + 1;
        let room = width().map_or(usize::MAX, |all| all.saturating_sub(used).max(SHORTEST_TITLE));
        let title = safe(&one_line(&finding.title));
        // Many letters take two columns.
        let mut shortened = (1..=room.min(title.len())).rev().map(|letters| clip(&title, letters));
        let title = shortened.find(|title| display_width(title) <= room).unwrap_or_default();
        format!("{style}{label:labels$}{style:#}{middle}{title}{marks}\n")
    }
}

/// The commands that will work on the gravest finding, as a sentence.
pub fn advice(report: &ReviewReport, step: &NextStep<'_>) -> String {
    let id = &step.finding.id;
    let fix = match step.remedy {
        Remedy::NotCheckedOut if report.pull.is_some() => {
            "check out its branch to fix it, or ".to_owned()
        }
        Remedy::NotCheckedOut => format!("`secondlook show {id}` or "),
        Remedy::ByHand => {
            format!("mend {} by hand, or ", safe(&one_line(&step.finding.site.location())))
        }
        Remedy::Fix if report.model.is_none() => format!("`secondlook fix {id}` or "),
        Remedy::Fix if report.findings.len() > 1 && has_person() => {
            format!("`secondlook fix {id}`, `secondlook fix --interactive` or ")
        }
        Remedy::Fix => format!("`secondlook fix {id}`, `secondlook fix --all` or "),
    };
    match (&report.pull, report.fail_on) {
        (Some(_), _) => format!("{fix}comment `/secondlook dismiss {id} REASON`."),
        // A gate takes the team's dismissals from the base, so a new one would not count.
        (None, Some(_)) => format!("{fix}`secondlook dismiss {id} --private`."),
        (None, None) => format!("{fix}`secondlook dismiss {id}`."),
    }
}
