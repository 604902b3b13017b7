use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;

use super::{QuotedLocation, best_match, loose_match};
use base::samples::{self, ENDINGS, check, pick};
use base::text::Text;

/// Whole lines of a file, as a model quotes them.
#[derive(Debug)]
struct Quoted {
    content: String,
    quote: String,
    /// From 1.
    line: usize,
    range: Range<usize>,
}

fn quoted(rng: &mut Rng, first: &'static str) -> Quoted {
    let endings = pick(rng, &[&ENDINGS[..1], &ENDINGS[1..2], &ENDINGS[2..], &ENDINGS[..2]]);
    let mut lines = samples::plain_lines(rng);
    let at = rng.usize(..=lines.len());
    lines.insert(at, first);
    let end = lines.len().min(at + rng.usize(1..4));
    let [above, own, below] = [0..at, at..end, end..lines.len()].map(|part| {
        lines[part].iter().flat_map(|line| [*line, pick(rng, endings)]).collect::<String>()
    });
    Quoted {
        range: above.len()..above.len() + own.trim_end().len(),
        content: [above, own, below].concat(),
        quote: lines[at..end].join("\n"),
        line: at + 1,
    }
}

#[test]
fn the_right_line_number_chooses_among_equal_quotes() {
    check(
        1_000,
        |rng| quoted(rng, "a"),
        |Quoted { content, quote, line, range }| {
            let found = best_match(&Arc::new(Text::new(content)), None, quote, *line);
            assert_eq!(found.map(|(range, _)| range).as_ref(), Some(range));
        },
    );
}

#[test]
fn no_line_number_moves_a_quote_that_occurs_once() {
    let make = |rng: &mut Rng| (quoted(rng, "bad(é)"), pick(rng, &[0, 1, 7, 900, usize::MAX]));
    check(500, make, |(Quoted { content, quote, range, .. }, hint)| {
        let found = best_match(&Arc::new(Text::new(content)), None, quote, *hint);
        assert_eq!(found, Some((range.clone(), true)));
    });
}

#[test]
fn a_line_number_far_from_equal_quotes_allows_no_edit() {
    check(
        500,
        |rng| quoted(rng, "bad(é)"),
        |Quoted { content, quote, .. }| {
            let found = best_match(&Arc::new(Text::new(content.repeat(2))), None, quote, 900);
            assert_eq!(found.map(|(_, is_exact)| is_exact), Some(false));
        },
    );
}

#[test]
fn a_quote_with_the_numbers_of_a_listing_is_found() {
    let make = |rng: &mut Rng| (quoted(rng, "bad(é)"), pick(rng, &[' ', '+']));
    check(500, make, |(Quoted { content, quote, line, range }, mark)| {
        let listed = quote.split('\n').zip(*line..).map(|(it, n)| format!("{n:>3} {mark}{it}"));
        let quote = listed.collect::<Vec<_>>().join("\n");
        let place = QuotedLocation { path: String::new(), line: *line, quote };
        assert_eq!(loose_match(&Arc::new(Text::new(content)), None, &place).as_ref(), Some(range));
    });
}

#[test]
fn of_overlapping_twins_the_one_that_starts_on_the_line_is_meant() {
    assert_eq!(best_match(&Arc::new(Text::new("a\na\na")), None, "a\na", 2), Some((2..5, false)));
}
