//! The findings that stand on each branch, shared by the terminal and every editor. Any review
//! posts here, and editors show what they find here, so neither asks a model twice.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Session;
use super::dismissing::PRIVATE_FILE;
use super::records::StoredFindings;
use crate::base::config::{DISMISSED_FILE, REPOSITORY_FILE};
use crate::base::finding::Finding;
use crate::base::path::RepoPath;
use crate::base::secrets::Redacted;
use crate::base::store;
use crate::review::{Report, text_digest};
use crate::services::git::Head;
use crate::workspace::ChangeSet;

const VERSION: u32 = 1;
const LOCK_FILE: &str = "state/board.lock";

#[derive(Default, Serialize, Deserialize)]
struct Board {
    /// Changes with every write, so that an editor can tell its own from another's.
    stamp: u64,
    reviews: Vec<StoredFindings>,
    /// By id, digests of the files that a finding's fix edited, as they were before it. A fix need
    /// not touch the flagged code, and may be undone or never saved.
    mended: BTreeMap<String, BTreeMap<RepoPath, String>>,
}

impl Session {
    /// A finished review replaces what was said about the files it covered; any other only adds.
    pub async fn post(&self, report: &Report) -> Result<()> {
        self.update_board(|board| {
            let is_new = |id: &String| report.findings.iter().any(|it| it.id == *id);
            for review in &mut board.reviews {
                review.retain(|earlier| !report.supersedes(earlier) && !is_new(&earlier.id));
            }
            board.mended.retain(|id, _| !is_new(id));
            board.reviews.push(StoredFindings::of(&report.findings));
        })
        .await
    }

    pub async fn post_fix(&self, ids: &[String], changes: &ChangeSet) -> Result<()> {
        let files = changes.files().iter();
        let before: BTreeMap<_, _> =
            files.map(|(path, edit)| (path.clone(), text_digest(edit.before.as_ref()))).collect();
        let marks = ids.iter().map(|id| (id.clone(), before.clone()));
        self.update_board(|board| board.mended.extend(marks)).await
    }

    pub async fn clear_reviews(&self) -> Result<()> {
        self.live.state.lock().reviewed.clear();
        self.update_board(|board| board.reviews.clear()).await
    }

    /// The files through which other programs change what an editor should show.
    pub fn shared_files(&self) -> Vec<PathBuf> {
        let board = self.live.state.lock().head.as_ref().map(|head| self.board_file(head));
        let own = [REPOSITORY_FILE, DISMISSED_FILE].map(|name| self.root().join(name));
        own.into_iter().chain(board).chain([self.own_file(PRIVATE_FILE)]).collect()
    }

    pub(super) async fn posted_findings(&self) -> Result<Vec<Finding>> {
        Ok(self.board(&self.repository.head().await?).unwrap_or_default().findings())
    }

    /// Shows what is posted in place of what is shown, if another program has written since.
    pub(super) fn follow_board(&self, head: &Head) {
        let Some(board) = self.board(head) else { return };
        if self.live.state.lock().board_stamp == board.stamp {
            return;
        }
        let reads_as_before = |(path, digest): (&RepoPath, &String)| {
            text_digest(self.current_text(path).ok().flatten().as_ref()) == *digest
        };
        let mut findings = board.findings();
        // A fix made here is followed keystroke by keystroke, so that undo brings its finding back.
        findings.retain(|finding| {
            board.mended.get(&finding.id).is_none_or(|files| files.iter().all(reads_as_before))
                || self.has_fix_for(finding)
        });
        let findings = findings.into_iter().map(|it| self.unredacted(it)).collect();
        self.show_only(findings, board.stamp);
    }

    /// Points a stored finding into the real texts, where those are still the reviewed ones.
    pub(super) fn unredacted(&self, mut finding: Finding) -> Finding {
        for site in finding.sites_mut() {
            let Ok(Some(now)) = self.current_text(&site.path) else { continue };
            let view = Redacted::of(&now);
            if view.text.as_str() == site.text.as_str() {
                (site.range, site.text) = (view.to_original(&site.range), Arc::clone(&now));
            }
        }
        finding
    }

    async fn update_board(&self, change: impl FnOnce(&mut Board)) -> Result<()> {
        let head = self.repository.head().await?;
        let _lock = store::lock(&self.own_file(LOCK_FILE))?;
        let earlier = self.board(&head);
        let is_first = earlier.is_none();
        let mut board = earlier.unwrap_or_default();
        change(&mut board);
        board.reviews.retain(|review| !review.findings.is_empty());
        let findings = || board.reviews.iter().flat_map(|review| &review.findings);
        board.mended.retain(|id, _| findings().any(|finding| finding.id == *id));
        if is_first && board.reviews.is_empty() {
            return Ok(());
        }
        let was = std::mem::replace(&mut board.stamp, fastrand::u64(1..));
        store::save(&self.board_file(&head), VERSION, &board)?;
        let seen = &mut self.live.state.lock().board_stamp;
        if *seen == was || is_first {
            *seen = board.stamp;
        }
        Ok(())
    }

    /// A damaged board is the same as none.
    fn board(&self, head: &Head) -> Option<Board> {
        store::load(&self.board_file(head), VERSION).ok().flatten()
    }

    fn board_file(&self, head: &Head) -> PathBuf {
        let name = head.branch.as_deref().or(head.commit.as_deref()).unwrap_or_default();
        self.own_file(&format!("cache/findings-{}.json", &store::digest([name])[..16]))
    }
}

impl Board {
    fn findings(&self) -> Vec<Finding> {
        self.reviews.iter().filter_map(StoredFindings::restore).flatten().collect()
    }
}
