//! One hunk, in either format.

use super::line::{DiffLine, HunkRanges};

/// One run of context, removed and added lines in a patch, with what says where it belongs.
#[derive(Default)]
pub struct PatchHunk {
    /// Its lines, each with its mark: a space, `-` or `+`.
    pub lines: Vec<(char, String)>,
    /// Where the header says that the old lines start, from 1.
    pub start: Option<usize>,
    /// Lines that it comes below, outermost first.
    pub anchors: Vec<String>,
    /// Whether it must match at the end of the file.
    pub at_end: bool,
    /// Whether the file ends in a newline afterwards, if the hunk says.
    pub final_newline: Option<bool>,
    /// How many old and new lines the header promises that have not come yet.
    pub remaining: Option<(usize, usize)>,
    /// How many empty lines came last. They are context that lost its space only if more of the
    /// hunk follows.
    pub blanks: usize,
}

impl PatchHunk {
    /// Starts a hunk from a header such as `@@ -3,2 +3,4 @@`, `@@ def total():` or `@@`.
    pub fn new(header: &str) -> Self {
        if let DiffLine::Header(Some(HunkRanges { old, new })) = DiffLine::parse(header) {
            let remaining = Some((old.count, new.count));
            return Self { start: Some(old.start), remaining, ..Self::default() };
        }
        let anchor = header.trim_start_matches('@').trim().trim_end_matches('@').trim();
        let anchors = if anchor.is_empty() { Vec::new() } else { vec![anchor.to_owned()] };
        Self { anchors, ..Self::default() }
    }

    /// Adds `line` to the hunk. Returns false if it cannot be a line of a hunk.
    pub fn take(&mut self, line: &str) -> bool {
        match DiffLine::parse(line) {
            _ if line.is_empty() || line.starts_with('\r') => self.blanks += 1,
            _ if self.remaining == Some((0, 0)) && line.trim().is_empty() => self.blanks += 1,
            DiffLine::Content { mark, text } => {
                for _ in 0..std::mem::take(&mut self.blanks) {
                    self.push(' ', "");
                }
                self.push(mark, text);
            }
            DiffLine::NoNewline if line.starts_with("\\ ") => {
                self.at_end = true;
                self.final_newline = self.lines.last().map(|(mark, _)| *mark == '-');
            }
            _ => return false,
        }
        true
    }

    fn push(&mut self, mark: char, text: &str) {
        self.lines.push((mark, text.to_owned()));
        if let Some((old, new)) = &mut self.remaining {
            *old = old.saturating_sub(usize::from(mark != '+'));
            *new = new.saturating_sub(usize::from(mark != '-'));
        }
    }

    /// The lines that the file must have: the context and the removed ones.
    pub fn old_lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(|(mark, _)| *mark != '+').map(|(_, text)| bare(text))
    }

    /// The context and the added lines, as the content of a new file.
    pub fn new_text(&self) -> String {
        let lines = self.lines.iter().filter(|(mark, _)| *mark != '-');
        let mut text: String = lines.flat_map(|(_, text)| [text, "\n"]).collect();
        if self.final_newline == Some(false) {
            text.pop();
        }
        text
    }

    /// Whether this hunk replaces all of a file that has no LF. To git, such a file is at most one
    /// line, whatever CRs it holds.
    pub fn rewrites(&self, content: &str) -> bool {
        let mut old = self.lines.iter().filter(|(mark, _)| *mark != '+');
        match (old.next(), old.next()) {
            (None, _) => content.is_empty() && self.start.is_some(),
            (Some((_, line)), None) => self.final_newline.is_some() && unmarked(line) == content,
            (Some(_), Some(_)) => false,
        }
    }
}

/// A line without its byte order mark and ending, which the file decides and not the patch.
pub fn bare(line: &str) -> &str {
    unmarked(line).trim_end_matches('\r')
}

/// A text without its byte order mark.
pub fn unmarked(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
