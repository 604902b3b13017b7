//! From findings and errors to edits on the disk.

use anyhow::{Result, anyhow, ensure};
use futures::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::batch::{self, FixOutcome};
use super::fixer::Fixer;
use super::proof_tests;
use super::recheck::{Rechecked, recheck_stored};
use crate::findings::{FindingState, LastReview, whole_id};
use crate::fix::{EditTask, Problem};
use crate::history::Recorder;
use crate::history::{HistoryEntry, HistoryKind};
use crate::review::{self, ReviewRequest, dismissals};
use crate::session::Session;
use crate::undo;
use base::budget::Usage;
use base::config::Limits;
use base::finding::Finding;
use base::job::{Event, Job, StopReason};
use base::outcome::{Outcome, describe};
use forge::Sentry;
use repo::history::{ChangeOrigin, UndoLabel};
use repo::{ChangeSet, Scope};

/// What the `fix` command is to fix.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of its own")]
pub struct FixRequest {
    /// The ids of findings.
    pub ids: Vec<String>,
    /// Whether to fix every open finding of the newest review. With none, a review runs first.
    pub all: bool,
    /// An error message or a stack trace.
    pub error: Option<String>,
    /// The number of an issue in the project's tracker.
    pub issue: Option<u64>,
    /// The id of a Sentry issue. It takes the place of `error`.
    pub sentry: Option<String>,
    /// Whether to add the tests that proved the fixed findings to the project.
    pub with_test: bool,
    /// Whether to report the edits and write nothing.
    pub dry_run: bool,
    /// Whether someone is there to answer the agent's questions.
    pub has_person: bool,
}

/// The result of the `fix` command.
#[derive(Default)]
pub struct FixReport {
    /// What was to be fixed or, once there are edits, what they fix.
    pub subject: String,
    /// The edits that were written, or would be.
    pub changes: ChangeSet,
    /// The ids of the findings that `changes` fixes.
    pub fixed: Vec<String>,
    /// How each fix went, in sentences for a person.
    pub notes: Vec<String>,
    /// What was run on `changes`, and what that showed.
    pub evidence: Vec<String>,
    /// What the model requests cost.
    pub usage: Usage,
    /// The first thing that could not be fixed. The rest may have been.
    pub failure: Option<anyhow::Error>,
}

/// Fixes what the request names, by a finding's suggested fix where it has one. All edits are
/// written together at the end.
pub fn run<'a>(
    session: &'a Session,
    job: &'a Job,
    request: FixRequest,
) -> LocalBoxFuture<'a, FixReport> {
    Box::pin(async move { recorded(session, &Recorder::start(job), request).await })
}

/// Does what [`run`] does, as the job of `recorder`.
pub(super) async fn recorded(
    session: &Session,
    recorder: &Recorder,
    request: FixRequest,
) -> FixReport {
    let is_written = !request.dry_run;
    let mut report = FixReport::default();
    if let Err(error) = Box::pin(fix_each(session, &recorder.job, request, &mut report)).await {
        report =
            FixReport { failure: Some(error), subject: report.subject, ..FixReport::default() };
    }
    report.usage = recorder.job.budget().spent();
    if recorder.has_spent() || !report.changes.is_empty() {
        recorder.save(session, report.history_entry(is_written));
    }
    report
}

async fn fix_each(
    session: &Session,
    job: &Job,
    request: FixRequest,
    report: &mut FixReport,
) -> Result<()> {
    let mut fixer = Fixer::new(session, request.has_person).await?;
    fixer.job_config.config.warnings().into_iter().for_each(|warning| job.warn(warning));
    let job = &job.child(fixer.job_config.config.settings.limits.review_budget_limit());
    let (new_review, findings) = chosen(session, job, &request, &fixer, report).await?;
    report.subject = request.description(findings.iter());
    let problem = job.cancellable(reported(session, &request, &fixer)).await?;
    let total = findings.len() + usize::from(problem.is_some());
    report.fix_all(job, &mut fixer, &findings, total).await?;
    if let Some((label, problem)) = problem {
        job.emit(Event::Progress { done: total - 1, total, unit: "fixed" });
        match fixer.assign(job, &EditTask::Fix(problem)).await {
            Ok(account) => report.notes.push(account),
            Err(failure) => report.add(label, Err(failure))?,
        }
    }

    let is_fixed = |finding: &&Finding| request.with_test && report.fixed.contains(&finding.id);
    for finding in findings.iter().filter(is_fixed) {
        report.notes.push(proof_tests::add(&mut fixer, finding).await?);
    }
    report.evidence = std::mem::take(&mut fixer.evidence);
    report.changes = fixer.snapshot.pending();
    if !report.changes.is_empty() {
        report.subject =
            request.description(findings.iter().filter(|it| report.fixed.contains(&it.id)));
    }
    if !request.dry_run && !report.changes.is_empty() {
        write(session, job, &fixer.job_config.config.settings.limits, new_review, report).await?;
    }
    Ok(())
}

/// Writes the report's edits, and marks its findings as fixed. `new_review` is the review that was
/// run to find them, if one was.
pub(super) async fn write(
    session: &Session,
    job: &Job,
    limits: &Limits,
    new_review: Option<LastReview>,
    report: &mut FixReport,
) -> Result<()> {
    let label = UndoLabel::new(ChangeOrigin::Fix, &report.subject);
    let label = UndoLabel { findings: report.fixed.clone(), ..label };
    report.changes = undo::write_fix(session, job, limits, &label, &report.changes).await?;
    let saved = new_review.map_or(Ok(()), |review| session.findings.save_last_review(&review));
    let marked = session.findings.mark(&report.fixed, FindingState::Fixed, &report.changes).await;
    if let Err(error) = saved.and(marked) {
        job.warn(format!("`fix` and editors may take these findings for still open: {error:#}"));
    }
    Ok(())
}

/// What there is to fix besides findings, and what to call it.
async fn reported(
    session: &Session,
    request: &FixRequest,
    fixer: &Fixer<'_>,
) -> Result<Option<(&'static str, Problem)>> {
    let settings = &fixer.job_config.config.settings;
    if let Some(number) = request.issue {
        let issue = forge::tracker(&session.repository, settings).await?.issue(number).await?;
        return Ok(Some(("The issue", Problem::of_issue(&issue))));
    }
    let error = match (&request.sentry, &request.error) {
        (Some(id), _) => Sentry::find(settings)?.issue(id).await?.text(),
        (None, Some(error)) => error.clone(),
        (None, None) => return Ok(None),
    };
    Ok(Some(("The error", Problem::of_error(&fixer.snapshot, &error).await?)))
}

/// The findings to fix, with the review that was run to find them, if one was. Those that no longer
/// hold are named in the report.
async fn chosen(
    session: &Session,
    job: &Job,
    request: &FixRequest,
    fixer: &Fixer<'_>,
    report: &mut FixReport,
) -> Result<(Option<LastReview>, Vec<Finding>)> {
    if !request.all {
        return Ok((None, named(session, job, &request.ids, fixer, report).await?));
    }
    let review = session.findings.last_review();
    let mut stored = review.findings()?;
    stored.retain(|finding| !review.marks.is_fixed(session, &finding.id));
    let stored = dismissals::undismissed(session, &fixer.snapshot, stored).await?;
    let Rechecked { holding, skipped } =
        recheck_stored(session, Some(job), &fixer.job_config, &fixer.snapshot, &review, stored)
            .await?;
    report.notes.extend(skipped.iter().map(|(finding, reason)| skip_note(finding, reason)));
    let open = dismissals::undismissed(session, &fixer.snapshot, holding).await?;
    if !open.is_empty() {
        return Ok((None, open));
    }
    let request = ReviewRequest { scope: Some(Scope::Uncommitted), ..ReviewRequest::default() };
    let report = review::run_unrecorded(session, job, &request).await;
    if report.model.is_none() && report.reviewed > 0 {
        report.notes.iter().for_each(|note| job.warn(note));
    }
    let review = LastReview::of_report(&report);
    report.failure.map_or(Ok((Some(review), report.findings)), Err)
}

/// The findings with these ids. One that no longer holds is a failure, which spares the others.
async fn named(
    session: &Session,
    job: &Job,
    ids: &[String],
    fixer: &Fixer<'_>,
    report: &mut FixReport,
) -> Result<Vec<Finding>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    // The ids of this branch's earlier reviews are as good as those of the last.
    let reviews = session.findings.reviews().await?;
    let ids: Vec<_> = ids.iter().map(|id| whole_id(&reviews, id)).collect::<Result<_>>()?;
    let Fixer { job_config, snapshot, .. } = fixer;
    let mut all = Rechecked::default();
    for review in &reviews {
        let mut stored = review.findings()?;
        stored.retain(|finding| ids.contains(&finding.id));
        for Finding { id, .. } in &stored {
            ensure!(
                !review.marks.is_fixed(session, id),
                "finding `{id}` is fixed; run `secondlook review` again"
            );
        }
        let some = recheck_stored(session, Some(job), job_config, snapshot, review, stored).await?;
        all.holding.extend(some.holding);
        all.skipped.extend(some.skipped);
    }
    if !all.skipped.is_empty() {
        let notes = all.skipped.iter().map(|(finding, reason)| skip_note(finding, reason));
        let notes = notes.collect::<Vec<_>>().join(" ");
        report.failure = Some(anyhow!("{notes} Run `secondlook review` again."));
    }
    Ok(all.holding)
}

impl FixRequest {
    /// What the histories call the fix of these findings, and of what else is asked for.
    fn description<'a>(&self, findings: impl Iterator<Item = &'a Finding>) -> String {
        let subjects = (findings.map(|finding| finding.title.clone()))
            .chain(self.issue.map(|number| format!("issue {number}")))
            .chain(self.sentry.iter().chain(&self.error).cloned());
        subjects.collect::<Vec<_>>().join("; ")
    }
}

/// The sentence that names a finding that was not fixed because it no longer holds.
pub(crate) fn skip_note(finding: &Finding, reason: &str) -> String {
    format!("Skipped `{}`, {} ({}): {reason}.", finding.id, finding.title, finding.site.location())
}

impl FixReport {
    /// Fixes the findings, and notes how each went. `total` is for the progress display.
    pub(crate) async fn fix_all(
        &mut self,
        job: &Job,
        fixer: &mut Fixer<'_>,
        findings: &[Finding],
        total: usize,
    ) -> Result<()> {
        for (finding, outcome) in batch::fix_findings(fixer, job, findings, total).await? {
            if matches!(outcome, Ok(Some(_))) {
                self.fixed.push(finding.id.clone());
            }
            self.add(&format!("{} ({})", finding.title, finding.site.location()), outcome)?;
        }
        Ok(())
    }

    /// Notes how one fix went. Only cancellation stops the others.
    fn add(&mut self, label: &str, result: FixOutcome) -> Result<()> {
        match result {
            Ok(Some(account)) => self.notes.push(format!("{label}: {account}")),
            Ok(None) => self.notes.push(format!(
                "{label}: An earlier fix replaced its code; review again to see if it remains."
            )),
            Err(error) if matches!(error.downcast_ref(), Some(StopReason::Cancelled)) => {
                return Err(error);
            }
            Err(error) if self.failure.is_some() => {
                self.notes.push(format!("{label} was not fixed: {}", describe(&error)));
            }
            Err(error) => self.failure = Some(error.context(format!("{label} was not fixed"))),
        }
        Ok(())
    }

    /// The fix as the history keeps it.
    pub(super) fn history_entry(&self, is_written: bool) -> HistoryEntry {
        let result = match self.changes.names() {
            names if names.is_empty() => "Nothing was changed.".to_owned(),
            names if is_written => format!("Changed {names}."),
            names => format!("Proposed a change to {names}."),
        };
        HistoryEntry {
            notes: [&self.notes[..], &self.evidence].concat(),
            ..HistoryEntry::new(HistoryKind::Fix, &self.subject, &result, self.failure.as_ref())
        }
    }

    /// The outcome of the command.
    pub fn outcome(&self) -> Outcome {
        self.failure.as_ref().map_or(Outcome::Completed, Outcome::of_error)
    }

    /// The command's JSON output. `patch` is the front end's rendering of `changes`.
    pub fn to_json(&self, patch: &str) -> Value {
        let (added, removed) = self.changes.line_counts();
        let own = json!({
            "fixed": self.fixed,
            "files_changed": self.changes.files().keys().collect::<Vec<_>>(),
            "diff_stat": format!("+{added} -{removed}"),
            "patch": patch,
            "verification": self.evidence,
        });
        self.outcome().document(self.failure.as_ref(), &self.notes.join("\n"), self.usage, own)
    }
}
