//! Property tests of finding the place that a model quotes.

use std::ops::Range;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{QuotedLocation, best_match, loose_match};
use base::text::Text;
use strategies::check;

/// Whole lines of a file, as a model quotes them.
#[derive(Debug)]
struct Quoted {
    content: String,
    quote: String,
    /// From 1.
    line: usize,
    range: Range<usize>,
}

/// Up to three lines, the first of which is `first`.
fn quoted(first: &'static str) -> impl Strategy<Value = Quoted> {
    let file = (strategies::plain_lines(), strategies::unambiguous_endings(), strategies::joiner());
    (file, any::<Index>(), 1..4_usize).prop_map(move |((mut lines, endings, joiner), at, count)| {
        let at = at.index(lines.len() + 1);
        lines.insert(at, first);
        let end = lines.len().min(at + count);
        let through = |end: usize| joiner.terminate(&lines[..end], endings);
        Quoted {
            range: through(at).len()..through(end).trim_end().len(),
            content: through(lines.len()),
            quote: lines[at..end].join("\n"),
            line: at + 1,
        }
    })
}

#[test]
fn the_right_line_number_chooses_among_equal_quotes() {
    check(1_000, quoted("a"), |Quoted { content, quote, line, range }| {
        let found = best_match(&Arc::new(Text::new(content)), None, quote, *line);
        assert_eq!(found.map(|(range, _)| range).as_ref(), Some(range));
    });
}

#[test]
fn no_line_number_moves_a_quote_that_occurs_once() {
    let inputs = (quoted("bad(é)"), select(&[0, 1, 7, 900, usize::MAX]));
    check(500, inputs, |(Quoted { content, quote, range, .. }, hint)| {
        let found = best_match(&Arc::new(Text::new(content)), None, quote, *hint);
        assert_eq!(found, Some((range.clone(), true)));
    });
}

#[test]
fn a_line_number_far_from_equal_quotes_allows_no_edit() {
    check(500, quoted("bad(é)"), |Quoted { content, quote, .. }| {
        let found = best_match(&Arc::new(Text::new(content.repeat(2))), None, quote, 900);
        assert_eq!(found.map(|(_, is_exact)| is_exact), Some(false));
    });
}

#[test]
fn a_quote_with_the_numbers_of_a_listing_is_found() {
    let inputs = (quoted("bad(é)"), select(&[' ', '+']));
    check(500, inputs, |(Quoted { content, quote, line, range }, mark)| {
        let listed = quote
            .split('\n')
            .zip(*line..)
            .map(|(text, number)| format!("{number:>3} {mark}{text}"));
        let quote = listed.collect::<Vec<_>>().join("\n");
        let place = QuotedLocation { path: String::new(), line: *line, quote };
        assert_eq!(loose_match(&Arc::new(Text::new(content)), None, &place).as_ref(), Some(range));
    });
}

#[test]
fn of_overlapping_twins_the_one_that_starts_on_the_line_is_meant() {
    assert_eq!(best_match(&Arc::new(Text::new("a\na\na")), None, "a\na", 2), Some((2..5, false)));
}
