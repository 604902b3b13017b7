//! Findings in the form in which they are stored, and the way back into today's code.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::marks::FixMarks;
use crate::review::ReviewReport;
use crate::session::Session;
use base::finding::{Finding, Proof, Redactor};
use base::path::RepoPath;
use base::secrets::Redacted;
use base::text::Text;
use repo::Snapshot;
use repo::git::Head;
use repo::tracking::RangeTracker;

/// The findings of the newest review, and where they were made.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct LastReview {
    /// The findings, with their texts.
    #[serde(flatten)]
    pub stored: StoredFindings,
    /// Which of the findings are fixed.
    #[serde(default)]
    pub marks: FixMarks,
    /// The name of the branch that was reviewed, if that is known.
    pub branch: Option<String>,
    /// The commit or tree that the reviewed change starts from, if that is known.
    pub base: Option<String>,
    /// What was reviewed, such as "the staged changes". Empty if that is not known.
    #[serde(default)]
    pub subject: String,
}

/// Findings on one version of the code. They hold no credential: their ranges point into the
/// redacted texts.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StoredFindings {
    texts: BTreeMap<RepoPath, Arc<Text>>,
    /// The findings. Their sites have empty texts, since many may share one of `texts`.
    pub findings: Vec<Finding>,
}

impl StoredFindings {
    /// Redacts the findings, and keeps each file's text once.
    pub fn of(findings: &[Finding]) -> Self {
        let mut redactor = Redactor::default();
        let findings = findings.iter().map(|finding| redactor.finding(finding)).collect();
        let mut stored = Self { findings, ..Self::default() };
        for site in stored.findings.iter_mut().flat_map(Finding::sites_mut) {
            let text = std::mem::replace(&mut site.text, Arc::new(Text::new("")));
            stored.texts.insert(site.path.clone(), text);
        }
        stored
    }

    /// The findings in their redacted texts, unless the record is damaged.
    pub fn restore(&self) -> Option<Vec<Finding>> {
        let mut findings = self.findings.clone();
        for site in findings.iter_mut().flat_map(Finding::sites_mut) {
            let text = self.texts.get(&site.path)?;
            text.as_str().get(site.range.clone())?;
            site.text = Arc::clone(text);
        }
        Some(findings)
    }

    /// Adds the findings of `other`, or gives it back if the two disagree on a file's text.
    pub fn absorb(&mut self, other: Self) -> Option<Self> {
        if other
            .texts
            .iter()
            .any(|(path, text)| self.texts.get(path).is_some_and(|own| own != text))
        {
            return Some(other);
        }
        self.texts.extend(other.texts);
        self.findings.extend(other.findings);
        None
    }

    /// Gives each finding the proof of the one among `proven` that it repeats, if any.
    pub fn inherit_proofs(&mut self, proven: &[Finding]) {
        for finding in &mut self.findings {
            finding.inherit_proof(proven);
        }
    }

    /// Gives the finding with this id its proof or, with none, takes the finding out.
    pub fn set_proof(&mut self, id: &str, proof: Option<&Proof>) {
        self.retain(|finding| finding.id != id || proof.is_some());
        for finding in self.findings.iter_mut().filter(|finding| finding.id == id) {
            finding.provenance.proof = proof.cloned().map(Box::new);
        }
    }

    /// Keeps the findings that `keep` accepts, and the texts that those need.
    pub fn retain(&mut self, keep: impl Fn(&Finding) -> bool) {
        self.findings.retain(keep);
        let sites = self.findings.iter_mut().flat_map(Finding::sites_mut);
        let used: BTreeSet<_> = sites.map(|site| site.path.clone()).collect();
        self.texts.retain(|path, _| used.contains(path));
    }
}

impl LastReview {
    /// A record of findings whose branch and base are not known.
    pub fn of(findings: &[Finding]) -> Self {
        Self { stored: StoredFindings::of(findings), ..Self::default() }
    }

    /// The report's findings, with where they were made.
    pub fn of_report(report: &ReviewReport) -> Self {
        let branch = report.scope.head.as_ref().map(branch_name);
        let (base, subject) = (report.coverage.base.clone(), report.subject.clone());
        Self { branch, base, subject, ..Self::of(&report.findings) }
    }

    /// Whether it was made on the branch of this name, as far as that is known.
    pub fn is_of_branch(&self, name: &str) -> bool {
        self.branch.as_ref().is_none_or(|branch| branch == name)
    }

    /// The findings in their redacted texts. Fails if the record is damaged.
    pub fn findings(&self) -> Result<Vec<Finding>> {
        self.stored.restore().context("the last review is damaged; review again")
    }

    /// The findings as they stand in the snapshot, without those that have lost their code.
    pub async fn locate_in(&self, snapshot: &Snapshot) -> Result<Vec<Finding>> {
        let findings = self.findings()?;
        let mut located = Vec::new();
        for file in findings.chunk_by(|a, b| a.site.path == b.site.path) {
            match snapshot.read(&file[0].site.path).await?.text() {
                Some(now) => located.extend(follow(file, now)),
                // A finding about a deleted or protected file never had any code.
                None if file[0].site.text.as_str().is_empty() => located.extend_from_slice(file),
                None if snapshot.is_protected(&file[0].site.path) => {
                    located.extend_from_slice(file);
                }
                None => {}
            }
        }
        Ok(located)
    }
}

/// The name of the branch that is checked out, or `HEAD` if none is.
pub(crate) fn branch_name(head: &Head) -> String {
    head.branch.as_deref().unwrap_or("HEAD").trim_start_matches("refs/heads/").to_owned()
}

/// Points stored findings into the real texts, where those are still the reviewed ones.
pub(super) fn unredacted(session: &Session, mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut views = BTreeMap::new();
    for site in findings.iter_mut().flat_map(Finding::sites_mut) {
        let view = views.entry(site.path.clone()).or_insert_with(|| {
            session.current_text(&site.path).ok().flatten().map(|now| (Redacted::of(&now), now))
        });
        if let Some((view, now)) = view
            && view.text.as_str() == site.text.as_str()
        {
            (site.range, site.text) = (view.to_original(&site.range), Arc::clone(now));
        }
    }
    findings
}

/// Moves findings from a file's earlier redacted text to its real text now.
fn follow(findings: &[Finding], now: &Arc<Text>) -> Vec<Finding> {
    let view = Redacted::of(now);
    let mut tracker = RangeTracker::new(Arc::clone(&view.text));
    let mut followed: Vec<_> =
        findings.iter().filter_map(|finding| tracker.finding(finding)).collect();
    for site in followed.iter_mut().flat_map(Finding::sites_mut) {
        if Arc::ptr_eq(&site.text, &view.text) {
            (site.range, site.text) = (view.to_original(&site.range), Arc::clone(now));
        }
    }
    followed
}
