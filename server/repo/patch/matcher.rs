//! Finds the one place where each hunk belongs, and applies it there.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use serde_json::json;

use super::failure;
use super::hunk::{PatchHunk, bare, unmarked};
use base::secrets::Redacted;
use base::text::{Text, accent_mismatch, without_ending};
use base::tool_error::ToolError;

/// The lines that the search for one hunk may compare, beyond one pass over the file. Only a long
/// hunk in a file that repeats itself needs more, and then the work grows with both their sizes.
const MOST_COMPARISONS: usize = 200_000;

/// Applies one file's hunks to its text. Lines that no hunk changes keep their bytes, and new ones
/// end as their neighbours do.
pub fn apply(text: &Arc<Text>, hunks: &[PatchHunk]) -> Result<Text, ToolError> {
    let length = text.as_str().len();
    if let [hunk] = hunks
        && hunk.rewrites(text.as_str())
    {
        return Ok(text.edited([(0..length, unmarked(&hunk.new_text()))]));
    }
    let was_ended = text.line_of(length) == text.line_count();
    // With every line ended, the last needs no special care until the end.
    let padding = if was_ended { "" } else { usual_ending(text, hunks) };
    let text = Arc::new(text.edited([(length..length, padding)]));
    let shown = Redacted::of(&text).text;
    let file = File::new(&text, &shown);
    let mut edits = Vec::new();
    for (index, hunk) in hunks.iter().enumerate().filter(|(_, hunk)| !hunk.lines.is_empty()) {
        let start = file.place(hunk).map_err(|cause| {
            failure(format!("hunk {} {cause}", index + 1)).with(json!({"hunk": index + 1}))
        })?;
        edits.extend(replacements(&text, hunk, start));
    }
    edits.sort_by_key(|(lines, _)| (lines.start, lines.end));
    let collide = |a: &Range<usize>, b: &Range<usize>| a == b || b.start < a.end;
    if let Some(pair) = edits.windows(2).find(|pair| collide(&pair[0].0, &pair[1].0)) {
        let line = pair[1].0.start + 1;
        return Err(failure(format!("two hunks change line {line}; make them one")));
    }
    let edited = text.edited(edits.iter().map(|(lines, new)| (text.span(lines.clone()), &**new)));
    let is_ended = hunks.iter().find_map(|hunk| hunk.final_newline).unwrap_or(was_ended);
    if is_ended {
        return Ok(edited);
    }
    let (last, length) = (edited.line_count().saturating_sub(1), edited.as_str().len());
    // Padding makes an ending of a CR before it, which the last line has to keep.
    let is_padded =
        !was_ended && edits.last().is_none_or(|(lines, _)| lines.end < text.line_count());
    let end = if is_padded {
        length - padding.len()
    } else {
        edited.span(last..last).start + edited.line(last).len()
    };
    Ok(edited.edited([(end..length, "")]))
}

/// The ending to give an unended last line. A file of one line has no usual ending, so the patch's
/// own counts.
fn usual_ending<'a>(text: &'a Text, hunks: &[PatchHunk]) -> &'a str {
    let mut lines = hunks.iter().flat_map(|hunk| &hunk.lines);
    let is_crlf = text.line_count() == 1 && lines.any(|(_, line)| line.ends_with('\r'));
    if is_crlf { "\r\n" } else { text.line_ending(0) }
}

/// Each run of removed and added lines, with the lines of the file that it replaces.
fn replacements(text: &Text, hunk: &PatchHunk, start: usize) -> Vec<(Range<usize>, String)> {
    let mut line = start;
    let mut edits = Vec::new();
    for run in hunk.lines.chunk_by(|a, b| (a.0 == ' ') == (b.0 == ' ')) {
        let end = line + run.iter().filter(|(mark, _)| *mark != '+').count();
        if run[0].0 != ' ' {
            let added = run.iter().filter(|(mark, _)| *mark == '+');
            let added: String =
                added.flat_map(|(_, new)| [without_ending(new), text.line_ending(line)]).collect();
            // Only at the start is a byte order mark the file's own.
            edits.push((line..end, if line == 0 { unmarked(&added).to_owned() } else { added }));
        }
        line = end;
    }
    edits
}

/// A file, indexed for finding hunks in it. A line matches as it is, or as the tools show it, with
/// a placeholder for each credential.
struct File<'a> {
    text: &'a Text,
    shown: &'a Text,
    /// Where each line occurs, without trailing white space.
    places: HashMap<&'a str, Vec<usize>>,
    /// Where each line is shown, without the white space around it.
    by_code: HashMap<&'a str, Vec<usize>>,
}

impl<'a> File<'a> {
    fn new(text: &'a Text, shown: &'a Text) -> Self {
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        let mut by_code: HashMap<_, Vec<_>> = HashMap::new();
        for (number, (real, shown)) in text.lines().zip(shown.lines()).enumerate() {
            by_code.entry(shown.trim()).or_default().push(number);
            for line in std::iter::once(real).chain((shown != real).then_some(shown)) {
                places.entry(bare(line).trim_end()).or_default().push(number);
            }
        }
        Self { text, shown, places, by_code }
    }

    /// The line, from 0, where the hunk starts, or the rest of a sentence about it.
    fn place(&self, hunk: &PatchHunk) -> Result<usize, String> {
        let old: Vec<_> = hunk.old_lines().collect();
        let count = self.text.line_count();
        let scopes = self.scopes(&hunk.anchors);
        if old.is_empty() {
            return match (hunk.start, &scopes[..]) {
                (Some(after), _) if after <= count => Ok(after),
                (_, [scope]) if !hunk.at_end => Ok(scope.start + 1),
                (_, [_, _, ..]) if !hunk.at_end => {
                    Err("is ambiguous: its `@@` line occurs several times; add context".to_owned())
                }
                (_, []) if !hunk.at_end && !hunk.anchors.is_empty() => {
                    Err("does not match: its `@@` line is not in the file".to_owned())
                }
                _ => Ok(count),
            };
        }
        let fits = |start: usize| {
            start + old.len() == count || (!hunk.at_end && start + old.len() < count)
        };
        let is_exact = |start| self.equal_lines(start, &old, |line| line) == old.len();
        if let Some(start) = hunk.start.and_then(|line| line.checked_sub(1))
            && start < count
            && scopes.is_empty()
            && fits(start)
            && is_exact(start)
        {
            return Ok(start);
        }
        let mut found = self.occurrences(&old)?;
        found.retain(|&start| fits(start));
        if let Some(first) = scopes.first() {
            found.retain(|start| start + old.len() > first.start);
            prefer(&mut found, is_in_blocks(&scopes));
            // An anchor that opens no block only says where to start looking.
            let has_body = |scope: &Range<usize>| {
                scope.clone().skip(1).any(|line| !self.text.line(line).trim().is_empty())
            };
            let ends = scopes.iter().map(|scope| if has_body(scope) { scope.end } else { count });
            let last_start = ends.max().unwrap_or(count);
            found.retain(|start| *start <= last_start);
        }
        prefer(&mut found, is_exact);
        prefer(&mut found, |start| hunk.start == Some(start + 1));
        match found[..] {
            [only] => Ok(only),
            [] => Err(match old.iter().find(|line| !self.places.contains_key(line.trim_end())) {
                Some(line) => {
                    let advice = accent_mismatch(self.shown.as_str(), line.trim_end());
                    let advice = advice.unwrap_or("read the file again");
                    format!("does not match: no line reads `{line:.80}`; {advice}")
                }
                None => {
                    "does not match: its lines are not together there; read the file again".into()
                }
            }),
            [first, second, ..] => Err(format!(
                "is ambiguous: it matches {} places, first at lines {} and {}; add context",
                found.len(),
                first + 1,
                second + 1
            )),
        }
    }

    /// The lines at which all of `old` occurs. Trailing white space is ignored. The search starts
    /// from the rarest of the lines.
    fn occurrences(&self, old: &[&str]) -> Result<Vec<usize>, String> {
        let places =
            old.iter().map(|line| self.places.get(line.trim_end()).map_or(&[][..], Vec::as_slice));
        let (offset, rarest) =
            places.enumerate().min_by_key(|(_, lines)| lines.len()).unwrap_or_default();
        let starts = rarest.iter().filter_map(|line| line.checked_sub(offset));
        let mut found = Vec::new();
        let mut compared = 0;
        for start in starts.filter(|start| start + old.len() <= self.text.line_count()) {
            let equal = self.equal_lines(start, old, str::trim_end);
            found.extend((equal == old.len()).then_some(start));
            compared += equal;
            if compared > self.text.line_count() + MOST_COMPARISONS {
                return Err(format!(
                    "is ambiguous: even its rarest line occurs {} times; add context",
                    rarest.len()
                ));
            }
        }
        Ok(found)
    }

    /// How many of `old`, from the first on, are in the file at `start`.
    fn equal_lines(&self, start: usize, old: &[&str], form: fn(&str) -> &str) -> usize {
        let equal = old.iter().zip(start..).take_while(|&(wanted, line)| {
            [self.text, self.shown].iter().any(|text| form(bare(text.line(line))) == form(wanted))
        });
        equal.count()
    }

    /// The indented blocks that the anchors open, in order. An anchor that is nowhere says nothing.
    fn scopes(&self, anchors: &[String]) -> Vec<Range<usize>> {
        let count = self.shown.line_count();
        let mut scopes = Vec::new();
        let depth =
            |line: usize| self.shown.code_span(line).start - self.shown.span(line..line).start;
        for anchor in anchors {
            let block = |head: usize| {
                let own = depth(head);
                let is_outside = |&line: &usize| !self.code(line).is_empty() && depth(line) <= own;
                head..(head + 1..count).find(is_outside).unwrap_or(count)
            };
            let heads = self.heads(anchor, &scopes);
            if !heads.is_empty() {
                scopes = heads.into_iter().map(block).collect();
            }
        }
        scopes
    }

    /// The lines that hold the anchor: by preference those within `scopes`, and then those that
    /// hold nothing else.
    fn heads(&self, anchor: &str, scopes: &[Range<usize>]) -> Vec<usize> {
        let is_within = is_in_blocks(scopes);
        let mut heads = self.by_code.get(anchor).cloned().unwrap_or_default();
        if heads.iter().any(|&head| scopes.is_empty() || is_within(head)) {
            prefer(&mut heads, is_within);
            return heads;
        }
        let places = self.shown.as_str().match_indices(anchor);
        let mut heads: Vec<_> = places.map(|(at, _)| self.shown.line_of(at)).collect();
        heads.dedup();
        prefer(&mut heads, is_within);
        prefer(&mut heads, |head| self.code(head) == anchor);
        heads
    }

    fn code(&self, line: usize) -> &str {
        self.shown.line(line).trim()
    }
}

/// Tells whether a line is in one of these blocks, which are in order and may nest.
fn is_in_blocks(scopes: &[Range<usize>]) -> impl Fn(usize) -> bool + use<> {
    let mut outermost = scopes.to_vec();
    outermost.dedup_by(|inner, outer| inner.start < outer.end);
    move |line| {
        let next = outermost.partition_point(|scope| scope.end <= line);
        outermost.get(next).is_some_and(|scope| scope.contains(&line))
    }
}

/// Keeps the lines that pass, if any does.
fn prefer(lines: &mut Vec<usize>, passes: impl Fn(usize) -> bool) {
    if lines.iter().any(|&line| passes(line)) {
        lines.retain(|&line| passes(line));
    }
}
