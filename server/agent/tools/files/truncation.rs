//! As much of a text as one result may hold, and the fields that tell a client so.

use serde::Serialize;
use serde_json::json;

use crate::dispatch::{ToolContext, ToolOutput};

const MOST_LINES: usize = 2_000;

/// A text cut to the limits of one result.
pub struct Truncation<'a> {
    /// The start of the text, which fits.
    pub kept: &'a str,
    /// The unit of the limit that was passed, and the warning about it.
    by: Option<(LimitUnit, String)>,
}

/// What the limit that cut a text counts.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LimitUnit {
    /// The text had too many lines.
    Lines,
    /// The text had too many bytes.
    Bytes,
}

/// A tool's result, followed by the fields that tell how much of its text was kept.
#[derive(Serialize)]
struct TruncatedResult<T> {
    #[serde(flatten)]
    inner: T,
    truncated: bool,
    truncated_by: Option<LimitUnit>,
    output_lines: usize,
    output_bytes: usize,
    warnings: Vec<String>,
}

impl<'a> Truncation<'a> {
    /// Cuts a text. What is kept ends with a whole line, unless the first alone is too long.
    pub fn of(context: &ToolContext, text: &'a str, max_bytes: usize) -> Self {
        let lines = text.split_inclusive('\n').take(MOST_LINES).map(str::len).sum();
        let max_bytes = max_bytes.min(context.max_bytes);
        let room = text.floor_char_boundary(max_bytes);
        if lines <= room {
            let by =
                (LimitUnit::Lines, format!("cut at {MOST_LINES} lines; ask for less at a time"));
            return Self { kept: &text[..lines], by: (lines < text.len()).then_some(by) };
        }
        let end = text[..room].rfind('\n').map_or(room, |at| at + 1);
        Self { kept: &text[..end], by: Some((LimitUnit::Bytes, context.cut_notice(max_bytes))) }
    }

    /// Builds the output. A client gets `inner`, which must serialize as an object, with fields
    /// about the cut. An agent gets the kept text, and then the warnings.
    pub fn output(&self, inner: impl Serialize, mut warnings: Vec<String>) -> ToolOutput {
        warnings.extend(self.by.as_ref().map(|(_, warning)| warning.clone()));
        let notes = warnings.iter().map(|warning| format!("[{warning}]\n"));
        let text: String = std::iter::once(self.kept.to_owned()).chain(notes).collect();
        let result = TruncatedResult {
            inner,
            truncated: self.by.is_some(),
            truncated_by: self.by.as_ref().map(|(unit, _)| *unit),
            output_lines: self.kept.lines().count(),
            output_bytes: self.kept.len(),
            warnings,
        };
        ToolOutput::new(text, json!(result))
    }
}

/// Cuts a list, and says so if that lost anything.
pub fn shorten<T>(items: &mut Vec<T>, most: usize, argument: &str) -> Option<String> {
    let rest = items.len().saturating_sub(most);
    items.truncate(most);
    (rest > 0).then(|| format!("{rest} more; narrow the path, or raise `{argument}`"))
}

/// Joins rows and then warnings into the list that an agent reads.
pub fn rows(rows: impl IntoIterator<Item = String>, warnings: &[String], if_empty: &str) -> String {
    let notes = warnings.iter().map(|warning| format!("[{warning}]"));
    let lines: Vec<_> = rows.into_iter().chain(notes).collect();
    if lines.is_empty() { if_empty.to_owned() } else { lines.join("\n") }
}
