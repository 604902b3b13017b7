//! Finds a finding's code again after its file has been edited. Working from the reviewed text,
//! not from a stream of edits, means that undo and reloading bring a finding back.
//!
//! A finding keeps the text that it was made on, and its place in today's text is worked out from a
//! diff. Changes on disk therefore need no special handling either, and the editor and the command
//! line share this code.

use std::ops::Range;
use std::sync::Arc;

use crate::diff::{self, Hunk};
use crate::quote;
use base::finding::{Edit, Finding, Span};
use base::text::{Text, one_line};

/// Follows many spans into the current text of one file, diffing each older text only once.
pub struct RangeTracker {
    now: Arc<Text>,
    diffs: Vec<(Arc<Text>, Vec<Hunk>)>,
}

impl RangeTracker {
    /// Makes a tracker for the file's current text.
    pub fn new(now: Arc<Text>) -> Self {
        Self { now, diffs: Vec::new() }
    }

    /// The finding, moved to where its code is now. `None` when the flagged code is gone. The
    /// suggested fix is dropped sooner: as soon as the lines it would edit read differently.
    pub fn finding(&mut self, finding: &Finding) -> Option<Finding> {
        let site = self.site(&finding.site)?;
        let fix = finding.fix.iter().map(|edit| {
            if edit.site.path != site.path {
                return Some(edit.clone());
            }
            let moved = self.site(&edit.site)?;
            let intact = moved.code() == edit.site.code() && layout(&moved) == layout(&edit.site);
            intact.then(|| Edit { site: moved, replacement: edit.replacement.clone() })
        });
        let fix = fix.collect::<Option<_>>().unwrap_or_default();
        Some(Finding { site, fix, ..finding.clone() })
    }

    /// The span, moved to where its code is now. `None` when that code is gone.
    pub fn site(&mut self, site: &Span) -> Option<Span> {
        let range = if site.is_whole_file() || site.text == self.now {
            site.range.clone()
        } else {
            let known = self.diffs.iter().position(|(text, _)| Arc::ptr_eq(text, &site.text));
            let index = known.unwrap_or_else(|| {
                self.diffs
                    .push((Arc::clone(&site.text), diff::edited_lines(&site.text, &self.now)));
                self.diffs.len() - 1
            });
            follow(site, &self.now, &self.diffs[index].1)?
        };
        Some(Span { path: site.path.clone(), text: Arc::clone(&self.now), range })
    }
}

/// What a replacement of several lines relies on besides the code that it replaces.
fn layout(site: &Span) -> (&str, &str) {
    let line = site.text.line_of(site.range.start);
    let code = site.text.line(line);
    (&code[..code.len() - code.trim_start().len()], site.text.line_ending(line))
}

fn follow(site: &Span, now: &Text, hunks: &[Hunk]) -> Option<Range<usize>> {
    let was = &site.text;
    let lines = was.lines_of(&site.range);
    let around = diff::follow_lines(hunks, &lines);
    let carry = |offset: usize, from: usize, to: usize| {
        let column = offset - was.span(from..from + 1).start;
        let line = now.span(to..to + 1);
        if column > was.line(from).len() { line.end } else { line.start + column }
    };
    let touched = |hunk: &&Hunk| hunk.old.start < lines.end && lines.start < hunk.old.end;
    let edits: Vec<_> = hunks.iter().filter(touched).collect();
    // Lines typed between its first and last line leave the flagged code standing.
    if edits.iter().all(|hunk| hunk.old.is_empty()) {
        let start = carry(site.range.start, lines.start, around.start);
        return Some(start..carry(site.range.end, lines.end - 1, around.end - 1));
    }

    let before = edits[0].old.start.min(lines.start)..edits[edits.len() - 1].old.end.max(lines.end);
    let within = |text: &Text, lines: Range<usize>| {
        let span = text.span(lines);
        let found = quote::occurrences(&Text::new(&text.as_str()[span.clone()]), site.code());
        let found = found.into_iter().map(|range| span.start + range.start..span.start + range.end);
        found
            .filter(|range| is_whole_words(text, range) || !is_whole_words(was, &site.range))
            .collect::<Vec<_>>()
    };
    // Among equal pieces of code, the flagged one keeps its rank, provided none has come or gone.
    let originals = within(was, before.clone());
    let mut candidates = within(now, around.clone());
    if originals.len() == candidates.len() {
        let rank = originals.iter().position(|original| original.end > site.range.start)?;
        return Some(candidates.swap_remove(rank));
    }
    if originals.len() == 1 && candidates.is_empty() {
        // Cut and pasted: the very same lines, added in exactly one other place.
        let flagged = |text: &Text, range: &Range<usize>| {
            one_line(&text.as_str()[text.span(text.lines_of(range))])
        };
        candidates = hunks.iter().flat_map(|hunk| within(now, hunk.new.clone())).collect();
        candidates.retain(|range| flagged(now, range) == flagged(was, &site.range));
        return candidates.pop().filter(|_| candidates.is_empty());
    }
    if originals.len() == 1 {
        return Some(candidates.swap_remove(0));
    }
    // An equal piece was rewritten. The flagged one is known if all from it to one end reads as it
    // did.
    let (before, after) = (was.span(before), now.span(around));
    let sides = |text: &Text, block: &Range<usize>, range: &Range<usize>| {
        [block.start..range.end, range.start..block.end].map(|part| text.as_str()[part].to_owned())
    };
    let [head, tail] = sides(was, &before, &site.range);
    let [old_block, new_block] = [&was.as_str()[before], &now.as_str()[after.clone()]];
    let was_rewritten = !old_block.starts_with(new_block.trim_end())
        && !old_block.ends_with(new_block.trim_start());
    candidates.into_iter().find(|range| {
        let [new_head, new_tail] = sides(now, &after, range);
        was_rewritten && (new_head == head || new_tail == tail)
    })
}

/// `total` is no longer there once it has become `total_price`.
fn is_whole_words(text: &Text, range: &Range<usize>) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let splits =
        |at| text.as_str()[..at].ends_with(in_word) && text.as_str()[at..].starts_with(in_word);
    !splits(range.start) && !splits(range.end)
}

#[cfg(test)]
mod properties;

#[cfg(test)]
mod tests {
    use super::*;
    use base::path::RepoPath;

    /// The flagged code is between `«` and `»`, in the second text only if it survives.
    #[track_caller]
    fn check(before: &str, after: &str) {
        let parse = |marked: &str| {
            let range = marked.find('«').zip(marked.find('»')).map(|(a, b)| a..b - '«'.len_utf8());
            (Arc::new(Text::new(marked.replace(['«', '»'], ""))), range)
        };
        let (text, range) = parse(before);
        let (now, expected) = parse(after);
        let site = Span { path: RepoPath::new("a").unwrap(), text, range: range.unwrap() };
        assert_eq!(RangeTracker::new(now).site(&site).map(|site| site.range), expected);
    }

    #[test]
    fn code_is_followed_through_edits_around_it() {
        check("a\n«b»\n", "x\ny\na\n«b»\n");
        check("x = «f(a)»\n", "total = «f(a)» # why\n");
        check("a\n«b\nc»\n", "a\r\n«b\r\nc»\r\n");
        check("«a\nb»\n", "«a\nx\nb»\n");
        check("«a()\nb()»\n", "if c:\n    «a()\n    b()»\n");
        check("f(a) + «f(a)»\n", "g(a) + «f(a)»\n");
        check("f(a) + «f(a)»\n", "1 + f(a) + «f(a)»\n");
    }

    #[test]
    fn moved_lines_are_followed() {
        check("«bad()»\na\nb\nc\n", "a\nb\nc\n«bad()»\n");
    }

    #[test]
    fn a_site_goes_with_its_code() {
        check("a\n«b»\nc\n", "a\nc\n");
        check("x = «f(a)»\n", "x = f(b)\n");
        check("x = «total»\n", "x = total_price\n");
        check("«f(a)»\nb\nf(a)\n", "g(a)\nb\nf(a)\n");
        check("f(a) + «f(a)»\n", "f(a) + g(a)\n");
    }
}
