//! From findings and errors to edits on the disk.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::fixer::Fixer;
use super::records::{LastFix, LastReview};
use super::{ReviewRequest, Session};
use crate::base::budget::Usage;
use crate::base::finding::Finding;
use crate::base::outcome::{Outcome, describe};
use crate::base::task::{Event, Job, Stop};
use crate::jobs::{Assignment, Problem};
use crate::services::forge::{self, Sentry};
use crate::workspace::{self, ChangeSet, Scope, Snapshot};

pub struct FixRequest {
    pub ids: Vec<String>,
    pub all: bool,
    pub error: Option<String>,
    pub issue: Option<u64>,
    pub sentry: Option<String>,
    pub dry_run: bool,
    pub has_person: bool,
}

#[derive(Default)]
pub struct FixReport {
    pub changes: ChangeSet,
    /// The ids of the findings that `changes` mends.
    pub fixed: Vec<String>,
    pub notes: Vec<String>,
    /// What was run on `changes`, and what that showed.
    pub evidence: Vec<String>,
    pub usage: Usage,
    /// The first thing that could not be fixed. The rest may have been.
    pub failure: Option<anyhow::Error>,
}

impl Session {
    /// Uses a finding's suggested fix where it has one. All edits are written together at the end.
    pub async fn fix_on_disk(&self, job: &Job, request: FixRequest) -> FixReport {
        let mut report = FixReport::default();
        if let Err(error) = self.fix_each(job, request, &mut report).await {
            report = FixReport { failure: Some(error), ..FixReport::default() };
        }
        FixReport { usage: job.budget().spent(), ..report }
    }

    pub async fn undo_on_disk(&self) -> Result<ChangeSet> {
        let last = self.last_fix()?;
        let undone = workspace::land(&self.repository, &last.changes.inverse())?;
        self.save_last_fix(None)?;
        let mut review = self.last_review();
        review.fixed.retain(|id| !last.findings.contains(id));
        self.save_last_review(&review)?;
        self.post_fix(&last.findings, &last.changes).await?;
        Ok(undone)
    }

    async fn fix_each(&self, job: &Job, request: FixRequest, report: &mut FixReport) -> Result<()> {
        let mut fixer = Fixer::new(self, request.has_person).await?;
        fixer.setup.config.warnings().into_iter().for_each(|warning| job.warn(warning));
        let job = &job.part(fixer.setup.config.settings.limits.review_allowance());
        let (mut review, findings) = self.chosen(job, &request, &fixer.snapshot).await?;
        let problem = job.cancellable(self.reported(&request, &fixer)).await?;
        let total = findings.len() + usize::from(problem.is_some());
        report.fix_all(job, &mut fixer, &findings, total).await?;
        if let Some((label, problem)) = problem {
            job.emit(Event::Progress { done: total - 1, total, unit: "fixed" });
            match fixer.assign(job, &Assignment::Fix(problem)).await {
                Ok(account) => report.notes.push(account),
                Err(failure) => report.add(label, Err(failure))?,
            }
        }

        report.evidence = fixer.conclude(job).await?;
        report.changes = fixer.snapshot.pending();
        if !request.dry_run && !report.changes.is_empty() {
            report.changes = workspace::land(&self.repository, &report.changes)?;
            review.fixed.extend(report.fixed.iter().cloned());
            let last = LastFix { changes: report.changes.clone(), findings: report.fixed.clone() };
            if let Err(error) =
                self.save_last_fix(Some(&last)).and_then(|()| self.save_last_review(&review))
            {
                job.warn(format!("this fix cannot be undone with --undo: {error:#}"));
            } else if let Err(error) = self.post_fix(&report.fixed, &report.changes).await {
                job.warn(format!("editors may still show the fixed findings: {error:#}"));
            }
        }
        Ok(())
    }

    /// What there is to fix besides findings, and what to call it.
    async fn reported(
        &self,
        request: &FixRequest,
        fixer: &Fixer<'_>,
    ) -> Result<Option<(&'static str, Problem)>> {
        let settings = &fixer.setup.config.settings;
        if let Some(number) = request.issue {
            let issue = forge::tracker(&self.repository, settings).await?.issue(number).await?;
            return Ok(Some(("The issue", Problem::of_issue(&issue))));
        }
        let error = match (&request.sentry, &request.error) {
            (Some(id), _) => Sentry::find(settings)?.issue(id).await?.text(),
            (None, Some(error)) => error.clone(),
            (None, None) => return Ok(None),
        };
        Ok(Some(("The error", Problem::of_error(&fixer.snapshot, &error).await?)))
    }

    async fn chosen(
        &self,
        job: &Job,
        request: &FixRequest,
        snapshot: &Snapshot,
    ) -> Result<(LastReview, Vec<Finding>)> {
        let review = self.last_review();
        let mut open = review.still_open(snapshot).await?;
        if request.all {
            open = self.undismissed(snapshot, open).await?;
        } else {
            let ids: Vec<_> = request.ids.iter().map(|id| id.trim().to_lowercase()).collect();
            // An editor's review is not the last review, but its ids are as good.
            let mut posted = self.posted_findings().await?;
            posted.retain(|it| {
                ids.contains(&it.id) && !review.stored.findings.iter().any(|own| own.id == it.id)
            });
            for finding in &posted {
                open.extend(
                    LastReview::of(std::slice::from_ref(finding)).still_open(snapshot).await?,
                );
            }
            for id in &ids {
                let is_among = |findings: &[Finding]| findings.iter().any(|it| it.id == *id);
                ensure!(
                    is_among(&review.stored.findings) || is_among(&posted),
                    "the last review has no finding `{id}`; run `secondlook review` for the ids"
                );
                ensure!(
                    is_among(&open),
                    "finding `{id}` is fixed, or its code has changed; run `secondlook review` again"
                );
            }
            open.retain(|finding| ids.contains(&finding.id));
        }
        if !request.all || !open.is_empty() {
            return Ok((review, open));
        }
        let request = ReviewRequest { scope: Some(Scope::Uncommitted), ..ReviewRequest::default() };
        let report = self.review(job, &request).await;
        if report.model.is_none() && report.reviewed > 0 {
            report.notes.iter().for_each(|note| job.warn(note));
        }
        report.failure.map_or(Ok((LastReview::of(&report.findings), report.findings)), Err)
    }
}

impl FixReport {
    /// `total` is for the progress display.
    pub(super) async fn fix_all(
        &mut self,
        job: &Job,
        fixer: &mut Fixer<'_>,
        findings: &[Finding],
        total: usize,
    ) -> Result<()> {
        for (done, finding) in findings.iter().enumerate() {
            job.emit(Event::Progress { done, total, unit: "fixed" });
            let result = fixer.fix_finding(job, finding).await;
            if matches!(result, Ok(Some(_))) {
                self.fixed.push(finding.id.clone());
            }
            self.add(&format!("{} ({})", finding.title, finding.site.location()), result)?;
        }
        Ok(())
    }

    /// Notes how one fix went. Only cancellation stops the others.
    fn add(&mut self, label: &str, result: Result<Option<String>>) -> Result<()> {
        match result {
            Ok(Some(account)) => self.notes.push(format!("{label}: {account}")),
            Ok(None) => self.notes.push(format!(
                "{label}: An earlier fix replaced its code; review again to see if it remains."
            )),
            Err(error) if matches!(error.downcast_ref(), Some(Stop::Cancelled)) => {
                return Err(error);
            }
            Err(error) if self.failure.is_some() => {
                self.notes.push(format!("{label} was not fixed: {}", describe(&error)));
            }
            Err(error) => self.failure = Some(error.context(format!("{label} was not fixed"))),
        }
        Ok(())
    }

    pub fn outcome(&self) -> Outcome {
        self.failure.as_ref().map_or(Outcome::Completed, Outcome::of_error)
    }

    /// `patch` is the door's rendering of `changes`.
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
