use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;

use super::{locate, occurrences, substitute};
use base::samples::{self, ENDINGS, check, pick};
use base::secrets::PLACEHOLDER;
use base::text::Text;

fn code(text: &str) -> String {
    text.split_whitespace().collect()
}

/// A text, and a part of it with no white space at either end.
fn quoted(rng: &mut Rng) -> (String, Range<usize>) {
    let content = samples::text(rng);
    let range = samples::range(rng, &content);
    let start = range.end - content[range.clone()].trim_start().len();
    let end = start + content[range].trim().len();
    (content, start..end)
}

#[test]
fn a_quote_is_found_where_it_was_taken_and_only_on_equal_code() {
    check(3_000, quoted, |(content, range)| {
        let ending = if content.contains('\n') { "\r\n" } else { "\r" };
        let verbatim = &content[range.clone()];
        for quote in [verbatim, &verbatim.replace(ending, "\n")] {
            let found = occurrences(&Text::new(content), quote);
            assert_eq!(found.contains(range), !range.is_empty(), "{quote:?} is at {found:?}");
            assert!(found.into_iter().all(|it| code(&content[it]) == code(quote)));
        }
    });
}

#[test]
fn a_quote_with_other_spacing_is_found() {
    check(2_000, quoted, |(content, range)| {
        let spaced = code(&content[range.clone()]).replace("", " \t ");
        assert_eq!(occurrences(&Text::new(content), &spaced).contains(range), !range.is_empty());
    });
}

#[test]
fn hidden_credentials_do_not_shift_a_quote() {
    const LINE: &str = "password = 'hunter2hunter2'";
    let make = |rng: &mut Rng| {
        let mut lines = samples::lines(rng);
        for _ in 0..rng.usize(1..4) {
            lines.insert(rng.usize(..=lines.len()), LINE);
        }
        samples::join(rng, &lines, &ENDINGS[..2])
    };
    check(200, make, |content| {
        let found = locate(&Arc::new(Text::new(content)), &format!("password = '{PLACEHOLDER}'"));
        let expected = content.match_indices(LINE).map(|(at, _)| at..at + LINE.len());
        assert_eq!(found, expected.collect::<Vec<_>>());
    });
}

#[test]
fn a_replacement_that_changes_one_word_changes_only_that() {
    let make = |rng: &mut Rng| {
        let (mut lines, ending) = (samples::plain_lines(rng), pick(rng, ENDINGS));
        let at = rng.usize(..=lines.len());
        lines.insert(at, pick(rng, &["old", "    old(é)", "\told "]));
        let quoted = at.saturating_sub(rng.usize(..3))..lines.len().min(at + rng.usize(1..4));
        (lines[quoted].join("\n") + "\n", lines.join(ending) + ending)
    };
    check(2_000, make, |(quote, content)| {
        let text = Text::new(content);
        let [found] = &occurrences(&text, quote)[..] else { panic!("not found exactly once") };
        let (range, new) = substitute(&text, found, quote, &quote.replace("old", "new"));
        assert_eq!(text.edited([(range, new.as_str())]).as_str(), content.replace("old", "new"));
    });
}

#[test]
fn any_replacement_takes_the_place_of_the_quoted_code_and_no_other() {
    let make = |rng: &mut Rng| {
        let (content, other) = (samples::text(rng), samples::text(rng));
        let [quote, new] = [&content, &other].map(|it| it[samples::range(rng, it)].to_owned());
        (content, quote, new)
    };
    check(3_000, make, |(content, quote, replacement)| {
        let text = Text::new(content);
        for found in occurrences(&text, quote) {
            let (range, new) = substitute(&text, &found, quote, replacement);
            let expected = [&content[..found.start], replacement, &content[found.end..]].concat();
            assert_eq!(code(text.edited([(range, new.as_str())]).as_str()), code(&expected));
        }
    });
}

#[test]
fn twins_with_different_endings_both_count() {
    assert_eq!(occurrences(&Text::new("a\nb\na\r\nb"), "a\nb"), [0..3, 4..8]);
}
