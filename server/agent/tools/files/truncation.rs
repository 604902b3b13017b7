//! As much of a text as one result may hold, and the fields that tell a client so.

use serde_json::{Value, json};

use crate::dispatch::{ToolContext, ToolOutput};

const MOST_LINES: usize = 2_000;

pub struct Truncation<'a> {
    pub kept: &'a str,
    /// The unit of the limit that was passed, and the warning about it.
    by: Option<(&'static str, String)>,
}

impl<'a> Truncation<'a> {
    /// It ends with a whole line, unless the first alone is too long.
    pub fn of(context: &ToolContext, text: &'a str, max_bytes: usize) -> Self {
        let lines = text.split_inclusive('\n').take(MOST_LINES).map(str::len).sum();
        let max_bytes = max_bytes.min(context.max_bytes);
        let room = text.floor_char_boundary(max_bytes);
        if lines <= room {
            let by = ("lines", format!("cut at {MOST_LINES} lines; ask for less at a time"));
            return Self { kept: &text[..lines], by: (lines < text.len()).then_some(by) };
        }
        let end = text[..room].rfind('\n').map_or(room, |at| at + 1);
        Self { kept: &text[..end], by: Some(("bytes", context.cut_notice(max_bytes))) }
    }

    /// `data` is an object. An agent gets the kept text, and then the warnings.
    pub fn output(&self, mut data: Value, mut warnings: Vec<String>) -> ToolOutput {
        warnings.extend(self.by.as_ref().map(|(_, warning)| warning.clone()));
        let notes = warnings.iter().map(|warning| format!("[{warning}]\n"));
        let text: String = std::iter::once(self.kept.to_owned()).chain(notes).collect();
        data["truncated"] = json!(self.by.is_some());
        data["truncated_by"] = json!(self.by.as_ref().map(|(unit, _)| unit));
        data["output_lines"] = json!(self.kept.lines().count());
        data["output_bytes"] = json!(self.kept.len());
        data["warnings"] = json!(warnings);
        ToolOutput::new(text, data)
    }
}

/// Cuts a list, and says so if that lost anything.
pub fn shorten<T>(items: &mut Vec<T>, most: usize, argument: &str) -> Option<String> {
    let rest = items.len().saturating_sub(most);
    items.truncate(most);
    (rest > 0).then(|| format!("{rest} more; narrow the path, or raise `{argument}`"))
}

/// A list as an agent reads it.
pub fn rows(rows: impl IntoIterator<Item = String>, warnings: &[String], if_empty: &str) -> String {
    let notes = warnings.iter().map(|warning| format!("[{warning}]"));
    let lines: Vec<_> = rows.into_iter().chain(notes).collect();
    if lines.is_empty() { if_empty.to_owned() } else { lines.join("\n") }
}
