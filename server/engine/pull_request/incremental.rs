//! One review among those of a pull request: what it inherits, and what it leaves for the next.

use std::collections::BTreeMap;

use anyhow::Result;

use super::PullContext;
use super::marker::{Marker, MarkerFinding, ReviewedCommit};
use super::trees::PullTrees;
use crate::review::dismissals::{Dismissals, RecordedFinding};
use crate::review::is_about_intent;
use crate::review::{PriorFindings, PullFacts, ReviewReport};
use base::finding::{self, Finding, Proof, ProofTest, Source, Verification};
use base::job::{Event, Job};
use base::outcome::describe;
use base::path::RepoPath;
use base::store;
use repo::git::Repository;
use repo::{Change, Revision, RevisionRange};

/// One review of a pull request, with what the earlier reviews left for it.
pub struct IncrementalReview {
    /// The pull request under review.
    pub pull: PullContext,
    /// Its two ends in the local repository.
    pub(super) trees: PullTrees,
    repository: Repository,
    /// The last review's marker, or an empty one.
    pub(super) marker: Marker,
    /// The index of the marker's comment among the pull request's comments.
    pub(super) marker_at: Option<usize>,
    /// The reason for each finding that was dismissed in a comment, by the finding's id.
    pub(super) reasons: BTreeMap<String, String>,
    /// What the next marker will call reviewed if this review finishes. `None` unless a model sees
    /// all of the change.
    pub(super) reviewed: Option<ReviewedCommit>,
    /// Sentences on how this review differs from the usual, for the reader of the pull request too.
    pub remarks: Vec<String>,
}

impl IncrementalReview {
    /// Gets the pull request's code, and reads the last marker and the dismissals from its
    /// comments.
    pub async fn begin(pull: PullContext, repository: &Repository) -> Result<Self> {
        let trees = pull.trees(repository).await?;
        let mut remarks = Vec::from_iter(trees.fetch_failure.is_some().then(|| {
            "The head could not be fetched, so the tools did not read it: only the changed files \
             are the pull request's own, and the rest came from the local checkout."
                .to_owned()
        }));
        let found = pull.marker().unwrap_or_else(|error| {
            remarks.push(format!("The last review's marker is not used: {}.", describe(&error)));
            None
        });
        let (marker_at, marker) = found.unzip();
        let marker = marker.unwrap_or(Marker { pull: pull.request.number, ..Marker::default() });
        let reasons = pull.dismissals(&marker, &mut remarks).await;
        let repository = repository.clone();
        Ok(Self { pull, trees, repository, marker, marker_at, reasons, reviewed: None, remarks })
    }

    /// The two revisions to compare.
    pub fn revision_range(&self) -> RevisionRange {
        let new = Revision::Tree(self.trees.new.clone());
        RevisionRange {
            old: self.trees.old.clone(),
            new,
            description: self.pull.name(),
            old_name: self.pull.request.base_branch.clone(),
            merging: None,
        }
    }

    /// The pull request's number and head, for the report.
    pub fn facts(&self) -> PullFacts {
        let request = &self.pull.request;
        PullFacts { number: request.number, head: request.head.clone(), ..PullFacts::default() }
    }

    /// Why git could not fetch the code, if it had to be rebuilt through the forge's API.
    pub fn fetch_failure(&self) -> Option<&str> {
        self.trees.fetch_failure.as_deref()
    }

    /// The earlier findings that were dismissed in comments, with their reasons.
    pub fn dismissals(&self) -> impl Iterator<Item = RecordedFinding> {
        self.marker.findings.iter().filter_map(|MarkerFinding { finding, .. }| {
            Some(finding.clone().with_reason(self.reasons.get(&finding.id)?))
        })
    }

    /// The tests that have shown the earlier findings, by the findings' ids.
    pub fn proof_tests(&self) -> BTreeMap<String, ProofTest> {
        let known = self.marker.findings.iter();
        known.filter_map(|known| Some((known.finding.id.clone(), known.test.clone()?))).collect()
    }

    /// Returns the earlier head that this review can go on from, or `None` if it must start afresh.
    /// It is only for a review in which a model sees every path. `settings` is a digest of the
    /// settings that decide what is found.
    pub async fn resume(&mut self, settings: String, is_full: bool) -> Result<Option<String>> {
        let request = &self.pull.request;
        let merge_base = self.trees.merge_base.clone();
        let head = request.head.clone();
        let base_branch = request.base_branch.clone();
        let now = self.reviewed.insert(ReviewedCommit { head, base_branch, merge_base, settings });
        let Some(then) = self.marker.reviewed.as_ref().filter(|_| !is_full) else {
            return Ok(None);
        };
        let pull = &self.pull;
        let repository = &self.repository;
        let cause = if (&then.base_branch, &then.merge_base) != (&now.base_branch, &now.merge_base)
        {
            "its base has changed"
        } else if then.settings != now.settings {
            "the settings have changed"
        } else if then.head == now.head {
            return Ok(Some(then.head.clone()));
        } else if self.trees.fetch_failure.is_some() {
            "the earlier head is not at hand"
        } else if pull.descends_from(repository, &then.head).await? {
            return Ok(Some(then.head.clone()));
        } else {
            "its history was rewritten"
        };
        self.remarks.push(format!("All of it was reviewed again, because {cause}."));
        Ok(None)
    }

    /// Sorts the model's earlier findings into those that still hold, those to verify again and
    /// those whose code was rewritten. `since` is what [`Self::resume`] returned.
    pub async fn prior_findings(
        &self,
        change: &Change,
        since: Option<&str>,
        selection: &[RepoPath],
    ) -> Result<PriorFindings> {
        let mut prior = PriorFindings::default();
        if let Some(since) = since {
            let start = if since == self.pull.request.head { &self.trees.new } else { since };
            prior.pushed = Some(change.after(start).await?);
        }
        let is_pushed_to = since != Some(self.pull.request.head.as_str());
        let stamps = self.stamps(&self.marker.findings).await?;
        for (reported, stamp) in self.marker.findings.iter().zip(stamps) {
            let MarkerFinding { finding: earlier, files, .. } = reported;
            if earlier.source != Source::Model
                || !files.iter().any(|file| file.is_selected_by(selection))
            {
                continue;
            }
            let is_settled = stamp == reported.stamp || self.reasons.contains_key(&earlier.id);
            match earlier.to_finding(change).await? {
                // What was missing may have been added in any file.
                Some(finding)
                    if is_about_intent(&finding)
                        && is_pushed_to
                        && !self.reasons.contains_key(&earlier.id) =>
                {
                    prior.needs_recheck.push(finding);
                }
                Some(finding) if is_settled => prior.still_open.push(finding),
                Some(finding) => prior.needs_recheck.push(finding),
                None if is_settled => {}
                None => prior.rewritten.push(earlier.clone()),
            }
        }
        Ok(prior)
    }

    /// Gives the findings of checks and analyzers their earlier ids, and adds the open findings of
    /// analyzers that did not run. They make their findings anew, and an id depends on the file's
    /// name.
    pub async fn carry_over(
        &self,
        job: &Job,
        change: &Change,
        dismissals: &Dismissals,
        report: &mut ReviewReport,
    ) -> Result<()> {
        let is_known = |id: &str| self.marker.findings.iter().any(|known| known.finding.id == id);
        for MarkerFinding { finding, .. } in &self.marker.findings {
            if finding.source == Source::Model
                || report.merged.contains(&finding.id)
                || report.findings.iter().any(|current| current.id == finding.id)
            {
                continue;
            }
            let Some(open) = finding.to_finding(change).await? else { continue };
            let is_successor = |current: &&mut Finding| {
                current.source == open.source
                    && current.site.meets(&open.site)
                    && !is_known(&current.id)
            };
            if let Some(successor) = report.findings.iter_mut().find(is_successor) {
                successor.id = open.id;
            } else if open.source.is_analyzer()
                && !report.scope.analyzers.contains(&open.source)
                && open.site.path.is_selected_by(&report.scope.selection)
                && dismissals.of(&open).is_none()
            {
                job.emit(Event::Finding(Box::new(open.clone())));
                report.findings.push(open);
            }
        }
        finding::sort(&mut report.findings);
        Ok(())
    }

    /// The marker to post with this review. Only a whole review moves the reviewed commit, or takes
    /// a finding out.
    pub(super) async fn next_marker(
        &self,
        report: &ReviewReport,
        is_whole: bool,
    ) -> Result<Marker> {
        let earlier = |id: &str| self.marker.findings.iter().find(|known| known.finding.id == id);
        let written =
            report.findings.iter().filter(|finding| is_whole || earlier(&finding.id).is_none());
        let written = written.map(|finding| {
            let mut files: Vec<_> = finding.sites().map(|span| span.path.clone()).collect();
            files.extend(finding.provenance.cause.clone());
            files.extend(earlier(&finding.id).into_iter().flat_map(|known| known.files.clone()));
            files.sort();
            files.dedup();
            let test = finding.proof().and_then(Proof::failing_test).cloned();
            let test = test.or_else(|| earlier(&finding.id)?.test.clone());
            MarkerFinding {
                finding: RecordedFinding::new(finding),
                files,
                stamp: String::new(),
                test,
            }
        });
        let mut findings: Vec<_> = written.collect();
        let stamps = self.stamps(&findings).await?;
        for (reported, stamp) in findings.iter_mut().zip(stamps) {
            // With no stamp, the next review has it verified.
            let is_unverified = |finding: &Finding| {
                finding.id == reported.finding.id
                    && finding.provenance.verification == Verification::Missing
            };
            if !report.findings.iter().any(is_unverified) {
                reported.stamp = stamp;
            }
        }
        let is_kept = |known: &&MarkerFinding| {
            let id = &known.finding.id;
            (!is_whole || self.reasons.contains_key(id) || report.dismissed.contains(id))
                && findings.iter().all(|new| new.finding.id != *id)
        };
        let kept: Vec<_> = self.marker.findings.iter().filter(is_kept).cloned().collect();
        let reviewed = if is_whole { &self.reviewed } else { &self.marker.reviewed }.clone();
        Ok(Marker { pull: self.marker.pull, reviewed, findings: [findings, kept].concat() })
    }

    /// For each finding, a digest of what its files hold at the head.
    async fn stamps(&self, findings: &[MarkerFinding]) -> Result<Vec<String>> {
        if findings.is_empty() {
            return Ok(Vec::new());
        }
        let entries = self.repository.tree_entries(&self.trees.new, &[]).await?;
        let blob = |path: &RepoPath| entries.get(path).map_or("", |entry| entry.id.as_str());
        Ok(findings
            .iter()
            .map(|reported| store::digest(reported.files.iter().map(blob))[..8].to_owned())
            .collect())
    }
}
