//! Property tests of converting between an editor's positions and bytes.

use proptest::prelude::*;
use proptest::sample::select;
use tower_lsp::lsp_types::{Position, Range};

use super::{PositionEncoding, Units};
use base::text::LineBreaks;
use strategies::{ENDINGS, check};

fn document() -> impl Strategy<Value = (String, PositionEncoding)> {
    let units = select(&[Units::Utf8, Units::Utf16]);
    let breaks = select(&[LineBreaks::AnyCr, LineBreaks::Usual]);
    (strategies::files(), units, breaks)
        .prop_map(|([content, _], units, breaks)| (content, PositionEncoding { units, breaks }))
}

/// A position that may be far outside any document.
fn position() -> impl Strategy<Value = Position> {
    let number = || prop_oneof![7 => 0..12_u32, 1 => Just(u32::MAX)];
    (number(), number()).prop_map(|(line, character)| Position::new(line, character))
}

/// Every place where an editor's cursor can stand, in order.
fn stops(
    content: &str,
    PositionEncoding { units, breaks }: PositionEncoding,
) -> Vec<(usize, Position)> {
    let kinds = if breaks == LineBreaks::AnyCr || !content.contains('\n') { 3 } else { 2 };
    let (mut rest, mut position) = (content, Position::new(0, 0));
    let mut stops = vec![(0, position)];
    while let Some(character) = rest.chars().next() {
        let ending = ENDINGS[..kinds].iter().find(|ending| rest.starts_with(**ending));
        let (passed, after) =
            rest.split_at(ending.map_or(character.len_utf8(), |ending| ending.len()));
        let width = if units == Units::Utf8 { passed.len() } else { passed.encode_utf16().count() };
        position.character += u32::try_from(width).unwrap();
        if ending.is_some() {
            position = Position::new(position.line + 1, 0);
        }
        rest = after;
        stops.push((content.len() - rest.len(), position));
    }
    stops
}

#[test]
fn every_place_of_the_cursor_converts_both_ways() {
    check(1_000, document(), |(content, encoding)| {
        let positions = encoding.within(content);
        for (offset, position) in stops(content, *encoding) {
            assert_eq!(positions.position(offset), position);
            assert_eq!(positions.offset(position), offset);
        }
    });
}

#[test]
fn any_range_falls_back_to_the_places_before_its_ends() {
    check(2_000, (document(), [position(), position()]), |((content, encoding), ends)| {
        let stops = stops(content, *encoding);
        let [a, b] = ends.map(|end| stops.iter().rfind(|(_, stop)| *stop <= end).unwrap().0);
        let bytes = encoding.within(content).bytes(Range::new(ends[0], ends[1]));
        assert_eq!(bytes, a.min(b)..a.max(b));
    });
}

#[test]
fn the_place_after_a_last_cr_can_be_reached() {
    let encoding = PositionEncoding { units: Units::Utf16, breaks: LineBreaks::Usual };
    assert_eq!(encoding.within("\n\r").offset(Position::new(1, 1)), 2);
}
