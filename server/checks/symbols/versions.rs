//! Parses a changed file before and after, as far as the change needs it. Most of a large file has
//! no bearing on a change, and parsing it would take most of the checks' time.

use std::ops::Range;
use std::sync::Arc;

use super::resolver::old_path;
use base::path::RepoPath;
use base::text::Text;
use repo::FileChange;
use repo::diff::{self, Hunk};
use syntax::{Definition, DefinitionKind, Language, Outline, Parsed};

/// Leaving out less than this saves less than a second attempt may cost.
const SHORTEST_RUN: usize = 20;
const LINES_KEPT_AROUND: usize = 3;

/// If either side has a syntax error or a leftover, both are trees of the whole file.
pub struct FileVersions {
    pub old: Option<FileVersion>,
    pub new: Option<FileVersion>,
}

pub struct FileVersion {
    pub parsed: Parsed,
    /// Of the changed lines and the definitions around them.
    pub outline: Outline,
    renames_a_scope: bool,
}

impl FileVersions {
    pub fn of(file: &FileChange) -> Self {
        let far = file
            .old
            .as_ref()
            .filter(|_| file.new.is_some())
            .map(|old| far_paragraphs(old, &file.hunks));
        let far = far.unwrap_or_default();
        // Indentation only hints at structure, so whatever looks amiss gets a look at the whole.
        let is_plain = |side: &FileVersion| {
            side.outline.errors.is_empty()
                && side.outline.leftovers.is_empty()
                && !side.renames_a_scope
        };
        let sides = Self::without(file, &far);
        let mut sides = if far.is_empty() || sides.old.iter().chain(&sides.new).all(is_plain) {
            sides
        } else {
            Self::without(file, &[])
        };
        if sides.old.iter().chain(&sides.new).any(|side| side.renames_a_scope) {
            sides
                .old
                .iter_mut()
                .chain(&mut sides.new)
                .for_each(|side| side.outline = side.parsed.outline());
        }
        sides
    }

    /// `far` is in lines of the old text.
    fn without(file: &FileChange, far: &[Range<usize>]) -> Self {
        let far_now: Vec<_> =
            far.iter().map(|lines| diff::follow_lines(&file.hunks, lines)).collect();
        let (old_lines, new_lines): (Vec<_>, Vec<_>) =
            file.hunks.iter().map(|it| (&it.old, &it.new)).unzip();
        let (old, new) = rayon::join(
            || FileVersion::of(old_path(file), file.old.as_ref()?, far, &old_lines),
            || FileVersion::of(&file.path, file.new.as_ref()?, &far_now, &new_lines),
        );
        Self { old, new }
    }
}

impl FileVersion {
    fn of(
        path: &RepoPath,
        text: &Arc<Text>,
        far: &[Range<usize>],
        changed: &[&Range<usize>],
    ) -> Option<Self> {
        let parsed = Language::of(path)?.parse_without(text, far)?;
        let around: Vec<_> =
            changed.iter().map(|it| text.span(it.start.saturating_sub(1)..it.end + 1)).collect();
        let outline = parsed.outline_of(&around);
        // A class or namespace of another name changes the full name of all that it holds.
        let is_renamed = |it: &Definition| {
            let (line, lines) = (text.line_of(it.name_range.start), text.lines_of(&it.range));
            (DefinitionKind::Class..=DefinitionKind::Namespace).contains(&it.kind)
                && changed.iter().any(|hunk| hunk.contains(&line) && hunk.end < lines.end)
        };
        Some(Self { renames_a_scope: outline.definitions.iter().any(is_renamed), parsed, outline })
    }
}

/// Runs of whole paragraphs that no hunk comes near. Each ends where another paragraph of its
/// indentation starts, so that what is left keeps its nesting.
fn far_paragraphs(text: &Text, hunks: &[Hunk]) -> Vec<Range<usize>> {
    let indentation =
        |line: &str| Some(line.len() - line.trim_start().len()).filter(|&it| it < line.len());
    let depths: Vec<_> = text.lines().map(indentation).collect();
    let starts_paragraph =
        |line: usize| line > 0 && depths[line - 1].is_none() && depths[line].is_some();
    let starts = std::iter::once(0).chain(hunks.iter().map(|it| it.old.end + LINES_KEPT_AROUND));
    let ends =
        hunks.iter().map(|it| it.old.start.saturating_sub(LINES_KEPT_AROUND)).chain([depths.len()]);
    let mut runs = Vec::new();
    for (mut line, end) in starts.zip(ends) {
        while let Some(first) = (line..end).find(|&it| starts_paragraph(it)) {
            let block = (first..end)
                .take_while(|&it| depths[it].is_none_or(|depth| Some(depth) >= depths[first]));
            let last = block
                .filter(|&it| starts_paragraph(it) && depths[it] == depths[first])
                .last()
                .unwrap_or(first);
            runs.extend(Some(first..last).filter(|run| run.len() >= SHORTEST_RUN));
            line = last + 1;
        }
    }
    runs
}
