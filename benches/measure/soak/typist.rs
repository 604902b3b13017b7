//! Random edits. Most are near the one before, as a person's are, so that some code still parses.

use fastrand::Rng;
use serde_json::Value;

use super::buffer::{Buffer, Place};

const PIECES: [&str; 14] = [
    "a",
    "_",
    " ",
    "(",
    ")",
    "\"",
    "total",
    "é",
    "e\u{301}",
    "日本語",
    "😀",
    "𝒳👩‍👩‍👧",
    "\t",
    "\u{2028}",
];
const ENDINGS: [&str; 2] = ["\n", "\r\n"];
/// Files are held near these sizes, or memory would rightly grow with them.
const USUAL_LINES: usize = 300;
const LONGEST_LINE: usize = 120;

/// Makes one edit, moves the cursor to it, and returns the change to send.
pub fn edit(random: &mut Rng, buffer: &mut Buffer, cursor: &mut Place) -> Value {
    let line = match random.u8(..100) {
        0 => 0,
        1 => buffer.line_count(),
        2..6 => random.usize(..buffer.line_count()),
        _ => cursor.line,
    };
    let line = buffer.clamp(line, 0).line;
    let length = buffer.line(line).len();
    let start = buffer.clamp(line, random.usize(..=length));
    let is_long = buffer.line_count() > USUAL_LINES;
    let (end, pieces, breaks) = match random.u8(..20) {
        _ if length > LONGEST_LINE => (buffer.clamp(line, length), 0, 0),
        0..10 => (start, 1, 0),
        10..15 => (buffer.clamp(line, start.column + random.usize(1..8)), 0, 0),
        15..18 => (buffer.clamp(line, start.column + random.usize(1..8)), 2, 0),
        _ => {
            let end = buffer.clamp(line + random.usize(..4), random.usize(..40));
            (end.max(start), 2, random.usize(..if is_long { 3 } else { 5 }))
        }
    };
    let mut parts: Vec<_> = (0..pieces).filter_map(|_| random.choice(PIECES)).collect();
    parts.extend((0..breaks).filter_map(|_| random.choice(ENDINGS)));
    random.shuffle(&mut parts);
    *cursor = start;
    buffer.replace(start..end, &parts.concat())
}
