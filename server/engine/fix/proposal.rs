//! Edits and tool calls for an editor. Nothing is written.

use anyhow::{Result, anyhow, bail};
use futures::future::BoxFuture;
use serde_json::Value;

use super::FixReport;
use super::command::skip_note;
use super::fixer::Fixer;
use super::recheck::reason_outdated;
use crate::fix::{EditTask, NoEdit};
use crate::history::Recorder;
use crate::session::{Session, ToolSet};
use agent::dispatch::ToolDispatcher;
use base::finding::Finding;
use base::job::Job;
use base::outcome::describe;
use base::policy::AccessLevel;
use base::text::count;
use repo::{Buffers, ChangeSet, Revision};

/// What an editor wants an edit for.
pub enum ProposalTarget {
    /// A finding's own suggested fix, at once and untested unless the finding is proven or a
    /// failed test is shown.
    Suggestion(Finding),
    /// An agent's edit for a finding.
    Finding(Finding),
    /// A fix for each of these findings that still holds.
    Findings(Vec<Finding>),
    /// An agent's edit for any other task.
    Task(EditTask),
}

/// Edits for an editor to show or apply.
#[derive(Default)]
pub struct ProposedEdit {
    /// The edits. Empty if the agent or the tool only answered.
    pub changes: ChangeSet,
    /// What was done, mostly in a model's words.
    pub account: String,
    /// What was run on the edits, and what that showed.
    pub evidence: Vec<String>,
    /// The findings that the edits fix.
    pub fixed: Vec<Finding>,
    /// The editor's texts when the work began.
    pub seen: Buffers,
}

/// Makes edits on the editor's view of the code.
pub fn propose<'a>(
    session: &'a Session,
    job: &'a Job,
    target: ProposalTarget,
) -> BoxFuture<'a, Result<ProposedEdit>> {
    Box::pin(async move {
        let subject = match &target {
            ProposalTarget::Suggestion(finding) | ProposalTarget::Finding(finding) => {
                finding.title.clone()
            }
            ProposalTarget::Findings(findings) => count(findings.len(), "finding"),
            ProposalTarget::Task(_) => "a task from an editor".to_owned(),
        };
        let recorder = Recorder::start(job);
        let proposed = make(session, &recorder.job, target).await;
        let mut report = FixReport { subject, ..FixReport::default() };
        match &proposed {
            Ok(ProposedEdit { changes, account, evidence, .. }) => {
                report.changes = changes.clone();
                report.notes = [std::slice::from_ref(account), evidence].concat();
            }
            Err(error) => report.failure = Some(anyhow!(describe(error))),
        }
        if recorder.has_spent() || !report.changes.is_empty() {
            recorder.save(session, report.history_entry(false));
        }
        proposed
    })
}

fn make<'a>(
    session: &'a Session,
    job: &'a Job,
    target: ProposalTarget,
) -> BoxFuture<'a, Result<ProposedEdit>> {
    Box::pin(async move {
        let seen = session.buffers.within(session.root());
        let mut fixer = Fixer::new(session, true).await?;
        let job = &job.child(fixer.job_config.config.settings.limits.review_budget_limit());
        let failed_tests = session.editor_findings().failed_tests();
        let (account, resolved) = match target {
            ProposalTarget::Suggestion(finding) => {
                let followed = fixer.follow(&finding).await?;
                if let Some(reason) = reason_outdated(&fixer.snapshot, &followed).await? {
                    bail!("{reason}; review again");
                }
                fixer.apply_suggestion(&followed).await?;
                fixer.evidence = vec!["Nothing was run.".into()];
                if finding.is_proven() || !failed_tests.is_empty() {
                    fixer.expect_fixed([&finding]);
                    let faults = fixer.adopt_if_valid(job, &fixer.snapshot.fork()).await?;
                    faults.first().map_or(Ok(()), |fault| Err(NoEdit::failing(fault)))?;
                }
                ("Applied the suggested fix.".to_owned(), vec![finding])
            }
            ProposalTarget::Finding(finding) => {
                let followed = fixer.follow(&finding).await?;
                (fixer.fix_by_agent(job, &followed).await?, vec![finding])
            }
            ProposalTarget::Findings(mut findings) => {
                let mut report = FixReport::default();
                let mut holding = Vec::new();
                for finding in &findings {
                    match reason_outdated(&fixer.snapshot, finding).await? {
                        Some(reason) => report.notes.push(skip_note(finding, &reason)),
                        None => holding.push(finding.clone()),
                    }
                }
                report.fix_all(job, &mut fixer, &holding, holding.len()).await?;
                if let Some(failure) = report.failure.take_if(|_| report.fixed.is_empty()) {
                    return Err(failure);
                }
                findings.retain(|finding| report.fixed.contains(&finding.id));
                let failure = report.failure.as_ref().map(describe);
                (failure.into_iter().chain(report.notes).collect::<Vec<_>>().join("\n"), findings)
            }
            ProposalTarget::Task(task) => (fixer.assign(job, &task).await?, Vec::new()),
        };
        let mut fixed = resolved;
        for finding in failed_tests {
            if fixer.has_passed(&finding) && fixed.iter().all(|known| known.id != finding.id) {
                fixed.push(finding);
            }
        }
        Ok(ProposedEdit {
            changes: fixer.snapshot.pending(),
            account,
            evidence: fixer.evidence,
            fixed,
            seen,
        })
    })
}

/// Calls one tool on the editor's view of the code. What it finds is shown from now on.
pub fn use_tool<'a>(
    session: &'a Session,
    job: &'a Job,
    name: &'a str,
    arguments: Value,
) -> BoxFuture<'a, Result<ProposedEdit>> {
    Box::pin(async move {
        let job_config = session.job_config().await?;
        let snapshot = session.snapshot(&job_config.workspace, Revision::WorkingTree);
        let ToolSet { environment, registry, base_commit: old } =
            session.draft_tool_set(&job_config, true, None).await?;
        let dispatcher =
            ToolDispatcher::on_draft(&registry, &environment, &snapshot, old, AccessLevel::Full);
        let call = async { Ok(dispatcher.call_for_user(job, name, arguments).await?) };
        let output = job.supervise(environment.settings.limits.job_seconds, Box::pin(call)).await?;
        if let Some(findings) = output.findings {
            session.editor_findings().show_from_tool(name, findings);
        }
        Ok(ProposedEdit {
            changes: snapshot.pending(),
            account: output.text,
            ..ProposedEdit::default()
        })
    })
}
