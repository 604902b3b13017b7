//! The code that a verifier is shown for one finding.

use std::ops::Range;
use std::sync::Arc;

use super::bundle::{definitions_at, row_tokens};
use base::finding::Finding;
use base::path::RepoPath;
use base::text::Text;
use llm::estimate_tokens;
use repo::{Change, FileChange, listing};
use syntax::Parsed;

const NEAR_LINES: usize = 6;
const SMALL_FILE_LINES: usize = 250;
const SMALL_EVIDENCE_LINES: usize = 100;

/// Lists the code of the finding's own file, then of its evidence and its cause, within `tokens`.
pub fn of(change: &Change, finding: &Finding, mut tokens: u64) -> String {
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
        let listing = listing_of(&file, &flagged, *path == finding.site.path, tokens);
        tokens = tokens.saturating_sub(estimate_tokens(&listing));
        excerpt += &listing;
    }
    excerpt
}

/// The widest view that fits.
fn listing_of(file: &FileChange, flagged: &[Range<usize>], is_main: bool, tokens: u64) -> String {
    let changes = listing::surroundings(file, NEAR_LINES);
    let widened =
        |lines: &Range<usize>| lines.start.saturating_sub(NEAR_LINES)..lines.end + NEAR_LINES;
    let narrow =
        if flagged.is_empty() { changes.clone() } else { flagged.iter().map(widened).collect() };
    let around = file.new.as_ref().map(|text| definitions(&file.path, text, flagged));
    let usual = [narrow.clone(), around.unwrap_or_default()].concat();
    let small = if is_main { SMALL_FILE_LINES } else { SMALL_EVIDENCE_LINES };
    let is_small = file.new.as_ref().is_some_and(|text| text.line_count() <= small);
    let whole = std::iter::once(0..small + 1).filter(|_| is_small);
    let changes = if is_main { changes } else { Vec::new() };
    let wide = [usual.clone(), changes, whole.collect()].concat();

    let mut rows = Vec::new();
    for windows in [wide, usual, narrow] {
        rows = listing::rows(file, &windows);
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

fn definitions(path: &RepoPath, text: &Arc<Text>, flagged: &[Range<usize>]) -> Vec<Range<usize>> {
    let lines = flagged.iter().map(|lines| lines.start);
    let spans: Vec<_> =
        lines.clone().map(|line| text.span(line.saturating_sub(1)..line + 2)).collect();
    let parsed = Parsed::of(path, text);
    let outline = parsed.map(|parsed| parsed.outline_of(&spans)).unwrap_or_default();
    definitions_at(text, &outline, lines)
}
