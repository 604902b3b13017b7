//! Where the editor shows a span: in its file, or in a cell of the open notebook.

use std::path::Path;
use std::sync::Arc;

use tower_lsp::lsp_types::{Location, Range, Url};

use super::editor::Editor;
use super::notebooks::NotebookCell;
use super::position::{PositionEncoding, Positions};
use base::finding::Span;
use engine::session::Session;
use repo::tracking::RangeTracker;

/// Converts spans in one text of one file.
pub struct Locator<'a> {
    uri: Url,
    cells: Option<Arc<[NotebookCell]>>,
    encoding: PositionEncoding,
    positions: Positions<'a>,
}

impl<'a> Locator<'a> {
    /// `stored` is the spans' text as the file stores it. `None` if the file has no URI.
    pub fn new(editor: &Editor, file: &Path, stored: &'a str) -> Option<Self> {
        let cells = editor.documents.get(file).and_then(|document| document.cells);
        let encoding = editor.capabilities().encoding;
        Some(Self {
            uri: editor.uri_of(file)?,
            cells,
            encoding,
            positions: encoding.within(stored),
        })
    }

    /// Whether the file is open as cells.
    pub fn has_cells(&self) -> bool {
        self.cells.is_some()
    }

    /// The document and the range that show `site`.
    pub fn locate(&self, site: &Span) -> Location {
        let Some(cells) = &self.cells else {
            return Location::new(self.uri.clone(), self.positions.range(&site.stored().range));
        };
        let cell = site.text.cell_at(site.range.start).and_then(|cell| cells.get(cell.number - 1));
        let Some(cell) = cell else {
            let first = cells.first().map_or(&self.uri, |cell| &cell.uri);
            return Location::new(first.clone(), Range::default());
        };
        let inner = site.within_cell();
        Location::new(
            cell.uri.clone(),
            self.encoding.within(inner.text.as_str()).range(&inner.range),
        )
    }
}

/// Where a span of an earlier text is shown now. `None` if its code has changed.
pub fn now(editor: &Editor, session: &Session, site: &Span) -> Option<Location> {
    let site = RangeTracker::new(session.current_text(&site.path).ok()??).site(site)?;
    let stored = site.text.stored();
    Some(Locator::new(editor, &site.path.under(session.root()), stored.as_str())?.locate(&site))
}
