//! The findings on disk, which the terminal and every editor share, so that neither asks a model
//! twice.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::marks::{FindingState, FixMarks};
use super::records::{LastReview, StoredFindings, branch_name};
use crate::review::ReviewReport;
use base::finding::{Finding, Proof, Verification};
use base::job::Job;
use base::store;
use repo::ChangeSet;
use repo::git::{Head, Repository};

const VERSION: u32 = 1;
const LAST_REVIEW_FILE: &str = "cache/last-review.json";
/// Held for every write. Other versions of the program that are running lock the same name.
const LOCK_FILE: &str = "state/board.lock";

/// The stored findings of one worktree: those of its newest review, and all that are known on each
/// branch. A damaged record reads as an empty one.
#[derive(Clone)]
pub struct FindingStore {
    repository: Repository,
    /// Our folder in the git directory.
    folder: PathBuf,
    /// The file of the branch that an editor shows, and its stamp when the two last agreed.
    seen: Arc<Mutex<(PathBuf, u64)>>,
}

/// What all reviews have found on one branch, less what later ones have superseded.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct BranchFindings {
    /// Changes with every write, so that an editor can tell its own from another's.
    stamp: u64,
    reviews: Vec<StoredFindings>,
    /// Which of the findings are fixed.
    #[serde(default)]
    pub marks: FixMarks,
}

/// Findings that wait to be saved. A save rewrites the branch's whole file, so a long review saves
/// in ever larger batches.
#[derive(Default)]
struct Backlog {
    waiting: Vec<Finding>,
    saved: usize,
}

impl FindingStore {
    /// The store of `repository`, whose files are under `folder`.
    pub(crate) fn new(repository: Repository, folder: PathBuf) -> Self {
        Self { repository, folder, seen: Arc::default() }
    }

    /// Keeps a review as the newest, and adds its findings to its branch. There a finished review
    /// replaces what was said about the code it covered; any other only adds. One that failed with
    /// nothing found changes nothing.
    pub fn save(&self, report: &ReviewReport) -> Result<()> {
        if report.failure.is_some() && report.findings.is_empty() {
            return Ok(());
        }
        let file = report.scope.head.as_ref().map(|head| self.branch_file(head));
        let proven = file.as_deref().map(|file| read_branch(file).proven()).unwrap_or_default();
        // A review on save covers only a file or two, and nobody asked for it.
        if !report.scope.is_automatic {
            let mut review = LastReview::of_report(report);
            review.stored.inherit_proofs(&proven);
            self.save_last_review(&review)?;
        }
        let Some(file) = file else { return Ok(()) };
        self.update_branch(&file, |branch| {
            let settled = report.since_last.iter().flat_map(|comparison| {
                comparison.fixed.iter().map(|finding| &finding.id).chain(&comparison.replaced)
            });
            let settled: HashSet<_> = settled.collect();
            for review in &mut branch.reviews {
                review.retain(|earlier| {
                    !report.supersedes(earlier) && !settled.contains(&earlier.id)
                });
            }
            branch.add(&report.findings, &proven);
        })
    }

    /// Gives the finding with this id its proof or, with none, forgets the finding.
    pub(crate) async fn set_proof(&self, id: &str, proof: Option<&Proof>) -> Result<()> {
        self.update_last_review(|review| review.stored.set_proof(id, proof))?;
        let file = self.branch_file(&self.repository.head().await?);
        self.update_branch(&file, |branch| {
            branch.reviews.iter_mut().for_each(|review| review.set_proof(id, proof));
        })
    }

    /// Keeps a review as the newest, and leaves its branch's findings as they are.
    pub(crate) fn save_last_review(&self, newest: &LastReview) -> Result<()> {
        let _lock = store::lock(&self.folder.join(LOCK_FILE))?;
        store::save(&self.folder.join(LAST_REVIEW_FILE), VERSION, newest)
    }

    /// The same job, but a model's findings are saved as they come, since it may never end.
    pub(crate) fn save_as_found(&self, job: &Job, head: &Head) -> Job {
        let findings = self.clone();
        let file = self.branch_file(head);
        let backlog = Mutex::new(Backlog::default());
        job.with_listener(move |finding| {
            if finding.is_from_model()
                && finding.provenance.verification != Verification::Missing
                && let Some(due) = backlog.lock().add(finding.clone())
            {
                // Saving the whole report will meet the same trouble, and tell of it.
                drop(findings.update_branch(&file, |branch| branch.add(&due, &branch.proven())));
            }
        })
    }

    /// Records that `edits` have fixed the findings with these ids, or have taken their fix back.
    pub fn mark<'a>(
        &'a self,
        ids: &'a [String],
        state: FindingState,
        edits: &'a ChangeSet,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if ids.is_empty() {
                return Ok(());
            }
            self.update_last_review(|review| review.marks.set(ids, state, edits))?;
            let file = self.branch_file(&self.repository.head().await?);
            self.update_branch(&file, |branch| branch.marks.set(ids, state, edits))
        })
    }

    /// Forgets the findings of the branch that is checked out. The newest review is kept.
    pub(super) async fn clear_branch(&self) -> Result<()> {
        let file = self.branch_file(&self.repository.head().await?);
        self.update_branch(&file, |branch| branch.reviews.clear())
    }

    /// The newest review, whether the terminal, an editor or an MCP client ran it.
    pub(crate) fn last_review(&self) -> LastReview {
        store::load(&self.folder.join(LAST_REVIEW_FILE), VERSION).ok().flatten().unwrap_or_default()
    }

    /// The newest review, and then the other findings of the branch that is checked out. No id is
    /// there twice. If the newest is another branch's, this branch's findings take precedence.
    pub(crate) async fn reviews(&self) -> Result<Vec<LastReview>> {
        let head = self.repository.head().await?;
        let BranchFindings { reviews, marks, .. } = read_branch(&self.branch_file(&head));
        let earlier = reviews.into_iter().map(|stored| LastReview {
            stored,
            marks: marks.clone(),
            ..LastReview::default()
        });
        let mut all: Vec<_> = earlier.collect();
        let newest = self.last_review();
        all.insert(if newest.is_of_branch(&branch_name(&head)) { 0 } else { all.len() }, newest);
        let mut seen = HashSet::new();
        for review in &mut all {
            review.stored.retain(|finding| !seen.contains(&finding.id));
            seen.extend(review.stored.findings.iter().map(|finding| finding.id.clone()));
        }
        Ok(all)
    }

    /// Whether any review has been stored for the branch that is checked out.
    pub async fn has_review(&self) -> Result<bool> {
        let head = self.repository.head().await?;
        let is_newest_here = self.last_review().branch == Some(branch_name(&head));
        Ok(is_newest_here || self.branch_file(&head).exists())
    }

    /// Whether another program has written the findings that an editor shows since it read them.
    pub fn has_unseen_write(&self) -> bool {
        let (file, stamp) = &*self.seen.lock();
        read_branch(file).stamp != *stamp
    }

    /// Reads a branch's findings for an editor. Also returns whether they are news to it: it showed
    /// another branch, or another program has written since.
    pub(super) fn read_for_editor(&self, head: &Head) -> (BranchFindings, bool) {
        let file = self.branch_file(head);
        let mut seen = self.seen.lock();
        let branch = read_branch(&file);
        let now = (file, branch.stamp);
        let is_news = *seen != now;
        *seen = now;
        (branch, is_news)
    }

    /// The file of a branch's findings. A detached HEAD has one wherever it moves, so that findings
    /// survive its commits.
    pub(super) fn branch_file(&self, head: &Head) -> PathBuf {
        let name = store::digest(head.branch.as_deref());
        self.folder.join(format!("cache/findings-{}.json", &name[..16]))
    }

    fn update_last_review(&self, change: impl FnOnce(&mut LastReview)) -> Result<()> {
        let _lock = store::lock(&self.folder.join(LOCK_FILE))?;
        let mut review = self.last_review();
        change(&mut review);
        store::save(&self.folder.join(LAST_REVIEW_FILE), VERSION, &review)
    }

    fn update_branch(&self, file: &Path, change: impl FnOnce(&mut BranchFindings)) -> Result<()> {
        let _lock = store::lock(&self.folder.join(LOCK_FILE))?;
        let mut branch = read_branch(file);
        change(&mut branch);
        branch.reviews.retain(|review| !review.findings.is_empty());
        let findings = || branch.reviews.iter().flat_map(|review| &review.findings);
        branch.marks.retain(|id| findings().any(|finding| finding.id == *id));
        if branch.stamp == 0 && branch.reviews.is_empty() {
            return Ok(());
        }
        let was = std::mem::replace(&mut branch.stamp, fastrand::u64(1..));
        let mut seen = self.seen.lock();
        store::save(file, VERSION, &branch)?;
        if seen.0.as_path() == file && seen.1 == was {
            seen.1 = branch.stamp;
        }
        Ok(())
    }
}

fn read_branch(file: &Path) -> BranchFindings {
    store::load(file, VERSION).ok().flatten().unwrap_or_default()
}

impl Backlog {
    /// Adds a finding, and returns those that are now due.
    fn add(&mut self, finding: Finding) -> Option<Vec<Finding>> {
        const SAVED_PER_WAITING: usize = 8;
        self.waiting.retain(|earlier| earlier.id != finding.id);
        self.waiting.push(finding);
        (self.waiting.len() * SAVED_PER_WAITING >= self.saved).then(|| {
            self.saved += self.waiting.len();
            std::mem::take(&mut self.waiting)
        })
    }
}

impl BranchFindings {
    /// All the findings, fixed or not, in their redacted texts.
    pub fn findings(&self) -> Vec<Finding> {
        self.reviews.iter().filter_map(StoredFindings::restore).flatten().collect()
    }

    fn proven(&self) -> Vec<Finding> {
        let all = self.reviews.iter().flat_map(|review| &review.findings);
        all.filter(|finding| finding.is_proven()).cloned().collect()
    }

    /// Adds findings. Those that repeat one of `proven` keep its proof.
    fn add(&mut self, findings: &[Finding], proven: &[Finding]) {
        let ids: HashSet<_> = findings.iter().map(|finding| &finding.id).collect();
        for review in &mut self.reviews {
            review.retain(|earlier| !ids.contains(&earlier.id));
        }
        self.marks.retain(|id| !ids.contains(id));
        let mut stored = StoredFindings::of(findings);
        stored.inherit_proofs(proven);
        let rest = match self.reviews.last_mut() {
            Some(last) => last.absorb(stored),
            None => Some(stored),
        };
        self.reviews.extend(rest);
    }
}
