//! Lines, texts and files, and edits to them.

use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// The byte order mark.
pub const BOM: &str = "\u{feff}";
/// Every kind of line ending.
pub const ENDINGS: &[&str] = &["\n", "\r\n", "\r"];

/// Few, so that they repeat. Some pass for the syntax of a patch once they have a mark.
pub(crate) const LINES: &[&str] = &[
    "",
    "",
    "a",
    "a",
    "a ",
    "b",
    "}",
    "  ",
    "if a:",
    "    f(a)",
    "\tf(a)\t",
    "f(a) + f(a)",
    "café = 'e\u{301}'",
    "\u{a0}s = \"😀𝒳\"",
    "名前\u{2028}b",
    "a\rb",
    "\u{feff}c",
    "- ",
    "-- a/x",
    "++ b/x",
    "@@ -1 +1 @@",
    "\\ No newline at end of file",
    "diff --git a/x b/x",
    "*** End Patch",
];

/// A way to join lines into a file's content.
#[derive(Clone, Debug)]
pub struct Joiner {
    /// Which ending each line gets. They repeat if there are more lines.
    choices: Vec<Index>,
    drops_last_ending: bool,
}

/// A few additions, removals and replacements of lines.
#[derive(Clone, Debug)]
pub struct LineEdits(Vec<LineEdit>);

#[derive(Clone, Debug)]
struct LineEdit {
    start: Index,
    removed: usize,
    added: Vec<&'static str>,
}

/// A short part of any text.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    start: Index,
    length: usize,
}

impl Joiner {
    /// Ends every line with one of `endings`.
    pub fn terminate(&self, lines: &[&str], endings: &[&str]) -> String {
        self.pieces(lines, endings).concat()
    }

    /// A file's content, after any byte order mark. The last line may lack its ending.
    pub fn join(&self, lines: &[&str], endings: &[&str]) -> String {
        let mut pieces = self.pieces(lines, endings);
        if self.drops_last_ending {
            pieces.pop();
        }
        let content = pieces.concat();
        // At the start it would be the file's own mark.
        if content.starts_with(BOM) { format!("a{content}") } else { content }
    }

    fn pieces<'a>(&self, lines: &[&'a str], endings: &[&'a str]) -> Vec<&'a str> {
        let chosen = self.choices.iter().cycle().map(|choice| *choice.get(endings));
        lines.iter().zip(chosen).flat_map(|(line, ending)| [*line, ending]).collect()
    }
}

impl LineEdits {
    /// The lines after the edits.
    pub fn apply(&self, lines: &[&'static str]) -> Vec<&'static str> {
        let mut lines = lines.to_vec();
        for edit in &self.0 {
            let start = edit.start.index(lines.len() + 1);
            let end = lines.len().min(start + edit.removed);
            lines.splice(start..end, edit.added.iter().copied());
        }
        lines
    }
}

impl Part {
    /// Its bytes in `text`: whole characters, or none.
    pub fn of(self, text: &str) -> Range<usize> {
        let range = self.of_bytes(text.as_bytes());
        text.floor_char_boundary(range.start)..text.floor_char_boundary(range.end)
    }

    /// The same range in bytes that need not be text.
    pub(crate) fn of_bytes(self, bytes: &[u8]) -> Range<usize> {
        let start = self.start.index(bytes.len() + 1);
        start..bytes.len().min(start + self.length)
    }
}

/// Any [`Joiner`].
pub fn joiner() -> impl Strategy<Value = Joiner> {
    (vec(any::<Index>(), 1..24), prop::bool::weighted(1.0 / 3.0))
        .prop_map(|(choices, drops_last_ending)| Joiner { choices, drops_last_ending })
}

/// Any [`LineEdits`].
pub fn line_edits() -> impl Strategy<Value = LineEdits> {
    let edit = (any::<Index>(), 0..3_usize, vec(select(LINES), 0..3))
        .prop_map(|(start, removed, added)| LineEdit { start, removed, added });
    vec(edit, 1..4).prop_map(LineEdits)
}

/// Any [`Part`].
pub fn part() -> impl Strategy<Value = Part> {
    (any::<Index>(), 0..40_usize).prop_map(|(start, length)| Part { start, length })
}

/// Lines without their endings, most often few.
pub fn lines() -> impl Strategy<Value = Vec<&'static str>> {
    let at_most = |count: usize| vec(select(LINES), 0..=count);
    prop_oneof![at_most(2), at_most(6), at_most(24)]
}

/// Lines that are the same lines whichever ending joins them.
pub fn plain_lines() -> impl Strategy<Value = Vec<&'static str>> {
    lines().prop_map(|mut lines| {
        lines.retain(|line| !line.contains(['\r', '\u{feff}']));
        lines
    })
}

/// One kind of ending, or a mixture.
pub fn endings() -> impl Strategy<Value = &'static [&'static str]> {
    select(vec![&ENDINGS[..1], &ENDINGS[1..2], &ENDINGS[2..], &ENDINGS[..2], ENDINGS])
}

/// The same, but never a lone CR beside an LF, where it would end no line.
pub fn unambiguous_endings() -> impl Strategy<Value = &'static [&'static str]> {
    select(vec![&ENDINGS[..1], &ENDINGS[1..2], &ENDINGS[2..], &ENDINGS[..2]])
}

/// What a file starts with: most often nothing.
pub fn byte_order_mark() -> impl Strategy<Value = &'static str> {
    select(&["", "", BOM])
}

/// A text with any endings.
pub fn text() -> impl Strategy<Value = String> {
    (lines(), endings(), joiner()).prop_map(|(lines, endings, joiner)| joiner.join(&lines, endings))
}

/// A text before and after an edit.
pub fn versions(
    endings: impl Strategy<Value = &'static [&'static str]>,
) -> impl Strategy<Value = [String; 2]> {
    (lines(), line_edits(), endings, joiner(), joiner()).prop_map(
        |(lines, edits, endings, before, after)| {
            [before.join(&lines, endings), after.join(&edits.apply(&lines), endings)]
        },
    )
}

/// A file before and after an edit, with any endings and sometimes a byte order mark.
pub fn files() -> impl Strategy<Value = [String; 2]> {
    (byte_order_mark(), versions(endings()))
        .prop_map(|(mark, versions)| versions.map(|content| format!("{mark}{content}")))
}

/// A file's name, often one that a diff must quote.
pub fn file_name() -> impl Strategy<Value = &'static str> {
    select(&["f", "a/b.py", "b/a b/c d", "café 😀", "say \"hi\"", "tab\there", "a\\b"])
}
