//! Tells which stored findings are fixed. Their code cannot, since a fix need not touch it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::review::text_digest;
use crate::session::Session;
use base::path::RepoPath;
use repo::ChangeSet;

/// What some edits have made of a finding.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingState {
    /// They fixed it.
    Fixed,
    /// They took its fix back.
    Open,
}

/// The newest fix or undo of each finding that has had one, by the finding's id.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FixMarks(BTreeMap<String, FixMark>);

/// One fix or undo. Its edits may never be saved, or be reverted by other means. So while the files
/// read as they did before it, the opposite of `state` holds.
#[derive(Clone, Serialize, Deserialize)]
struct FixMark {
    state: FindingState,
    /// The digests of the edited files before the edits. A file whose digest stayed is left out.
    before: BTreeMap<RepoPath, String>,
}

impl FixMarks {
    /// Whether the finding with this id is fixed in the code that the session sees now.
    pub fn is_fixed(&self, session: &Session, id: &str) -> bool {
        let Some(FixMark { state, before }) = self.0.get(id) else { return false };
        let are_edits_lost = !before.is_empty()
            && before.iter().all(|(path, digest)| {
                text_digest(session.current_text(path).ok().flatten().as_ref()) == *digest
            });
        match state {
            FindingState::Fixed => !are_edits_lost,
            FindingState::Open => are_edits_lost,
        }
    }

    /// Notes that `edits` have put these findings in `state`.
    pub(super) fn set(&mut self, ids: &[String], state: FindingState, edits: &ChangeSet) {
        let before = edits.files().iter().filter_map(|(path, edit)| {
            let [before, after] = [&edit.before, &edit.after].map(|text| {
                text_digest(text.as_ref().and_then(|text| text.read_at(path).ok()).as_ref())
            });
            (before != after).then(|| (path.clone(), before))
        });
        let mark = FixMark { state, before: before.collect() };
        self.0.extend(ids.iter().map(|id| (id.clone(), mark.clone())));
    }

    /// Keeps the marks of the ids that `keep` accepts.
    pub(super) fn retain(&mut self, keep: impl Fn(&String) -> bool) {
        self.0.retain(|id, _| keep(id));
    }
}
