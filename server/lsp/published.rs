//! The findings as the client was last told of them. Requests that come with every cursor move are
//! answered from here, so they repeat none of the publisher's work and never wait for it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tower_lsp::lsp_types::{Diagnostic, Location, Url};

use super::editor::Editor;
use super::locations::Locator;
use base::finding::Finding;
use base::path::RepoPath;
use engine::session::Session;
use repo::tracking::RangeTracker;

/// The findings last sent to the editor, by canonical file path.
#[derive(Default)]
pub struct PublishedFindings(Mutex<HashMap<PathBuf, Arc<[PublishedFinding]>>>);

/// A finding with the diagnostic that was sent for it.
#[derive(Clone)]
pub struct PublishedFinding {
    /// The finding, placed in the text that the diagnostic refers to.
    pub finding: Finding,
    /// The cell that shows it, if its file is open as cells.
    pub cell: Option<Url>,
    /// What the editor shows for it.
    pub diagnostic: Diagnostic,
}

impl PublishedFindings {
    /// Replaces a file's findings.
    pub fn set(&self, file: &Path, findings: Vec<PublishedFinding>) {
        if findings.is_empty() {
            self.0.lock().remove(file);
        } else {
            self.0.lock().insert(file.to_owned(), findings.into());
        }
    }

    /// A file's findings, moved to where they are after what was typed since.
    pub fn in_file(
        &self,
        editor: &Editor,
        session: &Session,
        path: &RepoPath,
    ) -> Vec<PublishedFinding> {
        let file = path.under(session.root());
        let Some(all) = self.0.lock().get(&file).cloned() else { return Vec::new() };
        let now = session.current_text(path).ok().flatten();
        let Some(now) = now.filter(|now| *now != all[0].finding.site.text) else {
            return all.to_vec();
        };
        let stored = now.stored();
        let Some(locator) = Locator::new(editor, &file, stored.as_str()) else { return Vec::new() };
        let mut tracker = RangeTracker::new(Arc::clone(&now));
        let followed = all.iter().filter_map(|PublishedFinding { finding, diagnostic, .. }| {
            let finding = tracker.finding(finding)?;
            let Location { uri, range } = locator.locate(&finding.site);
            Some(PublishedFinding {
                finding,
                cell: locator.has_cells().then_some(uri),
                diagnostic: Diagnostic { range, ..diagnostic.clone() },
            })
        });
        followed.collect()
    }
}

impl PublishedFinding {
    /// Whether it is shown in this document of its file.
    pub fn is_in(&self, uri: &Url) -> bool {
        self.cell.as_ref().is_none_or(|cell| cell == uri)
    }
}
