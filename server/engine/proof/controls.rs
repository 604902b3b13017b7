//! Altered versions of each side. A test that runs the code and one that only reads it fare
//! differently on them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use base::finding::Finding;
use base::path::RepoPath;
use base::text::Text;
use repo::FileChange;
use repo::diff::Hunk;
use syntax::Parsed;

use super::sides::{Replacements, Side};

/// One side of a changed file.
struct FileSide<'a> {
    path: &'a RepoPath,
    text: &'a Arc<Text>,
}

/// The changed files of a side, with the other side's lines as comments. They do what they did, and
/// hold the text of both sides.
pub fn with_both_texts(files: &[FileChange], side: Side) -> Replacements {
    let other = if side == Side::Base { Side::Change } else { Side::Base };
    let altered = files.iter().filter_map(|file| {
        let (own, others) = (FileSide::of(file, side)?, FileSide::of(file, other)?);
        let groups = file.hunks.iter().map(|hunk| {
            let lines = lines_of(hunk, other).map(|line| others.text.line(line));
            (lines_of(hunk, side).start, lines.collect::<Vec<_>>())
        });
        let groups: Vec<_> = groups.filter(|(_, lines)| !lines.is_empty()).collect();
        let parsed = own.parsed().filter(|_| !groups.is_empty())?;
        Some((own.path.clone(), Arc::new(parsed.with_comments(own.path, &groups)?)))
    });
    altered.collect()
}

/// The files of a finding, in which each function that is flagged or changed ends the process when
/// it is called. `None` if the flagged code is in no function, so that a test need call none.
pub fn with_exits(files: &[FileChange], finding: &Finding, side: Side) -> Option<Replacements> {
    let site = &finding.site;
    FileSide { path: &site.path, text: &site.text }.parsed()?.with_exits(&[site.lines()])?;
    let mut wanted = BTreeMap::<_, (_, Vec<_>)>::new();
    let is_about = |path: &RepoPath| {
        finding.sites().any(|site| site.path == *path)
            || finding.provenance.cause.as_ref() == Some(path)
    };
    for file in files.iter().filter(|file| is_about(&file.path)) {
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
        Some((own.path.clone(), Arc::new(own.parsed()?.with_exits(&lines)?)))
    });
    Some(altered.collect())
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
