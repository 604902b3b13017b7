//! A place in a file, described by its code so that it can be found wherever that moves.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use base::finding::Span;
use base::secrets::Redacted;
use base::text::Text;

const CODE_LINES: usize = 8;
const LINE_CHARACTERS: usize = 200;
const LINES_AROUND: usize = 2;
const OPENER: char = '^';
/// The line that opens the block says more about a place than any one neighbour.
const OPENER_WEIGHT: usize = 3;

/// A place in a file, known by its code and the lines around it instead of by line numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CodeFingerprint {
    /// Its first lines, without indentation or blank ones. Empty for a whole file.
    #[serde(default)]
    code: String,
    /// The number of all its lines and their digest, if `code` is not all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    whole: Option<(usize, String)>,
    /// Short digests that tell it from equal code elsewhere: of the line that opens its block
    /// (`^`), and of those before (`<`) and after (`>`) it.
    #[serde(default)]
    near: String,
    /// Its rank among equal pieces of code in its file, if there were several.
    #[serde(default, rename = "twin", skip_serializing_if = "Option::is_none")]
    occurrence: Option<usize>,
}

/// Where a fingerprint's code is in a text.
pub struct FingerprintMatch {
    /// The lines that it covers, counted from 0. Empty for a whole file.
    pub lines: Range<usize>,
    /// Whether it surely is the same place. False for equal code in strange surroundings, and for a
    /// whole file that has changed.
    pub is_certain: bool,
}

/// A text's lines that are not blank, with credentials hidden.
pub struct NormalizedLines {
    lines: Vec<NormalizedLine>,
    /// The indexes of the lines, by the hash of their start.
    by_start: HashMap<u32, Vec<usize>>,
    /// The code that has been looked for. Many fingerprints may share theirs.
    searched: Mutex<HashMap<Code, Arc<Occurrences>>>,
}

/// A fingerprint's `code` and `whole`.
type Code = (String, Option<(usize, String)>);

/// The places that have some code.
#[derive(Default)]
struct Occurrences {
    /// Each as a range of the normalized lines, with the digests of what is near it.
    places: Vec<(Range<usize>, Vec<String>)>,
    /// For each of those digests, the ranks of the places that have it.
    by_digest: HashMap<String, Vec<usize>>,
}

/// One line that is not blank, reduced to hashes.
struct NormalizedLine {
    number: usize,
    /// The index of the line that opens its block.
    opener: Option<usize>,
    /// A hash of its start, without white space, so that a formatter changes nothing.
    start: u32,
    /// A hash of the whole line, without white space.
    all: u32,
}

impl CodeFingerprint {
    /// The fingerprint of the code at `site`.
    pub fn of(site: &Span) -> Self {
        let normalized = NormalizedLines::of(&site.text);
        let flagged = site.lines();
        let [start, end] = [flagged.start, flagged.end]
            .map(|at| normalized.lines.partition_point(|line| line.number < at));
        let text = Redacted::of(&site.text).text;
        let lines = || normalized.lines[start..end].iter().map(|line| text.line(line.number));
        let code = lines().take(CODE_LINES).map(shortened).collect::<Vec<_>>().join("\n");
        let all = if site.is_whole_file() { 0..normalized.lines.len() } else { start..end };
        let is_cut =
            all.len() != code.lines().count() || lines().any(|line| shortened(line) != line.trim());
        let whole = is_cut.then(|| (all.len(), normalized.digest(all)));
        let mut fingerprint =
            Self { code, whole, near: normalized.near(&(start..end)).join(" "), occurrence: None };
        let places = &fingerprint.occurrences(&normalized).places;
        fingerprint.occurrence =
            places.iter().position(|(place, _)| place.start == start).filter(|_| places.len() > 1);
        fingerprint
    }

    /// Finds the code in a text. In its own file, code that occurred only once is found whatever is
    /// around it.
    pub fn find(
        &self,
        normalized: &NormalizedLines,
        is_own_file: bool,
    ) -> Option<FingerprintMatch> {
        let near: Vec<_> = self.near.split_whitespace().collect();
        let weight = |digest: &&str| if digest.starts_with(OPENER) { OPENER_WEIGHT } else { 1 };
        let is_familiar = |score: usize| score * 2 >= near.iter().map(weight).sum();
        let shared = |found: &[String]| {
            near.iter()
                .copied()
                .filter(|digest| found.iter().any(|other| other == digest))
                .collect()
        };
        let score = |shared: &Vec<&str>| shared.iter().map(weight).sum::<usize>();
        if self.code.trim().is_empty() {
            let is_it = is_own_file
                || (!near.is_empty() && is_familiar(score(&shared(&normalized.near(&(0..0))))));
            let is_certain = self
                .whole
                .as_ref()
                .is_none_or(|whole| whole.1 == normalized.digest(0..normalized.lines.len()));
            return is_it.then_some(FingerprintMatch { lines: 0..0, is_certain });
        }
        let Occurrences { places, by_digest } = &*self.occurrences(normalized);
        let own_rank = self.occurrence.unwrap_or(0);
        let rate =
            |rank: usize| Some((score(&shared(&places.get(rank)?.1)), rank == own_rank, rank));
        // Thousands of places may have this code. The rarest digests are followed first, until no
        // place that has only the others could be better.
        let ranks_with = |digest: &str| by_digest.get(digest).map_or(&[][..], Vec::as_slice);
        let mut rest = near.clone();
        rest.retain(|digest| !ranks_with(digest).is_empty());
        rest.sort_by_key(|digest| std::cmp::Reverse(ranks_with(digest).len()));
        let mut best = rate(own_rank).max(rate(places.len().checked_sub(1)?))?;
        while let Some(digest) = rest.last().copied().filter(|_| score(&rest) > best.0) {
            let most = score(&rest);
            for rated in ranks_with(digest).iter().rev().filter_map(|rank| rate(*rank)) {
                best = best.max(rated);
                if best.0 >= most {
                    break;
                }
            }
            rest.pop();
        }
        let (place, found) = &places[best.2];
        let shared = shared(found);
        // A block may be renamed, or its content rewritten, but with both it is another block.
        let is_certain = is_familiar(score(&shared))
            || shared.len() * 2 >= near.len()
            || !near.iter().any(|digest| digest.starts_with(OPENER));
        let lines =
            normalized.lines[place.start].number..normalized.lines[place.end - 1].number + 1;
        ((is_own_file && self.occurrence.is_none()) || is_familiar(score(&shared)))
            .then_some(FingerprintMatch { lines, is_certain })
    }

    /// The hash of its first line, by which [`NormalizedLines::starts`] tells where it may be.
    /// `None` for a whole file.
    pub fn start(&self) -> Option<u32> {
        self.code.lines().find(|line| !line.trim().is_empty()).map(|line| squeezed(shortened(line)))
    }

    fn occurrences(&self, normalized: &NormalizedLines) -> Arc<Occurrences> {
        let search = || {
            let mut found = Occurrences::default();
            for (rank, place) in self.places(normalized).into_iter().enumerate() {
                let near = normalized.near(&place);
                for digest in &near {
                    found.by_digest.entry(digest.clone()).or_default().push(rank);
                }
                found.places.push((place, near));
            }
            Arc::new(found)
        };
        let key = (self.code.clone(), self.whole.clone());
        Arc::clone(normalized.searched.lock().entry(key).or_insert_with(search))
    }

    /// Every place that has this code, as ranges of the normalized lines.
    fn places(&self, normalized: &NormalizedLines) -> Vec<Range<usize>> {
        let lines = self.code.lines().filter(|line| !line.trim().is_empty());
        let wanted: Vec<_> = lines.map(|line| squeezed(shortened(line))).collect();
        let Some(first) = wanted.first() else { return Vec::new() };
        let length = self.whole.as_ref().map_or(0, |(length, _)| *length).max(wanted.len());
        let starts = normalized.by_start.get(first).into_iter().flatten().copied();
        let starts = starts.filter(|start| length <= normalized.lines.len() - start);
        let is_equal = |place: &Range<usize>| {
            normalized.lines[place.clone()]
                .iter()
                .zip(&wanted)
                .all(|(line, start)| line.start == *start)
                && self
                    .whole
                    .as_ref()
                    .is_none_or(|(_, digest)| *digest == normalized.digest(place.clone()))
        };
        starts.map(|start| start..start + length).filter(is_equal).collect()
    }
}

impl NormalizedLines {
    /// Normalizes the lines of a text.
    pub fn of(text: &Arc<Text>) -> Self {
        let text = Redacted::of(text).text;
        let lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
        let mut by_start = HashMap::<_, Vec<_>>::new();
        // The indentation and the index of each line whose block is still open.
        let mut open = Vec::<(usize, usize)>::new();
        let lines = lines.enumerate().map(|(index, (number, line))| {
            let indentation = line.len() - line.trim_start().len();
            open.truncate(open.partition_point(|(outer, _)| *outer < indentation));
            let opener = open.last().map(|(_, opener)| *opener);
            open.push((indentation, index));
            let start = squeezed(shortened(line));
            by_start.entry(start).or_default().push(index);
            NormalizedLine { number, opener, start, all: squeezed(line) }
        });
        Self { lines: lines.collect(), by_start, searched: Mutex::default() }
    }

    /// The hash of each different line's start.
    pub fn starts(&self) -> impl Iterator<Item = u32> {
        self.by_start.keys().copied()
    }

    fn digest(&self, place: Range<usize>) -> String {
        let bytes: Vec<_> =
            self.lines[place].iter().flat_map(|line| line.all.to_le_bytes()).collect();
        format!("{:08x}", crc32fast::hash(&bytes))
    }

    fn near(&self, place: &Range<usize>) -> Vec<String> {
        let (before, after) = (&self.lines[..place.start], &self.lines[place.end..]);
        let opener = self.lines.get(place.start).and_then(|line| before.get(line.opener?));
        let near = opener
            .map(|line| (OPENER, line))
            .into_iter()
            .chain(before.iter().rev().take(LINES_AROUND).map(|line| ('<', line)))
            .chain(after.iter().take(LINES_AROUND).map(|line| ('>', line)));
        near.map(|(role, line)| format!("{role}{:04x}", line.start & 0xffff)).collect()
    }
}

fn shortened(line: &str) -> &str {
    let line = line.trim();
    line[..line.floor_char_boundary(LINE_CHARACTERS)].trim_end()
}

fn squeezed(line: &str) -> u32 {
    let mut hash = crc32fast::Hasher::new();
    line.split_whitespace().for_each(|word| hash.update(word.as_bytes()));
    hash.finalize()
}
