//! Property tests of a text's lines, positions and bytes.

use proptest::option;
use proptest::prelude::*;

use super::Text;
use strategies::check;

#[test]
fn lines_are_those_that_the_standard_library_finds() {
    check(2_000, strategies::text(), |content| {
        let text = Text::new(content);
        let expected: Vec<_> = if content.contains('\n') {
            content.lines().collect()
        } else {
            content.split_terminator('\r').collect()
        };
        assert_eq!(text.lines().collect::<Vec<_>>(), expected);
        assert_eq!(text.span(0..text.line_count()), 0..content.len());
        for (number, line) in expected.iter().enumerate() {
            assert_eq!(&content[text.code_span(number)], line.trim());
        }
    });
}

#[test]
fn positions_are_those_of_a_cursor_that_walks_the_text() {
    check(1_000, strategies::text(), |content| {
        let text = Text::new(content);
        let ending = if content.contains('\n') { '\n' } else { '\r' };
        let (mut line, mut column) = (1, 1);
        for (offset, character) in content.char_indices().chain([(content.len(), ' ')]) {
            assert_eq!(text.position(offset), super::Position { line, column });
            (line, column) = if character == ending { (line + 1, 1) } else { (line, column + 1) };
        }
    });
}

#[test]
fn a_file_is_written_back_as_it_was_read_or_not_at_all() {
    let inputs = (strategies::files(), option::of(strategies::damage()));
    let inputs = inputs.prop_map(|([one, other], damage)| match damage {
        Some(damage) => damage.to_bytes(one.as_bytes(), other.as_bytes()),
        None => one.into_bytes(),
    });
    check(2_000, inputs, |bytes| {
        let is_text = str::from_utf8(bytes).is_ok() && !bytes.contains(&0);
        let written = Text::decode(bytes).and_then(|text| text.encode());
        assert_eq!(written.as_ref(), is_text.then_some(bytes));
    });
}

#[test]
fn a_last_cr_in_a_file_with_lf_is_no_ending() {
    assert_eq!(Text::new("a\n\r").line_count(), 2);
    assert_eq!(Text::new("a\nb\r").line_ending(1), "\n");
}
