//! Groups changed files into portions that one agent can take in.

use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rayon::prelude::*;

use base::path::RepoPath;
use base::text::Text;
use llm::estimate_tokens;
use repo::diff::Hunk;
use repo::listing::{self, ListingHeading, ListingRow};
use repo::{FileChange, SkipReason, Skipped, is_dense_code, is_program};
use syntax::{Definition, DefinitionKind, Outline};

/// The fewest tokens of code that a bundle may be limited to. Below this, a model would see too
/// little of a change to judge it.
pub const SMALLEST_CAPACITY: u64 = 200;

/// Attention thins out long before a large context is full.
const BUNDLE_TOKENS: u64 = 16_000;
const PIECE_TOKENS: u64 = 32_000;
const BUNDLE_FILES: RangeInclusive<usize> = 4..=10;
const SMALL_FILE_LINES: usize = 120;
const DEFINITION_LINES: usize = 200;
const LINES_WITHOUT_DEFINITION: usize = 15;
const NEAR_LINES: usize = 3;
/// What matters about a deleted file is who used it, which its start is enough to find out.
const DELETED_FILE_LINES: usize = 120;

/// What to do with more files than one bundle takes.
#[derive(Clone, Copy)]
pub enum BundleSizing {
    /// Spread them over this many agents. Small bundles finish sooner, and their files share fewer
    /// reads, so that a later edit outdates less.
    Over(usize),
    /// Make few and large bundles, because each repeats something long.
    Least,
}

/// The outcome of grouping files into bundles.
#[derive(Default)]
pub struct BundlePlan {
    /// The bundles to review.
    pub bundles: Vec<Bundle>,
    /// The lines, from 1, that fit in no bundle, and of which only the ends are shown.
    pub long_lines: Vec<(RepoPath, usize)>,
    /// The files in which such a line is code, so that a gate cannot pass them.
    pub too_large: Vec<Skipped>,
}

/// The listings of changed files that one finder reviews together.
pub struct Bundle {
    pieces: Vec<Piece>,
    /// The tokens of code that it was allowed.
    pub capacity: u64,
}

/// A file's listing, or a part of one.
struct Piece {
    path: RepoPath,
    heading: ListingHeading,
    rows: Vec<ListingRow>,
    changed: Arc<[Range<usize>]>,
    is_program: bool,
    tokens: u64,
}

/// Groups files into bundles of at most `capacity` tokens. Files come sorted by path, so neighbours
/// in a folder are reviewed together.
pub fn plan(
    files: &[(FileChange, Arc<Outline>)],
    capacity: u64,
    sizing: BundleSizing,
) -> BundlePlan {
    let pieces: Vec<_> = files.par_iter().map(|(file, outline)| Piece::of(file, outline)).collect();
    let (least, most) = BUNDLE_FILES.into_inner();
    let (most_files, most_tokens) = match sizing {
        BundleSizing::Over(_) if files.len() <= most => (most, BUNDLE_TOKENS),
        BundleSizing::Over(agents) => {
            (files.len().div_ceil(agents).clamp(least, most), BUNDLE_TOKENS)
        }
        BundleSizing::Least => (most * 3 / 2, BUNDLE_TOKENS * 3 / 2),
    };
    pack(pieces, capacity.min(PIECE_TOKENS), most_files, most_tokens)
}

fn pack(pieces: Vec<Piece>, capacity: u64, most_files: usize, most_tokens: u64) -> BundlePlan {
    let mut plan = BundlePlan::default();
    for piece in pieces {
        for part in piece.fit(capacity, &mut plan) {
            match plan.bundles.last_mut() {
                Some(bundle)
                    if bundle.pieces.len() < most_files
                        && bundle.tokens() + part.tokens <= capacity.min(most_tokens) =>
                {
                    bundle.pieces.push(part);
                }
                _ => plan.bundles.push(Bundle { pieces: vec![part], capacity }),
            }
        }
    }
    plan
}

impl Bundle {
    /// The path of each piece. A file that was cut into several may come more than once.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.pieces.iter().map(|piece| &piece.path)
    }

    /// The estimated size of the listing.
    pub fn tokens(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.tokens).sum()
    }

    /// The code as the finder is shown it.
    pub fn listing(&self) -> String {
        let listings = self.pieces.iter().map(|piece| listing::render(&piece.heading, &piece.rows));
        listings.collect::<Vec<_>>().join("\n")
    }

    /// Packs the same code into bundles of a smaller `capacity`.
    pub fn split(self, capacity: u64) -> BundlePlan {
        pack(self.pieces, capacity, usize::MAX, capacity)
    }
}

impl Piece {
    fn of(file: &FileChange, outline: &Outline) -> Self {
        let windows =
            file.new.as_ref().map(|text| windows(file, text, outline)).unwrap_or_default();
        let mut rows = listing::rows(file, &windows);
        if file.new.is_none() && rows.len() > DELETED_FILE_LINES {
            let text = format!("… and {} more removed lines", rows.len() - DELETED_FILE_LINES);
            rows.truncate(DELETED_FILE_LINES);
            rows.push(ListingRow { line: 0, removed: true, text });
        }
        let path = file.path.clone();
        let heading = listing::heading(file);
        let changed = listing::surroundings(file, NEAR_LINES).into();
        let is_script = file.new.as_ref().is_some_and(|text| text.as_str().starts_with("#!"));
        let is_program = is_script || is_program(&path);
        Self { path, heading, rows: Vec::new(), changed, is_program, tokens: 0 }.with_rows(rows)
    }

    fn with_rows(&self, rows: Vec<ListingRow>) -> Self {
        let tokens = estimate_tokens(&self.heading.tag) + rows.iter().map(row_tokens).sum::<u64>();
        let path = self.path.clone();
        let heading = self.heading.clone();
        Self {
            path,
            heading,
            rows,
            changed: Arc::clone(&self.changed),
            is_program: self.is_program,
            tokens,
        }
    }

    /// Shrinks the piece to `capacity`. It gives up the middle of any line that is too long by
    /// itself, then context, and is cut into parts only if the changed lines alone are too many.
    fn fit(self, capacity: u64, plan: &mut BundlePlan) -> Vec<Self> {
        if self.tokens <= capacity {
            return vec![self];
        }
        let room = capacity.saturating_sub(estimate_tokens(&self.heading.tag));
        match self.without_long_lines(room, plan) {
            Some(piece) if piece.tokens <= capacity => vec![piece],
            Some(piece) => piece.cut(room),
            None => Vec::new(),
        }
    }

    /// The piece with no row of more than `room` tokens. `None` if nothing worth a request is left.
    fn without_long_lines(&self, room: u64, plan: &mut BundlePlan) -> Option<Self> {
        let mut rows = Vec::new();
        let mut unread_code = Vec::new();
        for row in &self.rows {
            if row_tokens(row) <= room {
                rows.push(row.clone());
                continue;
            }
            rows.extend(Some(row.shortened()).filter(|row| row_tokens(row) <= room));
            plan.long_lines.push((self.path.clone(), row.line + 1));
            unread_code
                .extend((self.is_program && is_dense_code(&row.text)).then_some(row.line + 1));
        }
        if let Some(line) = unread_code.first() {
            let detail = format!("line {line} alone is more than the model can take in");
            plan.too_large
                .push(Skipped::new(self.path.clone(), SkipReason::TooLarge).because(detail));
        }
        (unread_code.is_empty() || unread_code.len() < self.rows.len())
            .then(|| self.with_rows(rows))
    }

    /// The rows near a change, in parts of at most `room` tokens.
    fn cut(&self, room: u64) -> Vec<Self> {
        let is_near_change = |row: &&ListingRow| {
            let next = self.changed.partition_point(|lines| lines.end <= row.line);
            self.changed.get(next).is_some_and(|lines| lines.contains(&row.line))
        };
        let mut parts = Vec::new();
        let mut rows = Vec::new();
        let mut used = 0;
        for row in self.rows.iter().filter(is_near_change) {
            let tokens = row_tokens(row);
            if used + tokens > room {
                parts.push(self.with_rows(std::mem::take(&mut rows)));
                used = 0;
            }
            used += tokens;
            rows.push(row.clone());
        }
        parts.push(self.with_rows(rows));
        parts
    }
}

/// The estimated tokens of one row of a listing, with its line break.
pub fn row_tokens(row: &ListingRow) -> u64 {
    estimate_tokens(&row.text) + 1
}

/// The lines to show: a small file whole; of a large one, the definitions that changed.
fn windows(file: &FileChange, text: &Text, outline: &Outline) -> Vec<Range<usize>> {
    if file.hunks.is_empty() {
        return Vec::new();
    }
    if text.line_count() <= SMALL_FILE_LINES {
        return listing::surroundings(file, SMALL_FILE_LINES);
    }
    let mut windows = listing::surroundings(file, NEAR_LINES);
    let ends = |hunk: &Hunk| [hunk.new.start, hunk.new.end.max(hunk.new.start + 1) - 1];
    let lines = file.hunks.iter().flat_map(ends);
    windows.extend(definitions_at(text, outline, lines));
    windows
}

/// For each line, those of the function that holds it, or else of its class or its neighbourhood.
pub fn definitions_at(
    text: &Text,
    outline: &Outline,
    lines: impl Iterator<Item = usize>,
) -> Vec<Range<usize>> {
    let imports = outline.definitions.iter().filter(|found| found.kind == DefinitionKind::Import);
    let imports: HashSet<_> = imports.map(|import| text.line_of(import.name_range.start)).collect();
    lines.flat_map(|line| definition_at(text, outline, line, imports.contains(&line))).collect()
}

fn definition_at(
    text: &Text,
    outline: &Outline,
    line: usize,
    is_import: bool,
) -> Vec<Range<usize>> {
    let code = text.code_span(line);
    let around = outline.outwards(outline.scope_at(code.start));
    let around: Vec<_> = around.map(|index| &outline.definitions[index]).collect();
    let lines_of = |definition: &&Definition| text.lines_of(&definition.range);
    let fitting =
        || around.iter().filter(|definition| lines_of(definition).len() <= DEFINITION_LINES);
    let is_plain = code.is_empty() || is_import;
    // The outermost, since a closure is seldom understood without the code around it.
    let whole = fitting()
        .rfind(|definition| definition.kind.is_function())
        .or_else(|| {
            fitting().rfind(|definition| {
                definition.kind < DefinitionKind::Class && definition.owner.is_none()
            })
        })
        .or_else(|| {
            fitting().find(|definition| definition.kind != DefinitionKind::Namespace && !is_plain)
        });
    let reach = if is_plain { NEAR_LINES } else { LINES_WITHOUT_DEFINITION };
    let shown = whole.map_or(line.saturating_sub(reach)..line + reach, lines_of);
    // The first line of each tells the model where it is.
    around.iter().map(lines_of).map(|lines| lines.start..lines.start + 1).chain([shown]).collect()
}
