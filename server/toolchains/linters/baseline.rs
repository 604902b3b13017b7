//! Tells the diagnostics that a change introduced from those that it only moved or touched.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::placing::LocatedDiagnostic;
use base::finding::Span;
use base::path::RepoPath;
use base::text::one_line;
use repo::FileChange;
use repo::diff::{self, Hunk};

/// Messages give line numbers and lengths, which change while the fault stays.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b\d+\b").expect("it is valid"));

/// A diagnostic of either side, in the terms of the new code.
struct DiagnosticKey<'a> {
    path: &'a RepoPath,
    /// Its line or, if the change replaced that, the lines that stand there now.
    lines: Range<usize>,
    is_replaced: bool,
    line_code: String,
    flagged: &'a str,
    edge: Option<Edge>,
}

/// The first or the last line of a file.
#[derive(PartialEq)]
enum Edge {
    Top,
    Bottom,
}

/// Ways for an old and a new diagnostic to be the same one, the surest first.
const LIKENESSES: [fn(&DiagnosticKey<'_>, &DiagnosticKey<'_>) -> bool; 8] = [
    |old, new| !old.is_replaced && old.covers(new) && old.flagged == new.flagged,
    |old, new| !old.is_replaced && old.covers(new),
    // Moved within its file.
    |old, new| old.is_replaced && old.path == new.path && old.line_code == new.line_code,
    // On a line that was edited.
    |old, new| old.covers(new) && old.flagged == new.flagged,
    |old, new| old.covers(new),
    // Both moved and edited.
    |old, new| old.is_replaced && old.path == new.path && old.resembles(new),
    // Its code is untouched and no longer flagged, so it is about the file's start or end.
    |old, new| {
        !old.is_replaced && old.path == new.path && old.edge.is_some() && old.edge == new.edge
    },
    // Moved to another file.
    |old, new| old.is_replaced && old.line_code == new.line_code,
];

/// For each new diagnostic, whether an old one accounts for it. Each old one does so only once.
pub fn were_there_before(
    files: &[FileChange],
    old: &[&LocatedDiagnostic],
    new: &[&LocatedDiagnostic],
) -> Vec<bool> {
    let by_old_path: HashMap<_, _> =
        files.iter().map(|file| (file.renamed_from.as_ref().unwrap_or(&file.path), file)).collect();
    let mut kinds = HashMap::<_, (Vec<DiagnosticKey<'_>>, Vec<(usize, DiagnosticKey<'_>)>)>::new();
    for (index, placed) in new.iter().enumerate() {
        kinds
            .entry(kind(placed))
            .or_default()
            .1
            .push((index, DiagnosticKey::new(&placed.site, &placed.site.path, &[])));
    }
    for placed in old {
        let site = &placed.site;
        if let Some((old_keys, _)) = kinds.get_mut(&kind(placed)) {
            let file = by_old_path.get(&site.path);
            old_keys.push(file.map_or_else(
                || DiagnosticKey::new(site, &site.path, &[]),
                |file| DiagnosticKey::new(site, &file.path, &file.hunks),
            ));
        }
    }

    let mut known = vec![false; new.len()];
    for (mut old, mut new) in kinds.into_values() {
        // Both sides come in much the same order, so a match is usually the last one left.
        old.reverse();
        for is_like in LIKENESSES {
            new.retain(|(index, key)| {
                let matched = old.iter().rposition(|old_key| is_like(old_key, key));
                known[*index] = matched.map(|place| old.remove(place)).is_some();
                !known[*index]
            });
        }
    }
    known
}

/// Whether the span starts on a line that the change added, or is in a new file.
pub fn is_on_added_lines(files: &[FileChange], site: &Span) -> bool {
    files.iter().find(|file| file.path == site.path).is_some_and(|file| {
        file.old.is_none()
            || (!site.is_whole_file() && file.is_added(site.text.line_of(site.range.start)))
    })
}

fn kind(placed: &LocatedDiagnostic) -> (&str, String) {
    (&placed.diagnostic.rule, NUMBER.replace_all(&placed.diagnostic.message, "0").into_owned())
}

impl<'a> DiagnosticKey<'a> {
    fn new(site: &'a Span, path: &'a RepoPath, hunks: &[Hunk]) -> Self {
        let line = site.text.line_of(site.range.start);
        let followed = diff::follow_line(hunks, line);
        let is_last = line + 1 >= site.text.line_count();
        Self {
            path,
            lines: followed.map_or_else(|hunk| hunk.new.clone(), |line| line..line + 1),
            is_replaced: followed.is_err(),
            line_code: one_line(site.text.line(line)),
            flagged: site.code(),
            edge: if line == 0 { Some(Edge::Top) } else { is_last.then_some(Edge::Bottom) },
        }
    }

    /// The same code is flagged, and of the two lines one has all the words of the other.
    fn resembles(&self, new: &Self) -> bool {
        let [old_words, new_words] = [self, new].map(|key| {
            let words = key.line_code.split(|character: char| !character.is_alphanumeric());
            words.filter(|word| !word.is_empty()).collect::<HashSet<_>>()
        });
        self.flagged == new.flagged
            && (old_words.is_subset(&new_words) || new_words.is_subset(&old_words))
    }

    fn covers(&self, new: &Self) -> bool {
        self.path == new.path && self.lines.contains(&new.lines.start)
    }
}
