//! A review as text, in the manner of rustc.

use std::collections::{HashMap, HashSet};
use std::io::IsTerminal;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Patch, Renderer, Snippet};
use serde_json::Value;

use super::arguments::OutputFormat;
use super::index;
use super::terminal::{BOLD, GREEN, RED, YELLOW, note, print, print_error, print_json, safe};
use base::budget::Usage;
use base::finding::{Finding, Proof, Redactor, Severity, Span};
use base::job::Job;
use base::outcome::Outcome;
use base::path::RepoPath;
use base::text::{count, one_line, printable};
use engine::review::{Grouping, ReviewReport, Verdict};

/// The most rows of any list.
const ROWS_SHOWN: usize = 20;

/// Formats findings one at a time as they come, remembering what it has shown.
#[derive(Default)]
pub struct FindingPrinter {
    redactor: Redactor,
    last_file: Option<RepoPath>,
    /// By a finding's id, how many of its related places have been shown.
    shown: HashMap<String, usize>,
    /// The ids of the findings that were left for a group's list.
    grouped: HashSet<String>,
    grouping: Grouping,
    /// Once this is cancelled, a finding gets only one line, so that thousands take no time.
    job: Option<Job>,
}

impl FindingPrinter {
    /// A printer that hurries once `job` is cancelled.
    pub fn for_job(job: &Job) -> Self {
        Self { job: Some(job.clone()), ..Self::default() }
    }

    /// A finding with its code and fix, under a heading if the file changes. One that was shown
    /// before gets one line and its new related places. One of many with the same cause gets
    /// nothing until [`Self::remaining`].
    pub fn in_full(&mut self, found: &Finding) -> String {
        if self.grouped.contains(&found.id)
            || (!self.shown.contains_key(&found.id) && !self.grouping.admits(found))
        {
            self.grouped.insert(found.id.clone());
            return String::new();
        }
        if self.job.as_ref().is_some_and(Job::is_cancelled) {
            self.shown.insert(found.id.clone(), found.related.len());
            return brief(found) + "\n";
        }
        let found = self.redactor.finding(found);
        let path = &found.site.path;
        let is_new_file = self.last_file.replace(path.clone()).as_ref() != Some(path);
        let heading = if is_new_file {
            format!("{BOLD}{}{BOLD:#}\n\n", path_of(&found.site))
        } else {
            String::new()
        };
        let Some(shown) = self.shown.insert(found.id.clone(), found.related.len()) else {
            return format!("{heading}{}\n\n", finding(&found));
        };
        let added = found.related.iter().skip(shown);
        let added =
            added.map(|place| format!("  also at {}: {}\n", place.site.location(), place.message));
        let added = printable(&added.collect::<Vec<_>>().concat());
        format!("{heading}{}\n{added}\n", brief(&found))
    }

    /// All that has not been shown of a finished review's findings.
    pub fn remaining(&mut self, findings: &[Finding]) -> String {
        let mut output = String::new();
        for finding in findings {
            // That another analyzer agrees is not worth a second entry.
            let has_grown =
                |shown: &usize| *shown < finding.related.len() && !finding.source.is_analyzer();
            if self.shown.get(&finding.id).is_none_or(has_grown) {
                output += &self.in_full(finding);
            }
        }
        for group in self.grouping.groups() {
            let places = group.rest.iter().map(|finding| {
                format!("{}[{}] {}", finding.severity.name(), finding.id, finding.site.location())
            });
            output += &list(&safe(&one_line(&group.heading())), places);
        }
        output
    }
}

/// A finding in one line.
pub fn brief(finding: &Finding) -> String {
    let Finding { severity, id, title, site, .. } = finding;
    safe(&one_line(&format!("{}[{id}]: {title} ({})", severity.name(), site.location())))
}

/// One finding by itself, with its code and fix.
pub fn whole(found: &Finding) -> String {
    finding(&Redactor::default().finding(found)) + "\n"
}

/// A model's Markdown, fit for the terminal. Only what is outside code blocks is wrapped.
pub fn prose(markdown: &str) -> String {
    let mut is_code = false;
    let text = safe(markdown);
    let lines = text.lines().map(|line| {
        let is_fence = line.trim_start().starts_with("```");
        is_code ^= is_fence;
        if is_code || is_fence { line.to_owned() } else { wrap(line, 0) }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// The text that follows the findings: summaries, skipped files, gaps, cost, the index, the `next`
/// step and the verdict.
pub fn conclusion(report: &ReviewReport, next: Option<&str>) -> String {
    let mut output = String::new();
    let findings = &report.findings;
    for paragraph in report.summaries.iter().filter(|summary| !summary.is_empty()) {
        output += &format!("{}\n\n", wrap(&safe(paragraph), 0));
    }
    output += &list("Not reviewed:", report.skipped.iter().map(ToString::to_string));
    output += &list("Gaps:", report.gap_details().into_iter());
    output.extend(report.notes.iter().map(|note| wrap(note, 0) + "\n"));
    output.extend(report.withheld().map(|note| note + "\n"));
    let cached =
        (report.reused > 0).then(|| format!("{} from the cache", count(report.reused, "file")));
    let spent = (report.usage.requests > 0).then(|| usage(&report.usage));
    let work: Vec<_> = spent.into_iter().chain(cached).collect();
    if let Some(model) = report.model.as_ref().filter(|_| !work.is_empty()) {
        output += &format!("{}: {}\n", safe(model), work.join("; "));
    }
    let index = index::of(report);
    if !index.is_empty() && !output.is_empty() && !output.ends_with("\n\n") {
        output += "\n";
    }
    output += &index;
    output.extend(next.map(|advice| format!("Next: {advice}\n")));
    // A review that never began has only its error to show.
    if report.failure.is_none() || !output.is_empty() || !findings.is_empty() {
        let style = match report.verdict() {
            Some(Verdict::NeedsChanges) => RED,
            Some(_) if report.is_read_by_model() => GREEN,
            None if report.failure.is_some() => YELLOW,
            _ => BOLD,
        };
        output += &format!("{style}{}{style:#}\n", safe(&report.headline()).replace('\n', " "));
    }
    output
}

/// A heading with the first rows under it, or nothing if there are none.
fn list(heading: &str, rows: impl ExactSizeIterator<Item = String>) -> String {
    let more = rows.len().saturating_sub(ROWS_SHOWN);
    let rows = rows.take(ROWS_SHOWN).map(|row| format!("  {}\n", safe(&row).replace('\n', " ")));
    match (rows.collect::<String>(), more) {
        (rows, _) if rows.is_empty() => rows,
        (rows, 0) => format!("{heading}\n{rows}\n"),
        (rows, _) => format!("{heading}\n{rows}  and {more} more, which --output json lists\n\n"),
    }
}

/// Prints the result of a command that asks no model: `text`, or in JSON its `fields` too.
pub fn print_result(
    text: &str,
    fields: Value,
    error: Option<&anyhow::Error>,
    format: OutputFormat,
) -> Outcome {
    let outcome = error.map_or(Outcome::Completed, Outcome::of_error);
    match format {
        OutputFormat::Text => print(&safe(text)),
        OutputFormat::Json => {
            print_json(&outcome.document(error, text.trim_end(), Usage::default(), fields));
        }
    }
    error.into_iter().for_each(print_error);
    outcome
}

/// Prints on stderr what a command spent on the model, if anything, and its error.
pub fn close(spent: &Usage, failure: Option<&anyhow::Error>) {
    if spent.requests > 0 {
        note(&usage(spent));
    }
    failure.into_iter().for_each(print_error);
}

/// The requests, tokens and cost in one line.
pub fn usage(usage: &Usage) -> String {
    let cost = usage
        .estimated_cost_usd
        .map_or("cost unknown".to_owned(), |usd| format!("about ${usd:.3}"));
    let requests = count(usize::try_from(usage.requests).unwrap_or(usize::MAX), "request");
    format!("{requests}, {} tokens, {cost}", usage.tokens())
}

fn finding(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Critical => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Suggestion => Level::INFO,
    };
    let title = level.with_name(finding.severity.name()).primary_title(printable(&finding.title));
    let message = Level::NOTE.with_name(printable(&finding.category));
    let message =
        message.message(wrap(&printable(&finding.explanation()), finding.category.len() + 10));
    let mut groups =
        vec![underlined(Group::with_title(title.id(&finding.id)), &finding.site).element(message)];
    for related in &finding.related {
        let title = Level::NOTE.secondary_title(printable(&related.message));
        groups.push(underlined(Group::with_title(title), &related.site));
    }
    for edit in &finding.fix {
        let (source, first_line, range) = excerpt(&edit.site.within_cell(), 0);
        let patch = Patch::new(range, printable(&edit.replacement));
        let snippet = Snippet::source(source).line_start(first_line).patch(patch);
        groups.push(Level::HELP.secondary_title("suggested fix").element(snippet));
    }
    let rendered = Renderer::styled().term_width(width().unwrap_or(140)).render(&groups);
    rendered + &finding.proof().map(proof).unwrap_or_default()
}

/// The test and its command are only indented, so that they can be copied.
fn proof(proof: &Proof) -> String {
    let style = if proof.status.shows_fault() { RED } else { BOLD };
    let mut output = format!("\n{style}{}{style:#}", wrap(&safe(&proof.summary()), 0));
    for section in proof.sections() {
        output += &format!("\n{BOLD}{}{BOLD:#}", safe(&one_line(&section.heading)));
        output += &format!("\n{}", textwrap::indent(&safe(section.body), "    "));
    }
    output
}

fn underlined<'a>(group: Group<'a>, site: &Span) -> Group<'a> {
    let cell = site.cell_and_line().map(|(cell, _)| format!(":cell {cell}"));
    let path = path_of(site) + &cell.unwrap_or_default();
    let site = &site.within_cell();
    if site.is_whole_file() {
        return group.element(Origin::path(path));
    }
    let (source, first_line, range) = excerpt(site, 1);
    let snippet = Snippet::source(source).line_start(first_line).path(path);
    let lines = site.text.lines_of(&site.range).len();
    group.element(snippet.fold(lines > 8).annotation(AnnotationKind::Primary.span(range)))
}

/// The site's lines and those around them, the number of the first, and the site within them.
fn excerpt(site: &Span, around: usize) -> (String, usize, Range<usize>) {
    let Span { text, range, .. } = site;
    let lines = text.lines_of(range);
    let first = lines.start.saturating_sub(around);
    let span = text.span(first..lines.end + around);
    let parts = [span.start..range.start, range.clone(), range.end..span.end].map(|part| {
        let part = &text.as_str()[part];
        printable(&if text.line_ending(0) == "\r" {
            part.replace('\r', "\n")
        } else {
            part.to_owned()
        })
    });
    (parts.concat(), first + 1, parts[0].len()..parts[0].len() + parts[1].len())
}

fn path_of(site: &Span) -> String {
    printable(site.path.as_str()).replace('\n', " ")
}

/// Piped text keeps its lines whole, for `grep`.
fn wrap(text: &str, margin: usize) -> String {
    match width() {
        Some(width) => textwrap::fill(text, width.min(110).saturating_sub(margin).max(20)),
        None => text.to_owned(),
    }
}

/// The width of the terminal, if stdout is one.
pub fn width() -> Option<usize> {
    std::io::stdout().is_terminal().then(textwrap::termwidth)
}
