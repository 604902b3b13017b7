//! Applies the edits that a finding itself suggests. They stay pending in the snapshot.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use base::finding::{Finding, Span};
use base::job::{Job, StopReason};
use base::policy::{Access, Decision};
use repo::tracking::RangeTracker;
use repo::{Snapshot, Workspace};

/// The finding as it stands in the snapshot, unless its code is gone.
pub async fn follow(snapshot: &Snapshot, finding: &Finding) -> Result<Option<Finding>> {
    let text = snapshot.read(&finding.site.path).await?.text().cloned();
    Ok(match text {
        Some(text) => RangeTracker::new(text).finding(finding),
        None => finding.site.is_whole_file().then(|| finding.clone()),
    })
}

/// Asks about each file of the finding's own edits that needs a person's approval.
pub async fn approve_suggestion(job: &Job, workspace: &Workspace, finding: &Finding) -> Result<()> {
    let timeout = Duration::from_secs(workspace.limits.approval_seconds);
    for edits in finding.fix.chunk_by(|a, b| a.site.path == b.site.path) {
        let access = Access::Write(edits[0].site.path.clone());
        if let Decision::Ask(question) = workspace.policy.decide(&access)
            && !job.confirm(&question, timeout).await
        {
            return Err(unapproved());
        }
    }
    Ok(())
}

/// Makes the finding's own edits, with no model.
pub async fn apply_suggestion(snapshot: &Snapshot, finding: &Finding) -> Result<()> {
    ensure!(!finding.fix.is_empty(), "its suggested fix no longer fits the code; use \"Fix this\"");
    for edits in finding.fix.chunk_by(|a, b| a.site.path == b.site.path) {
        let Span { path, text, .. } = &edits[0].site;
        if let Decision::Deny(reason) =
            snapshot.workspace().policy.decide(&Access::Write(path.clone()))
        {
            bail!(reason);
        }
        let now = snapshot.read(path).await?.into_text(path)?;
        let now = now
            .filter(|now| now.as_str() == text.as_str())
            .with_context(|| format!("{path} has changed"))?;
        let edited = now
            .edited(edits.iter().map(|edit| (edit.site.range.clone(), edit.replacement.as_str())));
        snapshot.edit(path, Arc::new(edited)).await?;
    }
    Ok(())
}

/// The error for a fix that needs an edit which nobody approved.
pub(crate) fn unapproved() -> anyhow::Error {
    let advice = "the fix needs an edit that nobody approved; approve it when asked, or run \
                  `secondlook fix --yes`";
    StopReason::InteractionDenied(advice.to_owned()).into()
}
