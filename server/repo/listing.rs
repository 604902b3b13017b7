//! A changed file as a model reads it: numbered lines, marked as in a diff, credentials hidden.

use std::ops::Range;
use std::sync::Arc;

use crate::FileChange;
use base::secrets::Redacted;
use base::text::{Text, clip};

/// Longer lines are data, so they are cut unless the change adds them.
const CONTEXT_LINE_CHARACTERS: usize = 500;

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
    ListingHeading { tag: format!("<file path={path} status={status} lines=\"{lines}\">"), lines }
}

/// The lines of the new text within `distance` of each change.
pub fn surroundings(file: &FileChange, distance: usize) -> Vec<Range<usize>> {
    let around = |lines: &Range<usize>| lines.start.saturating_sub(distance)..lines.end + distance;
    file.hunks.iter().map(|hunk| around(&hunk.new)).collect()
}

/// Every removed line, and the lines of the new text that some window covers.
pub fn rows(file: &FileChange, windows: &[Range<usize>]) -> Vec<ListingRow> {
    let view = |text: &Option<Arc<Text>>| {
        text.as_ref().map_or_else(|| Arc::new(Text::new("")), |text| Redacted::of(text).text)
    };
    let (old, new) = (view(&file.old), view(&file.new));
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
        }
        if visible {
            let text = if file.is_added(line) {
                format!("{} +{}", line + 1, new.line(line))
            } else {
                format!("{}  {}", line + 1, clip(new.line(line), CONTEXT_LINE_CHARACTERS))
            };
            rows.push(ListingRow { line, removed: false, text });
        }
    }
    rows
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
