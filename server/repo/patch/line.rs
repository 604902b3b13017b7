//! The syntax of a unified diff's lines, for every reader of diffs.
//!
//! What a line out of place means is left to the reader: a forge's diff is exact, and a model's
//! often miscounts.

use crate::git::unquote;

/// One line of a diff, read as part of a file's hunks.
#[derive(Debug, PartialEq, Eq)]
pub enum DiffLine<'a> {
    /// A line that starts with `@@`, with its ranges if it has any.
    Header(Option<HunkRanges>),
    /// A line of a file.
    Content {
        /// A space for context, `-` for a removed line, or `+` for an added one.
        mark: char,
        /// What follows the mark.
        text: &'a str,
    },
    /// The note that the line above has no newline.
    NoNewline,
    /// Anything else, an empty line included.
    Other,
}

/// The lines that a hunk's header says it covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HunkRanges {
    /// The lines of the old file.
    pub old: HunkRange,
    /// The lines of the new file.
    pub new: HunkRange,
}

/// One side of a hunk's header, such as `3,2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HunkRange {
    /// The first line, from 1. For an empty range, the line above it.
    pub start: usize,
    /// How many lines there are.
    pub count: usize,
}

/// What git says about a file between its `diff --git` line and its hunks.
#[derive(Debug, Default)]
pub struct FileHeader {
    /// The old name of a renamed file.
    pub renamed_from: Option<String>,
    /// The new name of a renamed file.
    pub renamed_to: Option<String>,
    /// The name of a copy.
    pub copied_to: Option<String>,
    /// The mode of a new file.
    pub created_mode: Option<String>,
    /// Whether the file is deleted.
    pub is_deleted: bool,
    /// Whether the file gets another mode.
    pub changes_mode: bool,
}

impl<'a> DiffLine<'a> {
    /// Parses a line that has lost its LF.
    pub fn parse(line: &'a str) -> Self {
        match line.chars().next() {
            Some('@') if line.starts_with("@@") => Self::Header(HunkRanges::parse(line)),
            Some(mark @ (' ' | '-' | '+')) => Self::Content { mark, text: &line[1..] },
            Some('\\') => Self::NoNewline,
            _ => Self::Other,
        }
    }
}

impl HunkRanges {
    fn parse(header: &str) -> Option<Self> {
        let mut words = header.trim_start_matches('@').trim().split(' ');
        let old = HunkRange::parse(words.next()?.strip_prefix('-')?)?;
        let new = HunkRange::parse(words.next()?.strip_prefix('+')?)?;
        Some(Self { old, new })
    }
}

impl HunkRange {
    fn parse(range: &str) -> Option<Self> {
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        Some(Self { start: start.parse().ok()?, count: count.parse().ok()? })
    }

    /// How many lines of the file come before the range. `None` if no file has such a place.
    pub fn lines_before(self) -> Option<usize> {
        // Narrow, so that counting on from it cannot overflow.
        u32::try_from(self.start).ok()?;
        self.start.checked_sub(self.count.min(1))
    }
}

impl FileHeader {
    /// Records what one line says. Lines that say none of these things are passed over.
    pub fn read(&mut self, line: &str) {
        for (prefix, field) in [
            ("rename from ", &mut self.renamed_from),
            ("rename to ", &mut self.renamed_to),
            ("copy to ", &mut self.copied_to),
            ("new file mode ", &mut self.created_mode),
        ] {
            if let Some(value) = line.strip_prefix(prefix) {
                *field = Some(unquote(value));
            }
        }
        self.is_deleted |= line.starts_with("deleted file mode ");
        self.changes_mode |= line.starts_with("new mode ");
    }
}

/// Splits what follows `diff --git ` into the old and the new name, prefixes included. They may
/// hold spaces, but differ only in a rename or a copy, whose header names them again.
pub fn split_names(names: &str) -> Option<(String, String)> {
    let (old, new) = names.split_at_checked(names.len() / 2)?;
    Some((unquote(old), unquote(new.strip_prefix(' ')?)))
}
