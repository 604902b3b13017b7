//! Damage to a valid input, for the tests of parsers.

use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::texts::{LINES, Part, part};

const NUMBERS: &[&str] =
    &["0", "-1", "4294967295", "18446744073709551615", "18446744073709551616", "1e999"];
const BYTES: &[u8] = b"\0\xff\xc3\xf0\r\n\t \"\\{}[]:,@+-*/";

/// A few cuts, splices, repeats, huge numbers and bad bytes.
#[derive(Clone, Debug)]
pub struct Damage(Vec<(Piece, Harm)>);

/// A part of an input, which may be moved to the starts of its lines.
#[derive(Clone, Copy, Debug)]
struct Piece {
    part: Part,
    is_whole_lines: bool,
}

/// What is done at a piece.
#[derive(Clone, Copy, Debug)]
enum Harm {
    Truncate,
    Remove,
    ReplaceFromOther(Piece),
    Repeat(usize),
    InsertByte(u8),
    InsertText(&'static str),
    ReplaceNextNumber(&'static str),
}

impl Damage {
    /// The damaged `sample`. What is spliced in comes from `other`.
    pub fn to_bytes(&self, sample: &[u8], other: &[u8]) -> Vec<u8> {
        let mut bytes = sample.to_vec();
        for (piece, harm) in &self.0 {
            let Range { start, end } = piece.of(&bytes);
            let (range, new) = match *harm {
                Harm::Truncate => (start..bytes.len(), Vec::new()),
                Harm::Remove => (start..end, Vec::new()),
                Harm::ReplaceFromOther(piece) => (start..end, other[piece.of(other)].to_vec()),
                Harm::Repeat(times) => (start..end, bytes[start..end].repeat(times)),
                Harm::InsertByte(byte) => (start..start, vec![byte]),
                Harm::InsertText(text) => (start..start, text.into()),
                Harm::ReplaceNextNumber(number) => (next_number(&bytes, start), number.into()),
            };
            bytes.splice(range, new);
        }
        bytes
    }

    /// The same for texts. Bytes that are no UTF-8 become replacement characters.
    pub fn to_text(&self, sample: &str, other: &str) -> String {
        String::from_utf8_lossy(&self.to_bytes(sample.as_bytes(), other.as_bytes())).into_owned()
    }
}

impl Piece {
    fn of(self, bytes: &[u8]) -> Range<usize> {
        let range = self.part.of_bytes(bytes);
        let line_start = |at: usize| {
            bytes[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1)
        };
        if self.is_whole_lines { line_start(range.start)..line_start(range.end) } else { range }
    }
}

/// Any [`Damage`].
pub fn damage() -> impl Strategy<Value = Damage> {
    let harm = prop_oneof![
        Just(Harm::Truncate),
        Just(Harm::Remove),
        piece().prop_map(Harm::ReplaceFromOther),
        select(&[2, 2, 30]).prop_map(Harm::Repeat),
        select(BYTES).prop_map(Harm::InsertByte),
        select(LINES).prop_map(Harm::InsertText),
        select(NUMBERS).prop_map(Harm::ReplaceNextNumber),
    ];
    vec((piece(), harm), 1..4).prop_map(Damage)
}

fn piece() -> impl Strategy<Value = Piece> {
    (part(), any::<bool>()).prop_map(|(part, is_whole_lines)| Piece { part, is_whole_lines })
}

fn next_number(bytes: &[u8], from: usize) -> Range<usize> {
    let start = from + bytes[from..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
    let digits = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    start..start + digits
}
