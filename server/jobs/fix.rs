//! Turns a problem into edits. They stay pending in the snapshot; a door decides where they land.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::Problem;
use crate::agent::Agent;
use crate::base::finding::{Finding, Site};
use crate::base::policy::{Access, Decision, Profile};
use crate::base::secrets::redact;
use crate::base::task::{Job, Stop};
use crate::base::text::clip;
use crate::gate::Gate;
use crate::services::model::Model;
use crate::tools;
use crate::workspace::tracking::Tracker;
use crate::workspace::{Snapshot, Workspace};

const SYSTEM: &str = include_str!("fixer.md");

#[derive(Debug, thiserror::Error)]
#[error("{model} made no edit; mend it by hand or try again. It said: {account}")]
pub struct NoEdit {
    model: String,
    account: String,
}

/// The finding as it stands in the snapshot, unless its code is gone.
pub async fn follow(snapshot: &Snapshot, finding: &Finding) -> Result<Option<Finding>> {
    let text = snapshot.read(&finding.site.path).await?.text().cloned();
    Ok(match text {
        Some(text) => Tracker::new(text).finding(finding),
        None => finding.site.is_whole_file().then(|| finding.clone()),
    })
}

/// Asks about each file of the finding's own edits that needs a person's approval.
pub async fn approve_suggestion(job: &Job, workspace: &Workspace, finding: &Finding) -> Result<()> {
    let patience = Duration::from_secs(workspace.limits.approval_seconds);
    for edits in finding.fix.chunk_by(|a, b| a.site.path == b.site.path) {
        let access = Access::Write(edits[0].site.path.clone());
        if let Decision::Ask(question) = workspace.policy.decide(&access)
            && !job.confirm(&question, patience).await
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
        let Site { path, text, .. } = &edits[0].site;
        if let Decision::Deny(reason) =
            snapshot.workspace().policy.decide(&Access::Write(path.clone()))
        {
            bail!(reason);
        }
        let now = snapshot.read(path).await?.into_text(path)?;
        let now = now.filter(|now| now == text).with_context(|| format!("{path} has changed"))?;
        let edited =
            now.edited(edits.iter().map(|it| (it.site.range.clone(), it.replacement.as_str())));
        snapshot.edit(path, Arc::new(edited)).await?;
    }
    Ok(())
}

/// Lets an agent edit the snapshot, and returns its account. `old` is where the change starts.
pub async fn with_agent(
    job: &Job,
    model: &Model,
    snapshot: &Snapshot,
    old: &str,
    problem: &Problem,
) -> Result<String> {
    let workspace = snapshot.workspace();
    let task = format!("Fix this problem.\n{}", problem.describe(model, snapshot, old).await?);
    let earlier = snapshot.pending();
    let gate = Gate::new(&tools::registry(), snapshot.clone(), old.to_owned(), Profile::Editing);
    let agent = Agent { model, gate: &gate, limits: &workspace.limits, system: SYSTEM };
    let account = job.supervise(workspace.limits.job_seconds, agent.work(job, &task)).await?;
    let account = redact(account.trim());
    if snapshot.pending() != earlier {
        if gate.denials() > 0 {
            job.warn("an edit was not approved, so the fix may be incomplete");
        }
        return Ok(account);
    }
    if gate.denials() > 0 {
        return Err(unapproved());
    }
    bail!(NoEdit { model: model.name().to_owned(), account: clip(&account, 600).into_owned() })
}

fn unapproved() -> anyhow::Error {
    let advice = "the fix needs an edit that nobody approved; approve it when asked, or run \
                  `secondlook fix --yes`";
    Stop::InteractionDenied(advice.to_owned()).into()
}
