//! The findings as the client was last told of them. Requests that come with every cursor move are
//! answered from here, so they repeat none of the publisher's work and never wait for it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tower_lsp::lsp_types::Diagnostic;

use super::position::PositionEncoding;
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
        session: &Session,
        path: &RepoPath,
        encoding: PositionEncoding,
    ) -> Vec<PublishedFinding> {
        let Some(all) = self.0.lock().get(&path.under(session.root())).cloned() else {
            return Vec::new();
        };
        let now = session.current_text(path).ok().flatten();
        let Some(now) = now.filter(|now| *now != all[0].finding.site.text) else {
            return all.to_vec();
        };
        let stored = now.stored();
        let positions = encoding.within(stored.as_str());
        let mut tracker = RangeTracker::new(Arc::clone(&now));
        let followed = all.iter().filter_map(|PublishedFinding { finding, diagnostic }| {
            let finding = tracker.finding(finding)?;
            let range = positions.range(&finding.site.stored().range);
            Some(PublishedFinding {
                finding,
                diagnostic: Diagnostic { range, ..diagnostic.clone() },
            })
        });
        followed.collect()
    }
}
