//! The one place where byte offsets and the client's positions meet.

use std::ops::Range;

use tower_lsp::lsp_types::{self as lsp, Position};

use base::text::{LineBreaks, Lines};

/// How the client counts columns and lines.
#[derive(Clone, Copy, Debug)]
pub struct PositionEncoding {
    /// What a column counts.
    pub units: Units,
    /// Which characters end a line.
    pub breaks: LineBreaks,
}

/// The unit of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Units {
    /// Bytes.
    Utf8,
    /// UTF-16 code units, the protocol's default.
    Utf16,
}

/// Converts between byte offsets and the client's positions in one text.
pub struct Positions<'a> {
    content: &'a str,
    lines: Lines,
    units: Units,
}

impl Default for PositionEncoding {
    fn default() -> Self {
        Self { units: Units::Utf16, breaks: LineBreaks::AnyCr }
    }
}

impl PositionEncoding {
    /// Indexes the lines of `content` for conversions.
    pub fn within(self, content: &str) -> Positions<'_> {
        Positions { content, lines: Lines::new(content, self.breaks), units: self.units }
    }
}

impl Positions<'_> {
    /// The client's range for a range of bytes.
    pub fn range(&self, bytes: &Range<usize>) -> lsp::Range {
        lsp::Range::new(self.position(bytes.start), self.position(bytes.end))
    }

    /// The bytes of a client's range, with its ends clamped to the text and put in order.
    pub fn bytes(&self, range: lsp::Range) -> Range<usize> {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        start.min(end)..start.max(end)
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.lines.line_of(offset);
        let column: usize =
            self.content[self.lines.start(line)..offset].chars().map(|c| self.width(c)).sum();
        let narrow = |number| u32::try_from(number).unwrap_or(u32::MAX);
        Position::new(narrow(line), narrow(column))
    }

    /// A column past the end of its line means the end; one inside a character, its start.
    fn offset(&self, position: Position) -> usize {
        let line = position.line as usize;
        let start = self.lines.start(line);
        let text = self.lines.line(self.content, line);
        let mut column = 0;
        let reached = text.char_indices().find(|(_, character)| {
            column += self.width(*character);
            column > position.character as usize
        });
        start + reached.map_or(text.len(), |(offset, _)| offset)
    }

    fn width(&self, character: char) -> usize {
        match self.units {
            Units::Utf8 => character.len_utf8(),
            Units::Utf16 => character.len_utf16(),
        }
    }
}

#[cfg(test)]
mod properties;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_cr_ends_a_line_only_for_clients_that_say_so() {
        let content = "a\rb\nc";
        let count =
            |breaks| PositionEncoding { units: Units::Utf16, breaks }.within(content).position(4);
        assert_eq!(count(LineBreaks::AnyCr), Position::new(2, 0));
        assert_eq!(count(LineBreaks::Usual), Position::new(1, 0));
    }

    #[test]
    fn impossible_positions_are_clamped() {
        let positions = PositionEncoding::default().within("😀b\r\nc");
        let offsets =
            [(0, 1), (0, 2), (0, 99), (9, 9)].map(|(l, c)| positions.offset(Position::new(l, c)));
        assert_eq!(offsets, [0, 4, 5, 8]);
    }
}
