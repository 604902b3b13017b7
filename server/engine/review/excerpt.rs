//! The code that a verifier is shown for one finding.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::bundle::{definitions_at, row_tokens};
use super::names::FindingNames;
use super::shown_lines::ShownLines;
use base::finding::Finding;
use base::path::RepoPath;
use base::text::Text;
use llm::estimate_tokens;
use repo::diff::Hunk;
use repo::listing::ListingRow;
use repo::{Change, FileChange, listing};
use syntax::Parsed;

const NEAR_LINES: usize = 6;
const LINES_AROUND_OTHER_CHANGES: usize = 3;
const SMALL_FILE_LINES: usize = 120;
const SMALL_EVIDENCE_LINES: usize = 40;
/// The lines that may hold imports.
const HEAD_LINES: usize = 80;
const IMPORT_WORDS: [&str; 5] = ["import ", "from ", "use ", "using ", "#include"];
/// What does not bear on the finding is shown only while the listing stays within this.
const WIDE_TOKENS: u64 = 700;
const MOST_OTHER_HUNKS: usize = 6;
const TEST_HUNK_TOKENS: u64 = 400;
const MOST_TREES: usize = 8;

/// The syntax trees of the files that excerpts were last taken from. A file may have many findings.
#[derive(Default)]
pub struct RecentTrees(Mutex<VecDeque<Arc<Parsed>>>);

impl RecentTrees {
    /// The tree of a file, if its language is known.
    pub fn of(&self, path: &RepoPath, text: &Arc<Text>) -> Option<Arc<Parsed>> {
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
pub fn of(
    change: &Change,
    trees: &RecentTrees,
    finding: &Finding,
    names: &FindingNames,
    shown: &mut ShownLines,
    mut tokens: u64,
) -> String {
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
        let is_main = *path == finding.site.path || finding.provenance.cause.as_ref() == Some(path);
        let rows = rows_of(&file, trees, &flagged, names, is_main, tokens);
        if rows.is_empty() {
            continue;
        }
        shown.add_rows(path, &rows);
        let listing = listing::render(&listing::heading(&file), &rows);
        tokens = tokens.saturating_sub(estimate_tokens(&listing));
        excerpt += &listing;
    }
    excerpt
}

/// Lists the hunks of the change's other files that hold one of the finding's names, within
/// `tokens`. Tests and notes among them show what the author meant.
pub fn other_changes<'a>(
    change: &'a Change,
    finding: &Finding,
    names: &FindingNames,
    shown: &mut ShownLines,
    mut tokens: u64,
) -> Vec<(&'a RepoPath, String)> {
    let others = change.files.iter().filter(|file| {
        finding.sites().all(|site| site.path != file.path)
            && finding.provenance.cause.as_ref() != Some(&file.path)
    });
    let mut hunks: Vec<_> = others
        .flat_map(|file| {
            file.hunks.iter().map(move |hunk| (file, hunk, bearing(file, hunk, names)))
        })
        .filter(|(.., bearing)| *bearing > 0)
        .collect();
    hunks.sort_by_key(|(file, _, bearing)| (Reverse(*bearing), checks::is_test(&file.path)));
    let mut listings = Vec::new();
    for (file, hunk, _) in hunks.into_iter().take(MOST_OTHER_HUNKS) {
        let rows = rows_in(file, &[near(hunk)]);
        let listing = listing::render(&listing::heading(file), &rows);
        let size = estimate_tokens(&listing);
        if size <= tokens && (size <= TEST_HUNK_TOKENS || !checks::is_test(&file.path)) {
            tokens -= size;
            shown.add_rows(&file.path, &rows);
            listings.push((&file.path, listing));
        }
    }
    listings
}

/// How many of the names a hunk adds or removes.
fn bearing(file: &FileChange, hunk: &Hunk, names: &FindingNames) -> usize {
    let count = |text: Option<&Arc<Text>>, lines: &Range<usize>| {
        text.map_or(0, |text| names.count_in(&text.as_str()[text.span(lines.clone())]))
    };
    count(file.old.as_ref(), &hunk.old).max(count(file.new.as_ref(), &hunk.new))
}

fn near(hunk: &Hunk) -> Range<usize> {
    hunk.new.start.saturating_sub(LINES_AROUND_OTHER_CHANGES)
        ..hunk.new.end + LINES_AROUND_OTHER_CHANGES
}

/// The rows of a file's listing in these windows.
fn rows_in(file: &FileChange, windows: &[Range<usize>]) -> Vec<ListingRow> {
    let is_shown = |hunk: &&Hunk| {
        windows.iter().any(|lines| hunk.new.start < lines.end && lines.start <= hunk.new.end)
    };
    let hunks = file.hunks.iter().filter(is_shown).cloned().collect();
    let mut rows = listing::rows(&FileChange { hunks, ..file.clone() }, windows);
    rows.retain(|row| windows.iter().any(|lines| lines.contains(&row.line)));
    rows
}

/// The lines at the top of a file that import one of the names.
fn imports(text: &Text, names: &FindingNames) -> Vec<Range<usize>> {
    let is_import = |line: &str| {
        (IMPORT_WORDS.iter().any(|word| line.starts_with(word)) || line.contains("require("))
            && names.count_in(line) > 0
    };
    let lines = text.lines().take(HEAD_LINES).enumerate().filter(|(_, line)| is_import(line));
    lines.map(|(line, _)| line..line + 1).collect()
}

/// The rows of the widest view that fits.
fn rows_of(
    file: &FileChange,
    trees: &RecentTrees,
    flagged: &[Range<usize>],
    names: &FindingNames,
    is_main: bool,
    tokens: u64,
) -> Vec<ListingRow> {
    let changes: Vec<_> = file.hunks.iter().map(near).collect();
    let widened =
        |lines: &Range<usize>| lines.start.saturating_sub(NEAR_LINES)..lines.end + NEAR_LINES;
    let narrow =
        if flagged.is_empty() { changes.clone() } else { flagged.iter().map(widened).collect() };
    let around = file
        .new
        .as_ref()
        .map(|text| definitions(text, trees.of(&file.path, text).as_deref(), flagged, is_main));
    let imports = file.new.as_ref().map(|text| imports(text, names));
    let usual = [narrow.clone(), around.unwrap_or_default(), imports.unwrap_or_default()].concat();
    let bearing = file.hunks.iter().filter(|hunk| is_main && bearing(file, hunk, names) > 0);
    let related = [usual.clone(), bearing.take(MOST_OTHER_HUNKS).map(near).collect()].concat();
    let small = if is_main { SMALL_FILE_LINES } else { SMALL_EVIDENCE_LINES };
    let is_small = file.new.as_ref().is_some_and(|text| text.line_count() <= small);
    let whole = std::iter::once(0..small + 1).filter(|_| is_small);
    // Each row takes a token for its number, and more for its code.
    let changed_lines: usize = file.hunks.iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum();
    let may_fit = (changed_lines as u64) < tokens / 2;
    let changes = if is_main && may_fit { changes } else { Vec::new() };
    let wide = [usual.clone(), changes, whole.collect()].concat();

    let mut rows = Vec::new();
    let modest = tokens.min(WIDE_TOKENS);
    for (windows, most) in
        [(wide, modest), (related, tokens / 2), (usual, tokens), (narrow, tokens)]
    {
        rows = rows_in(file, &windows);
        // One long line must not take the room of all that follow it.
        for row in rows.iter_mut().filter(|row| row_tokens(row) > tokens / 2) {
            *row = row.shortened();
        }
        if rows.iter().map(row_tokens).sum::<u64>() <= most {
            break;
        }
    }
    let mut room = Some(tokens);
    rows.retain(|row| {
        room = room.and_then(|room| room.checked_sub(row_tokens(row)));
        room.is_some()
    });
    rows
}

/// The definitions around the flagged lines. Those of the evidence count only if they are short.
fn definitions(
    text: &Text,
    parsed: Option<&Parsed>,
    flagged: &[Range<usize>],
    is_main: bool,
) -> Vec<Range<usize>> {
    let lines = flagged.iter().map(|lines| lines.start);
    let spans: Vec<_> =
        lines.clone().map(|line| text.span(line.saturating_sub(1)..line + 2)).collect();
    let outline = parsed.map(|parsed| parsed.outline_of(&spans)).unwrap_or_default();
    let around = lines.enumerate().flat_map(|(index, line)| {
        let mut windows = definitions_at(text, &outline, [line].into_iter());
        windows.retain(|it| (is_main && index == 0) || it.len() <= SMALL_EVIDENCE_LINES);
        windows
    });
    around.collect()
}
