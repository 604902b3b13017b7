//! The code that a verifier is shown for one finding.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::bundle::{definitions_at, row_tokens};
use base::finding::Finding;
use base::path::RepoPath;
use base::text::Text;
use llm::estimate_tokens;
use repo::diff::Hunk;
use repo::{Change, FileChange, listing};
use syntax::Parsed;

const NEAR_LINES: usize = 6;
const SMALL_FILE_LINES: usize = 250;
const SMALL_EVIDENCE_LINES: usize = 100;
const MOST_TREES: usize = 8;

/// The syntax trees of the files that excerpts were last taken from. A file may have many findings.
#[derive(Default)]
pub struct RecentTrees(Mutex<VecDeque<Arc<Parsed>>>);

impl RecentTrees {
    fn of(&self, path: &RepoPath, text: &Arc<Text>) -> Option<Arc<Parsed>> {
        let mut trees = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = trees.iter().find(|parsed| Arc::ptr_eq(&parsed.text, text)) {
            return Some(Arc::clone(known));
        }
        let parsed = Arc::new(Parsed::of(path, text)?);
        trees.push_front(Arc::clone(&parsed));
        trees.truncate(MOST_TREES);
        Some(parsed)
    }
}

/// Lists the code of the finding's own file, then of its evidence and its cause, within `tokens`.
pub fn of(change: &Change, trees: &RecentTrees, finding: &Finding, mut tokens: u64) -> String {
    let mut paths: Vec<&RepoPath> = Vec::new();
    for path in finding.sites().map(|site| &site.path).chain(&finding.provenance.cause) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    let mut excerpt = String::new();
    for path in paths {
        let sites: Vec<_> = finding.sites().filter(|site| site.path == *path).collect();
        let changed = change.files.iter().find(|file| file.path == *path).cloned();
        let file = changed.unwrap_or_else(|| {
            let text = sites.first().map(|site| Arc::clone(&site.text));
            let (old, new) = (text.clone(), text);
            FileChange { path: path.clone(), renamed_from: None, old, new, hunks: Vec::new() }
        });
        let flagged: Vec<_> =
            sites.iter().filter(|site| !site.is_whole_file()).map(|site| site.lines()).collect();
        let listing = listing_of(&file, trees, &flagged, *path == finding.site.path, tokens);
        tokens = tokens.saturating_sub(estimate_tokens(&listing));
        excerpt += &listing;
    }
    excerpt
}

/// The widest view that fits.
fn listing_of(
    file: &FileChange,
    trees: &RecentTrees,
    flagged: &[Range<usize>],
    is_main: bool,
    tokens: u64,
) -> String {
    let changes = listing::surroundings(file, NEAR_LINES);
    let widened =
        |lines: &Range<usize>| lines.start.saturating_sub(NEAR_LINES)..lines.end + NEAR_LINES;
    let narrow =
        if flagged.is_empty() { changes.clone() } else { flagged.iter().map(widened).collect() };
    let around = file
        .new
        .as_ref()
        .map(|text| definitions(text, trees.of(&file.path, text).as_deref(), flagged));
    let usual = [narrow.clone(), around.unwrap_or_default()].concat();
    let small = if is_main { SMALL_FILE_LINES } else { SMALL_EVIDENCE_LINES };
    let is_small = file.new.as_ref().is_some_and(|text| text.line_count() <= small);
    let whole = std::iter::once(0..small + 1).filter(|_| is_small);
    // Each row takes a token for its number, and more for its code.
    let changed_lines: usize = file.hunks.iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum();
    let may_fit = (changed_lines as u64) < tokens / 2;
    let changes = if is_main && may_fit { changes } else { Vec::new() };
    let wide = [usual.clone(), changes, whole.collect()].concat();

    let mut rows = Vec::new();
    for windows in [wide, usual, narrow] {
        let is_shown = |hunk: &&Hunk| {
            windows.iter().any(|lines| hunk.new.start < lines.end && lines.start <= hunk.new.end)
        };
        let hunks = file.hunks.iter().filter(is_shown).cloned().collect();
        rows = listing::rows(&FileChange { hunks, ..file.clone() }, &windows);
        rows.retain(|row| windows.iter().any(|lines| lines.contains(&row.line)));
        // One long line must not take the room of all that follow it.
        for row in rows.iter_mut().filter(|row| row_tokens(row) > tokens / 2) {
            *row = row.shortened();
        }
        if rows.iter().map(row_tokens).sum::<u64>() <= tokens {
            break;
        }
    }
    let mut room = Some(tokens);
    rows.retain(|row| {
        room = room.and_then(|room| room.checked_sub(row_tokens(row)));
        room.is_some()
    });
    if rows.is_empty() { String::new() } else { listing::render(&listing::heading(file), &rows) }
}

fn definitions(
    text: &Text,
    parsed: Option<&Parsed>,
    flagged: &[Range<usize>],
) -> Vec<Range<usize>> {
    let lines = flagged.iter().map(|lines| lines.start);
    let spans: Vec<_> =
        lines.clone().map(|line| text.span(line.saturating_sub(1)..line + 2)).collect();
    let outline = parsed.map(|parsed| parsed.outline_of(&spans)).unwrap_or_default();
    definitions_at(text, &outline, lines)
}
