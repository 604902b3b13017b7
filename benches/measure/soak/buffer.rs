//! The client's copy of a text. It is a list of lines, so it shares no method with the server's.

use std::ops::Range;

use anyhow::{Context, Result};
use serde_json::{Value, json};

pub struct Buffer {
    /// With their endings. The last has none, and may be empty.
    lines: Vec<String>,
}

/// The column is in bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

impl Buffer {
    pub fn new(text: &str) -> Self {
        let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
        if lines.last().is_none_or(|last| last.ends_with('\n')) {
            lines.push(String::new());
        }
        Self { lines }
    }

    pub fn text(&self) -> String {
        self.lines.concat()
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// Without its ending.
    pub fn line(&self, line: usize) -> &str {
        self.lines[line].trim_end_matches(['\r', '\n'])
    }

    /// The nearest place that a cursor can be in.
    pub fn clamp(&self, line: usize, column: usize) -> Place {
        let line = line.min(self.lines.len() - 1);
        Place { line, column: self.line(line).floor_char_boundary(column) }
    }

    /// Returns the change as the protocol words it.
    pub fn replace(&mut self, Range { start, end }: Range<Place>, new: &str) -> Value {
        let range = json!({"start": self.position(start), "end": self.position(end)});
        let (head, tail) = (&self.lines[start.line], &self.lines[end.line]);
        let mut lines =
            Self::new(&[&head[..start.column], new, &tail[end.column..]].concat()).lines;
        if end.line + 1 < self.lines.len() {
            lines.pop();
        }
        self.lines.splice(start.line..=end.line, lines);
        json!({"range": range, "text": new})
    }

    /// A range from the server, which must not split a character or pass the end of a line.
    pub fn places(&self, range: &Value) -> Result<Range<Place>> {
        let place = |position: &Value| {
            let number = |key| usize::try_from(position[key].as_u64()?).ok();
            let line = number("line").filter(|it| *it < self.lines.len())?;
            let units: Vec<_> = self.line(line).encode_utf16().collect();
            let before = String::from_utf16(units.get(..number("character")?)?).ok()?;
            Some(Place { line, column: before.len() })
        };
        let ends = place(&range["start"]).zip(place(&range["end"]));
        ends.map(|(start, end)| start..end).with_context(|| format!("{range} is not in the text"))
    }

    pub fn within(&self, Range { start, end }: Range<Place>) -> String {
        let lines = self.lines[start.line..end.line].concat();
        (lines + &self.lines[end.line][..end.column]).split_off(start.column)
    }

    fn position(&self, Place { line, column }: Place) -> Value {
        json!({"line": line, "character": self.lines[line][..column].encode_utf16().count()})
    }
}
