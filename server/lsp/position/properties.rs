use fastrand::Rng;
use tower_lsp::lsp_types::{Position, Range};

use super::{PositionEncoding, Units};
use base::samples::{self, check, pick};
use base::text::LineBreaks;

fn document(rng: &mut Rng) -> (String, PositionEncoding) {
    let units = pick(rng, &[Units::Utf8, Units::Utf16]);
    let breaks = pick(rng, &[LineBreaks::AnyCr, LineBreaks::Usual]);
    let [content, _] = samples::files(rng);
    (content, PositionEncoding { units, breaks })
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
        let ending = samples::ENDINGS[..kinds].iter().find(|it| rest.starts_with(**it));
        let (passed, after) = rest.split_at(ending.map_or(character.len_utf8(), |it| it.len()));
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
    check(1_000, document, |(content, counting)| {
        let positions = counting.within(content);
        for (offset, position) in stops(content, *counting) {
            assert_eq!(positions.position(offset), position);
            assert_eq!(positions.offset(position), offset);
        }
    });
}

#[test]
fn any_range_falls_back_to_the_places_before_its_ends() {
    let make = |rng: &mut Rng| {
        let mut number = || if rng.usize(..8) == 0 { u32::MAX } else { rng.u32(..12) };
        let ends = [(); 2].map(|()| Position::new(number(), number()));
        (document(rng), ends)
    };
    check(2_000, make, |((content, counting), ends)| {
        let stops = stops(content, *counting);
        let [a, b] = ends.map(|end| stops.iter().rfind(|(_, it)| *it <= end).unwrap().0);
        let bytes = counting.within(content).bytes(Range::new(ends[0], ends[1]));
        assert_eq!(bytes, a.min(b)..a.max(b));
    });
}

#[test]
fn the_place_after_a_last_cr_can_be_reached() {
    let counting = PositionEncoding { units: Units::Utf16, breaks: LineBreaks::Usual };
    assert_eq!(counting.within("\n\r").offset(Position::new(1, 1)), 2);
}
