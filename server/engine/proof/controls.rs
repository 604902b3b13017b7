//! Altered versions of each side. A test that runs the code and one that only reads it fare
//! differently on them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::sides::{Replacements, Side};
use super::task::paths_of;
use base::finding::Finding;
use base::path::RepoPath;
use base::text::Text;
use repo::FileChange;
use repo::diff::Hunk;
use syntax::Parsed;

/// One side of a changed file.
struct FileSide<'a> {
    path: &'a RepoPath,
    text: &'a Arc<Text>,
}

/// The changed files of a side, with the other side's lines as comments, and a comment at the end of
/// each of its own changed lines. They do what they did, and no longer read as either side.
pub fn with_both_texts(files: &[FileChange], side: Side) -> Replacements {
    let other = if side == Side::Base { Side::Change } else { Side::Base };
    let altered = files.iter().filter_map(|file| {
        let own = FileSide::of(file, side)?;
        let others = FileSide::of(file, other);
        let groups = file.hunks.iter().map(|hunk| {
            let lines = lines_of(hunk, other).filter_map(|it| Some(others.as_ref()?.text.line(it)));
            (lines_of(hunk, side), lines.collect::<Vec<_>>())
        });
        let altered = own.parsed()?.with_comments(own.path, &groups.collect::<Vec<_>>())?;
        Some((own.path.clone(), Arc::new(altered)))
    });
    altered.collect()
}

/// The files of a finding, altered to make the folder `mark` and end the process: in each function
/// that is flagged or changed or, if the flagged code is in none, when they are loaded. Empty if the
/// flagged file cannot be altered so.
pub fn with_exits(
    files: &[FileChange],
    finding: &Finding,
    side: Side,
    mark: &Path,
) -> Replacements {
    let site = &finding.site;
    let Some(flagged) = FileSide { path: &site.path, text: &site.text }.parsed() else {
        return Replacements::new();
    };
    let is_in_function = flagged.with_exits(&[site.lines()], mark).is_some();
    if !is_in_function && flagged.with_exit_on_load(mark).is_none() {
        return Replacements::new();
    }
    let mut wanted = BTreeMap::<_, (_, Vec<_>)>::new();
    let paths = paths_of(finding);
    for file in files.iter().filter(|file| paths.contains(&&file.path)) {
        let Some(own) = FileSide::of(file, side) else { continue };
        // An insertion or a deletion belongs to the function of the line before it.
        let lines = file.hunks.iter().map(|hunk| match lines_of(hunk, side) {
            lines if lines.is_empty() => lines.start.saturating_sub(1)..lines.start,
            lines => lines,
        });
        wanted.insert(own.path, (own, lines.collect()));
    }
    for site in finding.sites() {
        if side == Side::Change || files.iter().all(|file| file.path != site.path) {
            let own = FileSide { path: &site.path, text: &site.text };
            wanted.entry(&site.path).or_insert((own, Vec::new())).1.push(site.lines());
        }
    }
    let altered = wanted.into_values().filter_map(|(own, lines)| {
        let parsed = own.parsed()?;
        let altered = if is_in_function {
            parsed.with_exits(&lines, mark)
        } else {
            parsed.with_exit_on_load(mark)
        };
        Some((own.path.clone(), Arc::new(altered?)))
    });
    altered.collect()
}

impl<'a> FileSide<'a> {
    fn of(file: &'a FileChange, side: Side) -> Option<Self> {
        Some(match side {
            Side::Base => Self {
                path: file.renamed_from.as_ref().unwrap_or(&file.path),
                text: file.old.as_ref()?,
            },
            Side::Change => Self { path: &file.path, text: file.new.as_ref()? },
        })
    }

    /// `None` too for a text that could not be written back with edits.
    fn parsed(&self) -> Option<Parsed> {
        Parsed::of(self.path, self.text).filter(|_| !self.text.is_cells() && self.text.is_utf8())
    }
}

fn lines_of(hunk: &Hunk, side: Side) -> Range<usize> {
    if side == Side::Base { hunk.old.clone() } else { hunk.new.clone() }
}
