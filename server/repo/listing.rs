//! A changed file as a model reads it: numbered lines, marked as in a diff, credentials hidden.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use crate::diff::Hunk;
use crate::{FileChange, pictures};
use base::secrets::Redacted;
use base::text::{Text, clip};

/// Longer lines are data, so they are cut unless the change adds them.
const CONTEXT_LINE_CHARACTERS: usize = 500;

/// This file's own text, which changes whenever the wording of a listing does.
pub const SOURCE: &str = include_str!("listing.rs");

/// What a model is told about text that is not UTF-8.
pub const GARBLED_NOTE: &str =
    "each \u{fffd} stands for bytes that could not be read, and is no fault";

/// One line of a file's listing.
#[derive(Clone, Debug)]
pub struct ListingRow {
    /// The line of the new text, from 0, that the row shows or that follows a removed one.
    pub line: usize,
    /// Whether it shows a line that the change removed.
    pub removed: bool,
    /// The row as it is printed: line number, mark and code.
    pub text: String,
}

impl ListingRow {
    /// The row with only the start and the end of its line, if that is long.
    pub fn shortened(&self) -> Self {
        const END_BYTES: usize = 100;
        let text = &self.text;
        let head = text.floor_char_boundary(CONTEXT_LINE_CHARACTERS - 2 * END_BYTES);
        let tail = text.ceil_char_boundary(text.len().saturating_sub(END_BYTES));
        let text = match tail.checked_sub(head).filter(|cut| *cut > END_BYTES) {
            Some(cut) => format!("{}…[{cut} bytes not shown]…{}", &text[..head], &text[tail..]),
            None => text.clone(),
        };
        Self { text, line: self.line, removed: self.removed }
    }
}

/// The opening tag of a file's listing, and the file's length.
#[derive(Clone)]
pub struct ListingHeading {
    /// The `<file>` tag, with the path, the status and the number of lines.
    pub tag: String,
    lines: usize,
}

/// Makes the heading of a changed file's listing.
pub fn heading(file: &FileChange) -> ListingHeading {
    let status = match (&file.renamed_from, &file.old, &file.new) {
        (Some(from), _, _) => format!("renamed from {from}"),
        (_, None, _) => "added".to_owned(),
        (_, _, None) => "deleted".to_owned(),
        _ if file.hunks.is_empty() => "unchanged".to_owned(),
        _ => "modified".to_owned(),
    };
    let lines = file.new.as_ref().map_or(0, |text| text.line_count());
    let [path, status] = [file.path.as_str(), &status].map(|text| serde_json::json!(text));
    let is_garbled = file.old.iter().chain(&file.new).any(|text| text.is_garbled());
    let note =
        if is_garbled { format!(" note=\"not UTF-8; {GARBLED_NOTE}\"") } else { String::new() };
    ListingHeading {
        tag: format!("<file path={path} status={status} lines=\"{lines}\"{note}>"),
        lines,
    }
}

/// The lines of the new text within `distance` of each change.
pub fn surroundings(file: &FileChange, distance: usize) -> Vec<Range<usize>> {
    let around = |lines: &Range<usize>| lines.start.saturating_sub(distance)..lines.end + distance;
    file.hunks.iter().map(|hunk| around(&hunk.new)).collect()
}

/// Every removed line, and the lines of the new text that some window covers.
pub fn rows(file: &FileChange, windows: &[Range<usize>]) -> Vec<ListingRow> {
    let (before, after) = (Side::of(file.old.as_ref()), Side::of(file.new.as_ref()));
    let (old, new) = (&before.shown, &after.shown);
    let count = new.line_count();
    let mut visible = vec![false; count + 1];
    for window in windows {
        visible[window.start.min(count)..window.end.min(count)].fill(true);
    }
    let mut hunks = file.hunks.iter().peekable();
    let mut rows = Vec::new();
    for (line, visible) in visible.into_iter().enumerate() {
        while let Some(hunk) = hunks.next_if(|hunk| hunk.new.start <= line) {
            let padding = " ".repeat((line + 1).to_string().len());
            rows.extend(hunk.old.clone().map(|removed| {
                let text =
                    format!("{padding} -{}", clip(old.line(removed), CONTEXT_LINE_CHARACTERS));
                ListingRow { line, removed: true, text }
            }));
            rows.extend(unseen_change(&before, &after, hunk).map(|what| {
                let text = format!("{padding}  [{what} changed between the - and + lines here]");
                ListingRow { line, removed: true, text }
            }));
        }
        if visible {
            let text = if file.is_added(line) {
                format!("{} +{}", line + 1, pictures::left_out(&file.path, new.line(line)))
            } else {
                format!("{}  {}", line + 1, clip(new.line(line), CONTEXT_LINE_CHARACTERS))
            };
            rows.push(ListingRow { line, removed: false, text });
        }
    }
    rows
}

/// One version of a file, as it is and as it is shown.
struct Side {
    real: Arc<Text>,
    shown: Arc<Text>,
    hidden: Vec<Range<usize>>,
}

impl Side {
    fn of(text: Option<&Arc<Text>>) -> Self {
        let real = text.map_or_else(|| Arc::new(Text::new("")), Arc::clone);
        let view = Redacted::of(&real);
        Self { hidden: view.hidden_ranges().collect(), shown: view.text, real }
    }

    fn hidden_values(&self, lines: &Range<usize>) -> Vec<&str> {
        let span = self.real.span(lines.clone());
        let [first, end] =
            [span.start, span.end].map(|at| self.hidden.partition_point(|range| range.start < at));
        self.hidden[first..end].iter().map(|range| &self.real.as_str()[range.clone()]).collect()
    }

    fn garbled_lines(&self, lines: &Range<usize>) -> HashSet<&str> {
        let lines =
            lines.clone().filter(|_| self.real.is_garbled()).map(|line| self.real.line(line));
        lines.filter(|line| line.contains(char::REPLACEMENT_CHARACTER)).collect()
    }
}

/// What changed in a hunk that its rows do not show.
fn unseen_change(before: &Side, after: &Side, hunk: &Hunk) -> Option<&'static str> {
    let (old, new) = (before.hidden_values(&hunk.old), after.hidden_values(&hunk.new));
    let is_lacking = |from: &[&str], other: &[&str]| {
        let other: HashSet<_> = other.iter().collect();
        from.iter().any(|value| !other.contains(value))
    };
    if is_lacking(&old, &new) && is_lacking(&new, &old) {
        Some("a hidden value")
    } else if !before.garbled_lines(&hunk.old).is_disjoint(&after.garbled_lines(&hunk.new)) {
        Some("bytes that could not be read")
    } else {
        None
    }
}

/// Joins a heading and rows into a listing, with `…` where lines are left out.
pub fn render(heading: &ListingHeading, rows: &[ListingRow]) -> String {
    let mut listing = format!("{}\n", heading.tag);
    let mut expected = 0;
    for row in rows {
        if row.line != expected {
            listing += "…\n";
        }
        listing += row.text.trim_end_matches(' ');
        listing.push('\n');
        expected = row.line + usize::from(!row.removed);
    }
    listing + if expected < heading.lines { "…\n</file>\n" } else { "</file>\n" }
}

/// Lines of an unchanged text in the same layout.
pub fn numbered(text: &Text, lines: Range<usize>) -> impl Iterator<Item = String> {
    let lines = lines.start..lines.end.min(text.line_count());
    lines.map(|line| format!("{}  {}\n", line + 1, text.line(line)))
}
