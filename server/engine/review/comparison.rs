//! How a review's findings differ from those of the review before it.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::ReviewReport;
use super::finding_text::FindingText;
use crate::findings::{LastReview, branch_name};
use crate::fix::is_code;
use crate::history::ListedFinding;
use crate::session::Session;
use base::finding::Finding;
use base::path::RepoPath;
use base::secrets::Redacted;
use base::text::Text;
use repo::Change;
use repo::diff::{Hunk, changed_lines};
use repo::git::Head;

/// A model may miss what it found before, so only an edit within so many lines counts as a fix.
const NEAR_LINES: usize = 20;

/// What was known on the branch when a review began.
pub(super) struct Baseline {
    last: LastReview,
    /// The ids of the findings of all earlier reviews.
    known: HashSet<String>,
}

/// What is new, still open and fixed since the last review on this branch.
#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    /// The ids of the findings that no earlier review had.
    pub new: Vec<String>,
    /// The ids of the other findings.
    pub still_open: Vec<String>,
    /// The last review's findings whose code has been changed so that they no longer arise.
    pub fixed: Vec<ListedFinding>,
    /// The last review's findings that this one lacks for no such reason, as when their code has
    /// been committed and is no longer part of the change.
    pub not_reported: Vec<ListedFinding>,
    /// The last review's ids for findings that are still open under another.
    #[serde(skip)]
    pub replaced: Vec<String>,
}

impl Baseline {
    /// Reads the stored findings. `None` unless the last review was on this branch.
    pub async fn read(session: &Session, head: &Head) -> Result<Option<Self>> {
        let reviews = session.findings.reviews().await?;
        let findings = reviews.iter().flat_map(|review| &review.stored.findings);
        let known = findings.map(|finding| finding.id.clone()).collect();
        let last = reviews.into_iter().next();
        let last = last.filter(|review| review.branch == Some(branch_name(head)));
        Ok(last.map(|last| Self { last, known }))
    }

    /// Compares the finished review of `change` with the last one.
    pub async fn compare(
        &self,
        session: &Session,
        change: &Change,
        report: &ReviewReport,
    ) -> Result<Comparison> {
        let now: HashSet<_> = report.findings.iter().map(|finding| &finding.id).collect();
        let withheld: HashSet<_> =
            report.dismissed.iter().chain(&report.hidden).chain(&report.merged).collect();
        let mut missing = self.last.stored.restore().unwrap_or_default();
        missing.retain(|earlier| !now.contains(&earlier.id) && !withheld.contains(&earlier.id));
        let mut gone = HashSet::new();
        for path in missing.iter().map(|earlier| &earlier.site.path) {
            gone.extend(change.new.read(path).await?.text().is_none().then(|| path.clone()));
        }
        let mut comparison = Comparison::default();
        for finding in &report.findings {
            // An edit to its line gives a finding another id, and need not mend it.
            let is_known = self.known.contains(&finding.id)
                || (missing.iter().position(|earlier| is_same_fault(earlier, finding, &gone)))
                    .map(|index| comparison.replaced.push(missing.remove(index).id))
                    .is_some();
            let ids = if is_known { &mut comparison.still_open } else { &mut comparison.new };
            ids.push(finding.id.clone());
        }
        let is_same_change =
            self.last.base == report.coverage.base && self.last.subject == report.subject;
        // Only an editor can see what has become of its unsaved text.
        let is_in_editor = !session.buffers.within(session.root()).is_empty();
        missing.retain(|earlier| is_in_editor || !earlier.provenance.reviewed_version.is_unsaved);
        for earlier in missing.iter().filter(|earlier| was_sought(earlier, change, report)) {
            let is_fixed = self.last.marks.is_fixed(session, &earlier.id)
                || (is_same_change && has_changed(earlier, change).await?);
            let list = if is_fixed { &mut comparison.fixed } else { &mut comparison.not_reported };
            list.push(ListedFinding::of(earlier));
        }
        Ok(comparison)
    }
}

impl Comparison {
    /// The counts in a sentence, unless neither review had a finding.
    pub fn sentence(&self) -> Option<String> {
        let counts = [
            (self.new.len(), "new"),
            (self.still_open.len(), "still open"),
            (self.fixed.len(), "fixed"),
            (self.not_reported.len(), "no longer reported"),
        ];
        let counts = counts.into_iter().filter(|(number, _)| *number > 0);
        let counts: Vec<_> = counts.map(|(number, what)| format!("{number} {what}")).collect();
        (!counts.is_empty()).then(|| format!("Since the last review: {}.", counts.join(", ")))
    }
}

/// `gone` are the earlier findings' files that no longer exist.
fn is_same_fault(earlier: &Finding, now: &Finding, gone: &HashSet<RepoPath>) -> bool {
    let (own, other) = (FindingText::of(now), FindingText::of(earlier));
    // A file that was renamed takes its lines along.
    let has_moved = gone.contains(&earlier.site.path) && earlier.site.code() == now.site.code();
    earlier.source == now.source
        && (earlier.site.path == now.site.path || has_moved)
        && (earlier.title == now.title
            || (now.is_from_model() && own.seems_to_repeat(other, &now.site)))
}

/// Whether the review asked what made the earlier finding about its file, or had no need to.
fn was_sought(earlier: &Finding, change: &Change, report: &ReviewReport) -> bool {
    let cause = earlier.provenance.cause.as_ref().unwrap_or(&earlier.site.path);
    let scope = &report.scope;
    let intent = &earlier.provenance.reviewed_version.intent;
    let is_asked = if intent.is_some() {
        scope.intent == *intent
    } else if earlier.is_from_model() {
        let has_same_focus = scope.focus == earlier.provenance.reviewed_version.focus;
        (report.model.is_some() && has_same_focus)
            || change.files.iter().all(|file| file.path != *cause)
    } else {
        earlier.source.is_check()
            || scope.analyzers.contains(&earlier.source)
            || change.files.is_empty()
    };
    is_asked
        && cause.is_selected_by(&scope.selection)
        && report.skipped.iter().all(|skipped| skipped.path != *cause)
}

/// Whether the code that the finding rests on differs from what was reviewed then.
async fn has_changed(earlier: &Finding, change: &Change) -> Result<bool> {
    for site in earlier.sites() {
        let now = change.new.read(&site.path).await?;
        let now = now.text().map_or_else(|| Arc::new(Text::new("")), |it| Redacted::of(it).text);
        let lines = site.lines();
        let counts = |hunk: &Hunk| {
            let old = hunk.old.clone().map(|line| site.text.line(line));
            let mut both = old.chain(hunk.new.clone().map(|line| now.line(line)));
            let is_near =
                |reach| hunk.old.start < lines.end + reach && lines.start < hunk.old.end + reach;
            !earlier.is_from_model()
                || site.is_whole_file()
                || is_near(0)
                || (is_near(NEAR_LINES) && both.any(is_code))
        };
        if changed_lines(&site.text, &now).iter().any(counts) {
            return Ok(true);
        }
    }
    let cause = earlier.provenance.cause.as_ref().filter(|cause| **cause != earlier.site.path);
    let Some(cause) = cause else { return Ok(false) };
    let now = super::text_digest(change.new.read(cause).await?.text());
    Ok(now != earlier.provenance.reviewed_version.new)
}
