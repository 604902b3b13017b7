//! Property tests of finding quoted code and replacing it.

use std::ops::Range;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{locate, occurrences, substitute};
use base::secrets::PLACEHOLDER;
use base::text::Text;
use strategies::{ENDINGS, check};

fn code(text: &str) -> String {
    text.split_whitespace().collect()
}

/// A text, and a part of it with no white space at either end.
fn quoted() -> impl Strategy<Value = (String, Range<usize>)> {
    (strategies::text(), strategies::part()).prop_map(|(content, part)| {
        let range = part.of(&content);
        let start = range.end - content[range.clone()].trim_start().len();
        let end = start + content[range].trim().len();
        (content, start..end)
    })
}

#[test]
fn a_quote_is_found_where_it_was_taken_and_only_on_equal_code() {
    check(3_000, quoted(), |(content, range)| {
        let ending = if content.contains('\n') { "\r\n" } else { "\r" };
        let verbatim = &content[range.clone()];
        for quote in [verbatim, &verbatim.replace(ending, "\n")] {
            let found = occurrences(&Text::new(content), quote);
            assert_eq!(found.contains(range), !range.is_empty(), "{quote:?} is at {found:?}");
            assert!(found.into_iter().all(|place| code(&content[place]) == code(quote)));
        }
    });
}

#[test]
fn a_quote_with_other_spacing_is_found() {
    check(2_000, quoted(), |(content, range)| {
        let spaced = code(&content[range.clone()]).replace("", " \t ");
        assert_eq!(occurrences(&Text::new(content), &spaced).contains(range), !range.is_empty());
    });
}

#[test]
fn hidden_credentials_do_not_shift_a_quote() {
    const LINE: &str = "password = 'hunter2hunter2'";
    let inputs = (strategies::lines(), vec(any::<Index>(), 1..4), strategies::joiner());
    let inputs = inputs.prop_map(|(mut lines, places, joiner)| {
        for place in places {
            lines.insert(place.index(lines.len() + 1), LINE);
        }
        joiner.join(&lines, &ENDINGS[..2])
    });
    check(200, inputs, |content| {
        let found = locate(&Arc::new(Text::new(content)), &format!("password = '{PLACEHOLDER}'"));
        let expected = content.match_indices(LINE).map(|(at, _)| at..at + LINE.len());
        assert_eq!(found, expected.collect::<Vec<_>>());
    });
}

#[test]
fn a_replacement_that_changes_one_word_changes_only_that() {
    let file = (strategies::plain_lines(), select(ENDINGS));
    let changed = (any::<Index>(), select(&["old", "    old(é)", "\told "]));
    let context = (0..3_usize, 0..3_usize);
    let inputs =
        (file, changed, context).prop_map(|((mut lines, ending), (at, line), (above, below))| {
            let at = at.index(lines.len() + 1);
            lines.insert(at, line);
            let quoted = at.saturating_sub(above)..lines.len().min(at + 1 + below);
            (lines[quoted].join("\n") + "\n", lines.join(ending) + ending)
        });
    check(2_000, inputs, |(quote, content)| {
        let text = Text::new(content);
        let [found] = &occurrences(&text, quote)[..] else { panic!("not found exactly once") };
        let (range, new) = substitute(&text, found, quote, &quote.replace("old", "new"));
        assert_eq!(text.edited([(range, new.as_str())]).as_str(), content.replace("old", "new"));
    });
}

#[test]
fn any_replacement_takes_the_place_of_the_quoted_code_and_no_other() {
    let text_and_part = || {
        (strategies::text(), strategies::part())
            .prop_map(|(text, part)| (text[part.of(&text)].to_owned(), text))
    };
    let inputs = (text_and_part(), text_and_part())
        .prop_map(|((quote, content), (replacement, _))| (content, quote, replacement));
    check(3_000, inputs, |(content, quote, replacement)| {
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
