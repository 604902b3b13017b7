//! A place in a file, described by its code so that it can be found wherever that moves.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::finding::Site;
use crate::base::secrets::Redacted;
use crate::base::text::Text;

const CODE_LINES: usize = 8;
const LINE_CHARACTERS: usize = 200;
const LINES_AROUND: usize = 2;
/// The line that opens the block says more about a place than any one neighbour.
const OPENER_WEIGHT: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spot {
    /// Its first lines, without indentation or blank ones. Empty for a whole file.
    #[serde(default)]
    code: String,
    /// Short digests that tell it from equal code elsewhere: of the line that opens its block (`^`),
    /// and of those before (`<`) and after (`>`) it.
    #[serde(default)]
    near: String,
    /// Its rank among equal pieces of code in its file, if there were several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    twin: Option<usize>,
}

/// A line that is not blank.
struct Line {
    number: usize,
    indentation: usize,
    /// Without white space, so that a formatter changes nothing.
    squeezed: String,
}

impl Spot {
    pub fn of(site: &Site) -> Self {
        let text = Redacted::of(&site.text).text;
        let (lines, flagged) = (lines(&text), site.lines());
        let start = lines.partition_point(|line| line.number < flagged.start);
        let end = lines.partition_point(|line| line.number < flagged.end).min(start + CODE_LINES);
        let code = lines[start..end].iter().map(|line| shortened(text.line(line.number)));
        let code = code.collect::<Vec<_>>().join("\n");
        let twins = occurrences(&lines, &code);
        Self {
            twin: twins.iter().position(|it| it.start == start).filter(|_| twins.len() > 1),
            near: surroundings(&lines, &(start..end)).join(" "),
            code,
        }
    }

    /// Its lines in this text. In its own file, code that never had a twin needs no more proof.
    pub fn find(&self, text: &Arc<Text>, is_own_file: bool) -> Option<Range<usize>> {
        let lines = lines(&Redacted::of(text).text);
        let near: Vec<_> = self.near.split_whitespace().collect();
        let weight = |digest: &&str| if digest.starts_with('^') { OPENER_WEIGHT } else { 1 };
        let is_familiar = |score: usize| score * 2 >= near.iter().map(weight).sum();
        let score = |place: &Range<usize>| {
            let found = surroundings(&lines, place);
            near.iter()
                .filter(|digest| found.iter().any(|it| it == *digest))
                .map(weight)
                .sum::<usize>()
        };
        if self.code.trim().is_empty() {
            let is_it = is_own_file || (!near.is_empty() && is_familiar(score(&(0..0))));
            return is_it.then_some(0..0);
        }
        let places = occurrences(&lines, &self.code).into_iter().enumerate();
        let ranked =
            places.map(|(rank, place)| (score(&place), rank == self.twin.unwrap_or(0), place));
        let (score, _, place) = ranked.max_by_key(|(score, has_rank, _)| (*score, *has_rank))?;
        ((is_own_file && self.twin.is_none()) || is_familiar(score))
            .then(|| lines[place.start].number..lines[place.end - 1].number + 1)
    }
}

fn lines(text: &Text) -> Vec<Line> {
    let lines = text.lines().enumerate().map(|(number, line)| Line {
        number,
        indentation: line.len() - line.trim_start().len(),
        squeezed: squeezed(line),
    });
    lines.filter(|line| !line.squeezed.is_empty()).collect()
}

fn shortened(line: &str) -> &str {
    let line = line.trim();
    &line[..line.floor_char_boundary(LINE_CHARACTERS)]
}

fn squeezed(line: &str) -> String {
    shortened(line).split_whitespace().collect()
}

/// As ranges of `lines`.
fn occurrences(lines: &[Line], code: &str) -> Vec<Range<usize>> {
    let wanted: Vec<_> = code.lines().map(squeezed).filter(|line| !line.is_empty()).collect();
    let runs = lines.windows(wanted.len().max(1)).enumerate();
    let equal = runs.filter(|(_, run)| run.iter().map(|line| &line.squeezed).eq(&wanted));
    equal.map(|(start, _)| start..start + wanted.len()).collect()
}

fn surroundings(lines: &[Line], place: &Range<usize>) -> Vec<String> {
    let (before, after) = (&lines[..place.start], &lines[place.end..]);
    let opener = before.iter().rev().find(|it| it.indentation < lines[place.start].indentation);
    let near = opener
        .map(|line| ('^', line))
        .into_iter()
        .chain(before.iter().rev().take(LINES_AROUND).map(|line| ('<', line)))
        .chain(after.iter().take(LINES_AROUND).map(|line| ('>', line)));
    let digest = |line: &Line| crc32fast::hash(line.squeezed.as_bytes()) & 0xffff;
    near.map(|(role, line)| format!("{role}{:04x}", digest(line))).collect()
}
