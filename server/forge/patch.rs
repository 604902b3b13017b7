//! One file's hunks, as a forge shows them.

use repo::patch::line::{DiffLine, HunkRanges};

/// The hunks of one file in a forge's diff.
#[derive(Clone, Debug, Default)]
pub struct ForgePatch {
    hunks: Vec<PatchHunk>,
}

/// A run of changed lines with their context.
#[derive(Clone, Debug)]
struct PatchHunk {
    /// How many lines of each side come before it.
    old_before: usize,
    new_before: usize,
    /// Each line's mark, and its text with its ending.
    lines: Vec<(char, String)>,
}

/// Where a line of the new file is in a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PatchLine {
    /// The index of its hunk.
    pub hunk: usize,
    /// Its number in the old file. `None` for an added line.
    pub old_line: Option<usize>,
}

impl ForgePatch {
    /// Parses one file's unified diff. Whatever precedes the first hunk is ignored.
    pub fn parse(text: &str) -> Self {
        let mut hunks: Vec<PatchHunk> = Vec::new();
        for line in text.split('\n') {
            match (DiffLine::parse(line), hunks.last_mut()) {
                (DiffLine::Header(Some(ranges)), _) => hunks.extend(PatchHunk::new(ranges)),
                (DiffLine::Content { mark, text }, Some(hunk)) => {
                    hunk.lines.push((mark, format!("{text}\n")));
                }
                (DiffLine::NoNewline, Some(hunk)) => hunk.remove_last_newline(),
                _ => {}
            }
        }
        Self { hunks }
    }

    /// Finds a line of the new file in the patch. Lines start at 1. `None` if no hunk shows it.
    pub fn row(&self, new_line: usize) -> Option<PatchLine> {
        let hunk = self.hunks.iter().rposition(|hunk| hunk.new_before < new_line)?;
        let PatchHunk { old_before: mut old, new_before: mut new, ref lines } = self.hunks[hunk];
        lines.iter().find_map(|(mark, _)| {
            old += usize::from(*mark != '+');
            new += usize::from(*mark != '-');
            (new == new_line).then_some(PatchLine { hunk, old_line: (*mark == ' ').then_some(old) })
        })
    }

    /// Applies the patch to the old text. `None` unless it was made from exactly this text.
    pub fn apply(&self, old: &str) -> Option<String> {
        let old: Vec<_> = old.split_inclusive('\n').collect();
        let mut new = String::new();
        let mut next = 0;
        for hunk in &self.hunks {
            new += &old.get(next..hunk.old_before)?.concat();
            next = hunk.old_before;
            for (mark, text) in &hunk.lines {
                if *mark != '+' {
                    old.get(next).filter(|line| *line == text)?;
                    next += 1;
                }
                if *mark != '-' {
                    new += text;
                }
            }
        }
        Some(new + &old[next..].concat())
    }
}

impl PatchHunk {
    fn new(HunkRanges { old, new }: HunkRanges) -> Option<Self> {
        let (old_before, new_before) = (old.lines_before()?, new.lines_before()?);
        Some(Self { old_before, new_before, lines: Vec::new() })
    }

    fn remove_last_newline(&mut self) {
        if let Some((_, text)) = self.lines.last_mut()
            && text.ends_with('\n')
        {
            text.pop();
        }
    }
}

#[cfg(test)]
mod properties;

#[cfg(test)]
mod tests {
    use super::*;

    const PATCH: &str = "--- a/x\n+++ b/x\n@@ -1,2 +1,3 @@ f\n a\n+x\r\n b\n@@ -4,2 +5,2 @@\n d\n-e\n\\ No newline at end of file\n+E";

    #[test]
    fn only_lines_in_a_hunk_have_a_row() {
        let patch = ForgePatch::parse(PATCH);
        let rows = [0, 1, 2, 3, 4, 5, 6, 7]
            .map(|line| patch.row(line).map(|row| (row.hunk, row.old_line)));
        let (first, second) = ([Some(1), None, Some(2)], [Some(4), None]);
        assert_eq!(rows[1..4], first.map(|old| Some((0, old))));
        assert_eq!(rows[5..7], second.map(|old| Some((1, old))));
        assert_eq!([rows[0], rows[4], rows[7]], [None; 3]);
    }

    #[test]
    fn a_patch_applies_only_to_its_own_text() {
        let patch = ForgePatch::parse(PATCH);
        assert_eq!(patch.apply("a\nb\nc\nd\ne").unwrap(), "a\nx\r\nb\nc\nd\nE\n");
        assert_eq!(patch.apply("a\nb\nc\nd\ne\n"), None);
        assert_eq!(ForgePatch::parse("@@ -0,0 +1 @@\n+a\n").apply("").unwrap(), "a\n");
    }
}
