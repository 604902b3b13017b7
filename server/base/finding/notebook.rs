//! A finding's places in a notebook: in its cell, for people, and in the file's JSON, for programs.

use std::sync::Arc;

use super::{Edit, Finding, Span};
use crate::text::Text;

impl Span {
    /// The same place in the file as it is stored, which for a notebook is its JSON.
    pub fn stored(&self) -> Self {
        let range = self.text.stored_range(&self.range);
        Self { path: self.path.clone(), text: self.text.stored(), range }
    }

    /// The number of the notebook's cell that it starts in, and its line in that cell, both from 1.
    pub fn cell_and_line(&self) -> Option<(usize, usize)> {
        let cell = self.text.cell_at(self.range.start).filter(|_| !self.is_whole_file())?;
        let line = self.text.line_of(self.range.start) - self.text.line_of(cell.heading.start);
        Some((cell.number, line.max(1)))
    }

    /// The same place in a text that has only its cell's source, or itself if it is in no notebook.
    /// A cell's heading stands for that text as a whole.
    pub fn within_cell(&self) -> Self {
        let Some(cell) = self.text.cell_at(self.range.start) else { return self.clone() };
        let offset = |offset: usize| offset.clamp(cell.body.start, cell.body.end) - cell.body.start;
        Self {
            path: self.path.clone(),
            text: Arc::new(Text::new(&self.text.as_str()[cell.body.clone()])),
            range: offset(self.range.start)..offset(self.range.end),
        }
    }
}

impl Finding {
    /// A sentence that names its cell, for where it is shown at a line of the notebook's JSON.
    pub fn cell_sentence(&self) -> Option<String> {
        self.site.cell_and_line().map(|(cell, line)| format!("In cell {cell}, line {line}."))
    }

    /// The explanation, after [`Self::cell_sentence`] if there is one.
    pub fn explanation_with_cell(&self) -> String {
        let cell = self.cell_sentence().map(|sentence| sentence + " ");
        cell.unwrap_or_default() + &self.explanation()
    }

    /// The suggested fix as edits to the files as they are stored. Empty if it cannot be put so.
    pub fn stored_fix(&self) -> Vec<Edit> {
        let edits: Option<Vec<_>> = self.fix.iter().map(Edit::stored).collect();
        let collide = |a: &Span, b: &Span| {
            a.path == b.path && a.range.start < b.range.end && b.range.start < a.range.end
        };
        edits
            .filter(|edits| !edits.windows(2).any(|pair| collide(&pair[0].site, &pair[1].site)))
            .unwrap_or_default()
    }
}

impl Edit {
    fn stored(&self) -> Option<Self> {
        let Span { path, text, range } = &self.site;
        if text.notebook().is_none() {
            return Some(self.clone());
        }
        // What differs between two cells includes the outputs there.
        text.cell_at(range.start).filter(|cell| range.end <= cell.body.end)?;
        let edited = text.edited([(range.clone(), self.replacement.as_str())]);
        let (before, after) = (text.stored(), &edited.notebook()?.file);
        let (old, new) = (before.as_str(), after.as_str());
        let equal = |(a, b): &(u8, u8)| a == b;
        let start = old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(equal).count());
        let ends = old[start..].bytes().rev().zip(new[start..].bytes().rev());
        let end = old.ceil_char_boundary(old.len() - ends.take_while(equal).count());
        let replacement = new[start..new.len() - (old.len() - end)].to_owned();
        Some(Self {
            site: Span { path: path.clone(), text: before, range: start..end },
            replacement,
        })
    }
}
