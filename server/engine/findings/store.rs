//! The findings that stand on each branch, shared by the terminal and every editor. Any review
//! posts here, and editors show what they find here, so neither asks a model twice.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::records::StoredFindings;
use crate::review::{PRIVATE_FILE, ReviewReport, text_digest};
use crate::session::Session;
use base::config::{DISMISSED_FILE, REPOSITORY_FILE};
use base::finding::{Finding, Verification};
use base::job::Job;
use base::path::RepoPath;
use base::secrets::Redacted;
use base::store;
use repo::ChangeSet;
use repo::git::Head;

const VERSION: u32 = 1;

/// One branch's board.
struct BranchFindings {
    file: PathBuf,
    lock: PathBuf,
    seen: Seen,
}

/// The board that an editor shows, and its stamp when the two last agreed.
pub(crate) type Seen = Arc<Mutex<(PathBuf, u64)>>;

#[derive(Default, Serialize, Deserialize)]
struct Postings {
    /// Changes with every write, so that an editor can tell its own from another's.
    stamp: u64,
    reviews: Vec<StoredFindings>,
    /// By id, digests of the files that a finding's fix edited, as they were before it. A fix need
    /// not touch the flagged code, and may be undone or never saved.
    mended: BTreeMap<String, BTreeMap<RepoPath, String>>,
}

/// A post rewrites the whole board, so a long review posts in ever larger batches.
#[derive(Default)]
struct Backlog {
    waiting: Vec<Finding>,
    posted: usize,
}

impl Session {
    /// A finished review replaces what was said about the code it covered; any other only adds.
    pub fn post(&self, report: &ReviewReport) -> Result<()> {
        let Some(head) = &report.extent.head else { return Ok(()) };
        self.board(head).update(|postings| {
            for review in &mut postings.reviews {
                review.retain(|earlier| !report.supersedes(earlier));
            }
            postings.add(&report.findings);
        })
    }

    pub async fn post_fix(&self, ids: &[String], changes: &ChangeSet) -> Result<()> {
        let files = changes.files().iter();
        let before: BTreeMap<_, _> =
            files.map(|(path, edit)| (path.clone(), text_digest(edit.before.as_ref()))).collect();
        let marks = ids.iter().map(|id| (id.clone(), before.clone()));
        self.board(&self.repository.head().await?).update(|postings| postings.mended.extend(marks))
    }

    pub async fn clear_reviews(&self) -> Result<()> {
        self.live.state.lock().reviewed.clear();
        self.live.state.lock().from_tools.clear();
        self.board(&self.repository.head().await?).update(|postings| postings.reviews.clear())
    }

    /// That of the branch that an editor shows.
    pub fn board_file(&self) -> Option<PathBuf> {
        self.live.state.lock().head.as_ref().map(|head| self.board(head).file)
    }

    /// Whether another program has written the board since it was last followed.
    pub fn has_missed_a_post(&self) -> bool {
        let (file, stamp) = &*self.live.seen.lock();
        read(file).stamp != *stamp
    }

    /// The files besides the board through which other programs change what an editor should show.
    pub fn shared_files(&self) -> Vec<PathBuf> {
        let own = [REPOSITORY_FILE, DISMISSED_FILE].map(|name| self.root().join(name));
        own.into_iter().chain([self.common_file(PRIVATE_FILE)]).collect()
    }

    /// The same job, but a model's findings are posted as they come, since it may never end.
    pub(crate) fn posting(&self, job: &Job, head: &Head) -> Job {
        let (board, backlog) = (self.board(head), Mutex::new(Backlog::default()));
        job.with_listener(move |finding| {
            if finding.is_from_model()
                && finding.backing.verification != Verification::Missing
                && let Some(due) = backlog.lock().add(finding.clone())
            {
                // Posting the whole report will meet the same trouble, and tell of it.
                drop(board.update(|postings| postings.add(&due)));
            }
        })
    }

    pub(crate) async fn posted_findings(&self) -> Result<Vec<Finding>> {
        Ok(read(&self.board(&self.repository.head().await?).file).findings())
    }

    /// Shows what is posted in place of what is shown, if another program has written since.
    pub(crate) fn follow_board(&self, head: &Head, shows_nothing: bool) {
        let board = self.board(head);
        let postings = {
            let mut seen = board.seen.lock();
            let postings = read(&board.file);
            let now = (board.file.clone(), postings.stamp);
            if std::mem::replace(&mut *seen, now.clone()) == now && !shows_nothing {
                return;
            }
            postings
        };
        let reads_as_before = |(path, digest): (&RepoPath, &String)| {
            text_digest(self.current_text(path).ok().flatten().as_ref()) == *digest
        };
        let mut findings = postings.findings();
        // A fix made here is followed keystroke by keystroke, so that undo brings its finding back.
        findings.retain(|finding| {
            postings.mended.get(&finding.id).is_none_or(|files| files.iter().all(reads_as_before))
                || self.has_fix_for(finding)
        });
        self.show_only(self.unredacted(findings));
    }

    /// Points stored findings into the real texts, where those are still the reviewed ones.
    pub(crate) fn unredacted(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        let mut views = BTreeMap::new();
        for site in findings.iter_mut().flat_map(Finding::sites_mut) {
            let view = views.entry(site.path.clone()).or_insert_with(|| {
                self.current_text(&site.path).ok().flatten().map(|now| (Redacted::of(&now), now))
            });
            if let Some((view, now)) = view
                && view.text.as_str() == site.text.as_str()
            {
                (site.range, site.text) = (view.to_original(&site.range), Arc::clone(now));
            }
        }
        findings
    }

    /// A detached HEAD has one board wherever it moves, so that findings survive its commits.
    fn board(&self, head: &Head) -> BranchFindings {
        let name = store::digest(head.branch.as_deref());
        let file = self.own_file(&format!("cache/findings-{}.json", &name[..16]));
        BranchFindings {
            file,
            lock: self.own_file("state/board.lock"),
            seen: Arc::clone(&self.live.seen),
        }
    }
}

/// A damaged board is an empty one.
fn read(file: &Path) -> Postings {
    store::load(file, VERSION).ok().flatten().unwrap_or_default()
}

impl Backlog {
    /// Returns the findings that are now due.
    fn add(&mut self, finding: Finding) -> Option<Vec<Finding>> {
        const POSTED_PER_WAITING: usize = 8;
        self.waiting.retain(|earlier| earlier.id != finding.id);
        self.waiting.push(finding);
        (self.waiting.len() * POSTED_PER_WAITING >= self.posted).then(|| {
            self.posted += self.waiting.len();
            std::mem::take(&mut self.waiting)
        })
    }
}

impl BranchFindings {
    fn update(&self, change: impl FnOnce(&mut Postings)) -> Result<()> {
        let _lock = store::lock(&self.lock)?;
        let mut postings = read(&self.file);
        change(&mut postings);
        postings.reviews.retain(|review| !review.findings.is_empty());
        let findings = || postings.reviews.iter().flat_map(|review| &review.findings);
        postings.mended.retain(|id, _| findings().any(|finding| finding.id == *id));
        if postings.stamp == 0 && postings.reviews.is_empty() {
            return Ok(());
        }
        let was = std::mem::replace(&mut postings.stamp, fastrand::u64(1..));
        let mut seen = self.seen.lock();
        store::save(&self.file, VERSION, &postings)?;
        if (&seen.0, seen.1) == (&self.file, was) {
            seen.1 = postings.stamp;
        }
        Ok(())
    }
}

impl Postings {
    fn findings(&self) -> Vec<Finding> {
        self.reviews.iter().filter_map(StoredFindings::restore).flatten().collect()
    }

    fn add(&mut self, findings: &[Finding]) {
        let ids: HashSet<_> = findings.iter().map(|finding| &finding.id).collect();
        for review in &mut self.reviews {
            review.retain(|earlier| !ids.contains(&earlier.id));
        }
        self.mended.retain(|id, _| !ids.contains(id));
        let stored = StoredFindings::of(findings);
        let rest = match self.reviews.last_mut() {
            Some(last) => last.absorb(stored),
            None => Some(stored),
        };
        self.reviews.extend(rest);
    }
}
