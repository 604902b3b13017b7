//! One review among those of a pull request: what it inherits, and what it leaves for the next.

use std::collections::BTreeMap;

use anyhow::Result;

use super::PullContext;
use super::marker::{Marker, MarkerFinding, ReviewedCommit};
use super::trees::PullTrees;
use crate::review::dismissals::{Dismissal, Dismissals};
use crate::review::{PriorFindings, PullFacts, ReviewReport};
use base::finding::{self, Finding, MODEL_SOURCE, Verification};
use base::job::{Event, Job};
use base::outcome::describe;
use base::path::RepoPath;
use base::store;
use repo::git::Repository;
use repo::{Change, Revision, RevisionRange};

pub struct IncrementalReview {
    pub pull: PullContext,
    pub(super) code: PullTrees,
    repository: Repository,
    pub(super) marker: Marker,
    /// The place of its comment.
    pub(super) marker_at: Option<usize>,
    /// By id, the reasons for dismissals by reply.
    pub(super) reasons: BTreeMap<String, String>,
    /// What the marker will claim if the review finishes. `None` unless a model sees all of it.
    pub(super) claim: Option<ReviewedCommit>,
    /// Sentences on how this review differs from the usual, for the reader of the pull request too.
    pub remarks: Vec<String>,
}

impl IncrementalReview {
    pub async fn begin(pull: PullContext, repository: &Repository) -> Result<Self> {
        let code = pull.code(repository).await?;
        let mut remarks = Vec::from_iter(code.fetch_failure.is_some().then(|| {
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
        let (reasons, repository) =
            (pull.dismissals(&marker, &mut remarks).await, repository.clone());
        Ok(Self { pull, code, repository, marker, marker_at, reasons, claim: None, remarks })
    }

    pub fn endpoints(&self) -> RevisionRange {
        let new = Revision::Tree(self.code.new.clone());
        RevisionRange { old: self.code.old.clone(), new, description: self.pull.name() }
    }

    pub fn facts(&self) -> PullFacts {
        let request = &self.pull.request;
        PullFacts { number: request.number, head: request.head.clone(), ..PullFacts::default() }
    }

    pub fn fetch_failure(&self) -> Option<&str> {
        self.code.fetch_failure.as_deref()
    }

    pub fn dismissals(&self) -> impl Iterator<Item = Dismissal> {
        self.marker.findings.iter().filter_map(|MarkerFinding { finding, .. }| {
            Some(finding.clone().with_reason(self.reasons.get(&finding.id)?))
        })
    }

    /// For a review in which a model sees every path. Returns the head that it can go on from.
    pub async fn resume(&mut self, settings: String, is_full: bool) -> Result<Option<String>> {
        let (request, merge_base) = (&self.pull.request, self.code.merge_base.clone());
        let (head, base_branch) = (request.head.clone(), request.base_branch.clone());
        let now = self.claim.insert(ReviewedCommit { head, base_branch, merge_base, settings });
        let Some(then) = self.marker.reviewed.as_ref().filter(|_| !is_full) else {
            return Ok(None);
        };
        let (pull, repository) = (&self.pull, &self.repository);
        let cause = if (&then.base_branch, &then.merge_base) != (&now.base_branch, &now.merge_base)
        {
            "its base has changed"
        } else if then.settings != now.settings {
            "the settings have changed"
        } else if then.head == now.head {
            return Ok(Some(then.head.clone()));
        } else if self.code.fetch_failure.is_some() {
            "the earlier head is not at hand"
        } else if pull.descends_from(repository, &then.head).await? {
            return Ok(Some(then.head.clone()));
        } else {
            "its history was rewritten"
        };
        self.remarks.push(format!("All of it was reviewed again, because {cause}."));
        Ok(None)
    }

    /// `since` is what [`Self::resume`] returned.
    pub async fn sequel(
        &self,
        change: &Change,
        since: Option<&str>,
        selection: &[RepoPath],
    ) -> Result<PriorFindings> {
        let mut sequel = PriorFindings::default();
        if let Some(since) = since {
            let start = if since == self.pull.request.head { &self.code.new } else { since };
            sequel.pushed = Some(change.after(start).await?);
        }
        let stamps = self.stamps(&self.marker.findings).await?;
        for (reported, stamp) in self.marker.findings.iter().zip(stamps) {
            let MarkerFinding { finding: earlier, files, .. } = reported;
            if earlier.source != MODEL_SOURCE
                || !files.iter().any(|file| file.is_selected_by(selection))
            {
                continue;
            }
            let is_settled = stamp == reported.stamp || self.reasons.contains_key(&earlier.id);
            match earlier.revive(change).await? {
                Some(finding) if is_settled => sequel.standing.push(finding),
                Some(finding) => sequel.doubtful.push(finding),
                None if is_settled => {}
                None => sequel.rewritten.push(earlier.clone()),
            }
        }
        Ok(sequel)
    }

    /// The checks and analyzers make their findings anew, and an id depends on the file's name. This
    /// gives them their earlier ids, and adds the open findings of analyzers that did not run.
    pub async fn carry_over(
        &self,
        job: &Job,
        change: &Change,
        dismissals: &Dismissals,
        report: &mut ReviewReport,
    ) -> Result<()> {
        let is_known = |id: &str| self.marker.findings.iter().any(|it| it.finding.id == id);
        for MarkerFinding { finding, .. } in &self.marker.findings {
            if finding.source == MODEL_SOURCE
                || report.findings.iter().any(|it| it.id == finding.id)
            {
                continue;
            }
            let Some(open) = finding.revive(change).await? else { continue };
            let is_heir = |it: &&mut Finding| {
                it.source == open.source && it.site.meets(&open.site) && !is_known(&it.id)
            };
            if let Some(heir) = report.findings.iter_mut().find(is_heir) {
                heir.id = open.id;
            } else if open.source.starts_with("analyzer/")
                && !report.extent.analyzers.contains(&open.source)
                && open.site.path.is_selected_by(&report.extent.selection)
                && dismissals.of(&open).is_none()
            {
                job.emit(Event::Finding(Box::new(open.clone())));
                report.findings.push(open);
            }
        }
        finding::sort(&mut report.findings);
        Ok(())
    }

    /// Only a whole review moves it, or takes a finding out of it.
    pub(super) async fn next_marker(
        &self,
        report: &ReviewReport,
        is_whole: bool,
    ) -> Result<Marker> {
        let earlier = |id: &str| self.marker.findings.iter().find(|it| it.finding.id == id);
        let written = report.findings.iter().filter(|it| is_whole || earlier(&it.id).is_none());
        let written = written.map(|finding| {
            let mut files: Vec<_> = finding.sites().map(|site| site.path.clone()).collect();
            files.extend(finding.backing.cause.clone());
            files.extend(earlier(&finding.id).into_iter().flat_map(|it| it.files.clone()));
            files.sort();
            files.dedup();
            MarkerFinding { finding: Dismissal::new(finding), files, stamp: String::new() }
        });
        let mut findings: Vec<_> = written.collect();
        let stamps = self.stamps(&findings).await?;
        for (reported, stamp) in findings.iter_mut().zip(stamps) {
            // With no stamp, the next review has it judged.
            let is_unverified = |it: &Finding| {
                it.id == reported.finding.id && it.backing.verification == Verification::Missing
            };
            if !report.findings.iter().any(is_unverified) {
                reported.stamp = stamp;
            }
        }
        let is_kept = |it: &&MarkerFinding| {
            let id = &it.finding.id;
            (!is_whole || self.reasons.contains_key(id) || report.dismissed.contains(id))
                && findings.iter().all(|new| new.finding.id != *id)
        };
        let kept: Vec<_> = self.marker.findings.iter().filter(is_kept).cloned().collect();
        let reviewed = if is_whole { &self.claim } else { &self.marker.reviewed }.clone();
        Ok(Marker { pull: self.marker.pull, reviewed, findings: [findings, kept].concat() })
    }

    async fn stamps(&self, findings: &[MarkerFinding]) -> Result<Vec<String>> {
        if findings.is_empty() {
            return Ok(Vec::new());
        }
        let entries = self.repository.tree_entries(&self.code.new, &[]).await?;
        let blob = |path: &RepoPath| entries.get(path).map_or("", |entry| entry.id.as_str());
        Ok(findings
            .iter()
            .map(|it| store::digest(it.files.iter().map(blob))[..8].to_owned())
            .collect())
    }
}
