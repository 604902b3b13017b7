//! Tells whether a stored finding still holds, before its fix is applied.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use crate::findings::{LastReview, branch_name};
use crate::review::{self, ReviewRequest, text_digest};
use crate::session::{JobConfig, Session};
use base::finding::{Finding, Span};
use base::job::Job;
use base::path::Globs;
use base::secrets::Redacted;
use checks::Checker;
use repo::tracking::RangeTracker;
use repo::{Change, Scope, Snapshot};

/// Stored findings, sorted by whether they still hold.
#[derive(Default)]
pub(crate) struct Rechecked {
    /// The findings that hold, as they stand in today's code.
    pub holding: Vec<Finding>,
    /// The findings that do not, each with the reason.
    pub skipped: Vec<(Finding, String)>,
}

/// Checks these findings of a stored review against `snapshot`.
///
/// The built-in checks run again. With a job to run it in, so does an analyzer whose file has
/// changed; without one, its finding is treated as a model's. No model is asked: its finding holds
/// while the code that it rests on is as it was.
pub(crate) async fn recheck_stored(
    session: &Session,
    job: Option<&Job>,
    job_config: &JobConfig,
    snapshot: &Snapshot,
    review: &LastReview,
    stored: Vec<Finding>,
) -> Result<Rechecked> {
    let mut result = Rechecked::default();
    if stored.is_empty() {
        return Ok(result);
    }
    let here = branch_name(&session.repository.head().await?);
    if let Some(branch) = review.branch.as_ref().filter(|branch| **branch != here) {
        let reason = format!("it belongs to another branch, `{branch}`");
        result.skipped.extend(stored.into_iter().map(|finding| (finding, reason.clone())));
        return Ok(result);
    }
    let located = review.locate_in(snapshot).await?;
    let mut checked = None;
    if stored.iter().any(is_from_check) {
        // The change since then may be too large to check, or its base may be gone.
        checked = run_checks(session, job_config, snapshot, review.base.as_deref()).await.ok();
    }
    let mut changed = BTreeSet::new();
    for finding in stored.iter().filter(|finding| job.is_some() && is_from_analyzer(finding)) {
        if !is_code_unchanged(snapshot, &finding.site).await? {
            changed.insert(finding.site.path.clone());
        }
    }
    let mut analyzed = Vec::new();
    if let Some(job) = job.filter(|_| !changed.is_empty()) {
        let request = ReviewRequest {
            scope: review.base.clone().map(|base| Scope::Branch(Some(base))),
            paths: changed.iter().cloned().collect(),
            checks_only: true,
            is_unfiltered: true,
            ..ReviewRequest::default()
        };
        analyzed = review::run_unrecorded(session, job, &request).await.findings;
    }

    for finding in stored {
        let Some(now) = located.iter().find(|now| now.id == finding.id) else {
            result.skipped.push((finding, "its code has changed".to_owned()));
            continue;
        };
        let verdict = if is_from_check(now) {
            match checked.as_ref().and_then(|checked| found_again(now, checked)) {
                Some(again) => Ok(again),
                // Without the review's base, the checks may have looked at another change.
                None if (checked.is_none() || review.base.is_none())
                    && are_files_unchanged(snapshot, &finding).await? =>
                {
                    Ok(now.clone())
                }
                None => Err("it no longer holds".to_owned()),
            }
        } else if is_from_analyzer(now) && changed.contains(&now.site.path) {
            let reason = "its file has changed, and the analyzer did not report it again";
            found_again(now, &analyzed).ok_or_else(|| reason.to_owned())
        } else {
            reason_outdated(snapshot, now).await?.map_or_else(|| Ok(now.clone()), Err)
        };
        match verdict {
            Ok(holding) => result.holding.push(holding),
            Err(reason) => result.skipped.push((finding, reason)),
        }
    }
    Ok(result)
}

async fn run_checks(
    session: &Session,
    job_config: &JobConfig,
    snapshot: &Snapshot,
    base: Option<&str>,
) -> Result<Vec<Finding>> {
    let base = match base {
        Some(base) => base.to_owned(),
        None => session.current_work().await?.old,
    };
    let exclude = Globs::with_negations(&job_config.config.settings.review.exclude)?;
    let change = Change::since(&base, snapshot.fork(), &[], &exclude).await?;
    let checker = Checker::default();
    let mut findings = checker.within_files(&change).await?;
    findings.extend(checker.across_files(&change, job_config.tools.database.as_ref()).await?);
    checks::add_removed_credentials(&change, &mut findings).await?;
    Ok(findings)
}

/// Why a finding may no longer hold although its own code is still there, if there is a reason.
pub(crate) async fn reason_outdated(
    snapshot: &Snapshot,
    finding: &Finding,
) -> Result<Option<String>> {
    for related in &finding.related {
        if !is_code_present(snapshot, &related.site).await? {
            return Ok(Some(format!(
                "the code that it rests on in {} has changed",
                related.site.path
            )));
        }
    }
    // What was missing from a file may have been added anywhere in it.
    let reviewed = &finding.provenance.reviewed_version;
    if reviewed.intent.is_some()
        && finding.site.is_whole_file()
        && text_digest(snapshot.read(&finding.site.path).await?.text()) != reviewed.new
    {
        return Ok(Some("its file has changed".to_owned()));
    }
    let Some(cause) = &finding.provenance.cause else { return Ok(None) };
    let now = text_digest(snapshot.read(cause).await?.text());
    Ok(if now == reviewed.new {
        None
    } else if now == reviewed.old {
        Some(format!("the change to {cause} that caused it was taken back"))
    } else {
        (*cause != finding.site.path).then(|| format!("{cause}, which caused it, has changed"))
    })
}

fn is_from_check(finding: &Finding) -> bool {
    finding.source.is_check()
}

fn is_from_analyzer(finding: &Finding) -> bool {
    finding.source.is_analyzer()
}

/// The new finding for the same fault, under the stored id. Its suggested fix fits today's code.
fn found_again(stored: &Finding, new: &[Finding]) -> Option<Finding> {
    let same_line =
        new.iter().filter(|new| new.source == stored.source && new.site.meets(&stored.site));
    let closest = same_line
        .min_by_key(|new| (new.site.range != stored.site.range, new.title != stored.title))?;
    let is_same_fault = closest.site.range == stored.site.range || closest.title == stored.title;
    is_same_fault.then(|| Finding { id: stored.id.clone(), ..closest.clone() })
}

async fn are_files_unchanged(snapshot: &Snapshot, finding: &Finding) -> Result<bool> {
    for site in finding.sites() {
        if !is_code_unchanged(snapshot, site).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether a line is neither blank nor a whole-line comment.
pub(crate) fn is_code(line: &str) -> bool {
    let line = line.trim();
    !(line.is_empty() || line.starts_with("# ") || line.starts_with("//"))
}

/// Whether the site's file is as it was reviewed, apart from blank lines and whole-line comments.
async fn is_code_unchanged(snapshot: &Snapshot, site: &Span) -> Result<bool> {
    let is_code = |line: &&str| is_code(line);
    Ok(match snapshot.read(&site.path).await?.text() {
        Some(now) => {
            Redacted::of(now).text.lines().filter(is_code).eq(site.text.lines().filter(is_code))
        }
        None => site.text.as_str().is_empty(),
    })
}

/// A site with no text stands for a file that was deleted, and is present while the file is not.
async fn is_code_present(snapshot: &Snapshot, site: &Span) -> Result<bool> {
    let was_deleted = site.text.as_str().is_empty();
    let Some(now) = snapshot.read(&site.path).await?.text().cloned() else {
        return Ok(was_deleted);
    };
    if was_deleted {
        return Ok(now.as_str().is_empty());
    }
    // A stored site points into the redacted text, and an editor's into the real one.
    let texts = [Arc::clone(&now), Redacted::of(&now).text];
    Ok(texts.into_iter().any(|text| RangeTracker::new(text).site(site).is_some()))
}
