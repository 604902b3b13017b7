//! Turns a problem into edits. They stay pending in the snapshot; a door decides where they land.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::agent::Agent;
use crate::base::finding::{Finding, Site};
use crate::base::policy::{Access, Decision, Profile};
use crate::base::secrets::redact;
use crate::base::task::{Job, Stop};
use crate::base::text::clip;
use crate::gate::{Gate, ToolContext};
use crate::services::model::Model;
use crate::tools;
use crate::workspace::tracking::Tracker;
use crate::workspace::{Content, Snapshot, Workspace, listing};

const SYSTEM: &str = include_str!("fixer.md");
const LINES_AROUND: usize = 40;
const LINE_CHARACTERS: usize = 500;
const REPORT_CHARACTERS: usize = 20_000;

/// A finding, another tool's diagnostic, or an error message.
pub struct Problem {
    pub report: String,
    pub site: Option<Site>,
}

impl Problem {
    pub fn of_finding(finding: &Finding) -> Self {
        let mut report = format!("{}\n{}", finding.title, finding.message);
        for related in &finding.related {
            report += &format!("\nSee {}: {}", related.site.location(), related.message);
        }
        Self { report, site: Some(finding.site.clone()) }
    }

    fn task(&self, model: &Model) -> String {
        let report = redact(&self.report);
        let mut task = format!(
            "Fix this problem.\n\n<report>\n{}\n</report>\n",
            clip(&report, REPORT_CHARACTERS)
        );
        if let Some(site) = self.site.as_ref().map(Site::redacted) {
            task += &format!("\nIt was reported at {}", site.location());
            if !site.is_whole_file() {
                task += &format!(", on this code:\n\n{}", clip(site.code(), LINE_CHARACTERS));
            }
            let lines = site.text.lines_of(&site.range);
            let around = if model.input_tokens_limit() < 8_000 { 5 } else { LINES_AROUND };
            let shown =
                lines.start.saturating_sub(around)..lines.end.min(lines.start + around) + around;
            let rows = listing::numbered(&site.text, shown);
            let rows: Vec<_> =
                rows.map(|row| clip(row.trim_end(), LINE_CHARACTERS).into_owned()).collect();
            let total = site.text.line_count();
            task += &format!("\n\nFrom that file's {total} lines:\n\n{}\n", rows.join("\n"));
        }
        task
    }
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
    snapshot.protect_renamed_since(old).await?;
    if let Some(Site { path, .. }) = &problem.site {
        ensure!(
            !matches!(snapshot.read(path).await?, Content::Protected),
            "{path} is a protected path, so no model may see it; mend it by hand"
        );
    }
    let earlier = snapshot.pending();
    let context = ToolContext { snapshot: snapshot.clone(), old: old.to_owned() };
    let gate = Gate::new(&tools::registry(), context, Profile::Editing);
    let agent = Agent { model, gate: &gate, limits: &workspace.limits, system: SYSTEM };
    let account =
        job.supervise(workspace.limits.job_seconds, agent.work(job, &problem.task(model))).await?;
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
    bail!(
        "{} made no edit; mend it by hand or try again. It said: {}",
        model.name(),
        clip(&account, 600)
    )
}

fn unapproved() -> anyhow::Error {
    let advice = "the fix needs an edit that nobody approved; approve it when asked, or run \
                  `secondlook fix --yes`";
    Stop::InteractionDenied(advice.to_owned()).into()
}
