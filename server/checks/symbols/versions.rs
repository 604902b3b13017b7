//! Parses a changed file before and after, as far as the change needs it. Most of a large file has
//! no bearing on a change, and parsing it would take most of the checks' time.

use std::ops::Range;
use std::sync::Arc;

use super::resolver::old_path;
use base::path::RepoPath;
use base::text::Text;
use repo::FileChange;
use repo::diff::{self, Hunk};
use syntax::{Definition, DefinitionKind, Fault, FileType, Outline, Parsed};

/// Leaving out less than this saves less than a second attempt may cost.
const SHORTEST_RUN: usize = 20;
const LINES_KEPT_AROUND: usize = 3;

/// A changed file, parsed before and after the change. If either version has a syntax error or a
/// debug statement, both are trees of the whole file.
pub struct FileVersions {
    /// The file before the change, if it existed and could be parsed.
    pub old: Option<FileVersion>,
    /// The file after the change, if it exists and could be parsed.
    pub new: Option<FileVersion>,
}

/// One version of a changed file.
pub struct FileVersion {
    /// Its tree, which may leave out paragraphs far from the change.
    pub parsed: Parsed,
    /// The outline of the changed lines and the definitions around them.
    pub outline: Outline,
    /// Its syntax errors that are beyond doubt.
    pub faults: Vec<Fault>,
    renames_a_scope: bool,
}

impl FileVersions {
    /// Parses and outlines both versions of a file.
    pub fn of(file: &FileChange) -> Self {
        let far = file
            .old
            .as_ref()
            .filter(|_| file.new.is_some())
            .map(|old| far_paragraphs(old, &file.hunks));
        let far = far.unwrap_or_default();
        // Indentation only hints at structure, so whatever looks amiss gets a look at the whole.
        let is_plain = |version: &FileVersion| {
            version.outline.errors.is_empty()
                && version.outline.debug_statements.is_empty()
                && !version.renames_a_scope
        };
        let versions = Self::without(file, &far);
        let mut versions =
            if far.is_empty() || versions.old.iter().chain(&versions.new).all(is_plain) {
                versions
            } else {
                Self::without(file, &[])
            };
        if versions.old.iter().chain(&versions.new).any(|version| version.renames_a_scope) {
            versions
                .old
                .iter_mut()
                .chain(&mut versions.new)
                .for_each(|version| version.outline = version.parsed.outline());
        }
        versions
    }

    /// Whether the parser gave up on a version that is in a known language.
    pub fn is_unparsed(&self, file: &FileChange) -> bool {
        [(&self.old, &file.old, old_path(file)), (&self.new, &file.new, &file.path)].iter().any(
            |(version, text, path)| {
                version.is_none()
                    && text.as_ref().is_some_and(|text| FileType::of(path, text.as_str()).is_some())
            },
        )
    }

    /// Parses both versions without `far`, which is in lines of the old text.
    fn without(file: &FileChange, far: &[Range<usize>]) -> Self {
        let far_now: Vec<_> =
            far.iter().map(|lines| diff::follow_lines(&file.hunks, lines)).collect();
        let (old_lines, new_lines): (Vec<_>, Vec<_>) =
            file.hunks.iter().map(|hunk| (&hunk.old, &hunk.new)).unzip();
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
        let parsed = FileType::of(path, text.as_str())?.parse_without(text, far)?;
        let around: Vec<_> = changed
            .iter()
            .map(|lines| text.span(lines.start.saturating_sub(1)..lines.end + 1))
            .collect();
        let outline = parsed.outline_of(&around);
        // A class or namespace of another name changes the full name of all that it holds.
        let is_renamed = |definition: &Definition| {
            let line = text.line_of(definition.name_range.start);
            let lines = text.lines_of(&definition.range);
            (DefinitionKind::Class..=DefinitionKind::Namespace).contains(&definition.kind)
                && changed
                    .get(changed.partition_point(|hunk| hunk.end <= line))
                    .is_some_and(|hunk| hunk.contains(&line) && hunk.end < lines.end)
        };
        let renames_a_scope = outline.definitions.iter().any(is_renamed);
        let faults = if far.is_empty() { parsed.faults() } else { Vec::new() };
        Some(Self { parsed, outline, faults, renames_a_scope })
    }
}

/// Runs of whole paragraphs that no hunk comes near. Each ends where another paragraph of its
/// indentation starts, so that what is left keeps its nesting.
fn far_paragraphs(text: &Text, hunks: &[Hunk]) -> Vec<Range<usize>> {
    let indentation =
        |line: &str| Some(line.len() - line.trim_start().len()).filter(|&depth| depth < line.len());
    let depths: Vec<_> = text.lines().map(indentation).collect();
    let starts_paragraph =
        |line: usize| line > 0 && depths[line - 1].is_none() && depths[line].is_some();
    let starts =
        std::iter::once(0).chain(hunks.iter().map(|hunk| hunk.old.end + LINES_KEPT_AROUND));
    let ends = hunks
        .iter()
        .map(|hunk| hunk.old.start.saturating_sub(LINES_KEPT_AROUND))
        .chain([depths.len()]);
    let mut runs = Vec::new();
    for (mut line, end) in starts.zip(ends) {
        while let Some(first) = (line..end).find(|&candidate| starts_paragraph(candidate)) {
            let block = (first..end).take_while(|&candidate| {
                depths[candidate].is_none_or(|depth| Some(depth) >= depths[first])
            });
            let last = block
                .filter(|&candidate| {
                    starts_paragraph(candidate) && depths[candidate] == depths[first]
                })
                .last()
                .unwrap_or(first);
            runs.extend(Some(first..last).filter(|run| run.len() >= SHORTEST_RUN));
            line = last + 1;
        }
    }
    runs
}
