//! Fixes many findings: their agents work at once, and their edits are tested together.
//!
//! Each finding first gets an edit that has passed only the built-in checks. If the edits fail
//! together, they are halved until the one at fault is found, so that it costs the others nothing.

use anyhow::{Result, ensure};
use futures::{StreamExt, stream};

use super::fixer::Fixer;
use super::{EditTask, NoEdit, Problem, suggestion};
use base::finding::Finding;
use base::job::{Event, Job, StopReason};
use repo::{ChangeSet, Snapshot};
use toolchains::test_runners::Test;

const SUGGESTED: &str = "Applied the suggested fix.";

/// How the fix of one finding went: what was done, or `None` if an earlier fix replaced its code.
pub(crate) type FixOutcome = Result<Option<String>>;

/// The state of one run of [`fix_findings`].
struct Batch<'a, 'b> {
    fixer: &'a mut Fixer<'b>,
    job: &'a Job,
    /// The findings, the gravest first.
    findings: &'a [&'a Finding],
    outcomes: Vec<Option<FixOutcome>>,
    /// The fixer's edits, and on top of them all of `untested`.
    draft: Snapshot,
    untested: Vec<UntestedFix>,
    /// How many items the progress display counts.
    total: usize,
}

/// The edits for one finding, before any test.
#[derive(Clone)]
struct UntestedFix {
    /// The finding's position in the batch.
    index: usize,
    account: String,
    edits: ChangeSet,
}

/// Fixes the findings in the fixer's snapshot, and returns each one's outcome, the gravest first.
/// Only cancellation is an error. `total` is for the progress display.
pub(crate) async fn fix_findings<'a>(
    fixer: &mut Fixer<'_>,
    job: &Job,
    findings: &'a [Finding],
    total: usize,
) -> Result<Vec<(&'a Finding, FixOutcome)>> {
    let mut findings = Vec::from_iter(findings);
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let mut batch = Batch {
        draft: fixer.snapshot.fork(),
        fixer,
        job,
        findings: &findings,
        outcomes: findings.iter().map(|_| None).collect(),
        untested: Vec::new(),
        total,
    };
    Box::pin(batch.run()).await?;
    let outcomes = batch.outcomes.into_iter().map(|outcome| outcome.unwrap_or(Ok(None)));
    Ok(findings.iter().copied().zip(outcomes).collect())
}

impl Batch<'_, '_> {
    async fn run(&mut self) -> Result<()> {
        if !self.findings.is_empty() {
            self.job.emit(Event::Progress { done: 0, total: self.total, unit: "fixed" });
        }
        let mut open = Vec::new();
        // Failed tests often have one cause, so each waits for the fix of the one before.
        for (index, finding) in self.findings.iter().enumerate() {
            let is_alone = self.findings.len() == 1 && finding.fix.is_empty();
            if is_alone || Test::of_finding(finding).is_some() {
                self.fix_alone(index).await?;
            } else {
                open.push(index);
            }
        }
        self.draft = self.fixer.snapshot.fork();
        let mut at_once = self.fixer.job_config.config.settings.limits.parallel_agents.max(1);
        while !open.is_empty() {
            let (later, has_clash) = self.draft_some(open, at_once).await?;
            open = later;
            // Agents that clashed once would do so again, and each try is paid for.
            at_once = if has_clash { 1 } else { at_once };
        }
        let untested = std::mem::take(&mut self.untested);
        self.test(&untested, None).await.map(drop)
    }

    /// Makes the edits for those of the `open` findings that do not have to wait for another.
    /// Returns the rest, and whether some are there because their edits clashed.
    async fn draft_some(&mut self, open: Vec<usize>, at_once: usize) -> Result<(Vec<usize>, bool)> {
        let mut later = Vec::new();
        let mut for_agents = Vec::<(usize, Finding)>::new();
        for index in open {
            let finding = match locate(&self.draft, self.findings[index]).await {
                Ok(Some(finding)) => finding,
                other => {
                    self.finish(index, other.map(|_| None))?;
                    continue;
                }
            };
            let waits = for_agents
                .iter()
                .any(|(other, _)| overlap(self.findings[*other], self.findings[index]));
            if waits || (at_once == 1 && !for_agents.is_empty()) {
                later.push(index);
            } else if finding.fix.is_empty() {
                for_agents.push((index, finding));
            } else if let Err(error) = self.draft_suggestion(index, &finding).await {
                self.finish(index, Err(error))?;
            }
        }
        let clashed = self.draft_by_agents(for_agents, at_once).await?;
        let has_clash = !clashed.is_empty();
        later.extend(clashed);
        later.sort_unstable();
        Ok((later, has_clash))
    }

    /// A model wrote the suggestion, so it is asked about as an agent's edit would be.
    async fn draft_suggestion(&mut self, index: usize, finding: &Finding) -> Result<()> {
        suggestion::approve_suggestion(self.job, &self.fixer.job_config.workspace, finding).await?;
        let edited = self.draft.fork();
        suggestion::apply_suggestion(&edited, finding).await?;
        let edits = edited.edits_since(&self.draft);
        self.draft = edited;
        self.untested.push(UntestedFix { index, account: SUGGESTED.to_owned(), edits });
        Ok(())
    }

    /// Runs an agent for each finding, and merges their edits. Returns those that did not merge.
    async fn draft_by_agents(
        &mut self,
        findings: Vec<(usize, Finding)>,
        at_once: usize,
    ) -> Result<Vec<usize>> {
        if findings.is_empty() {
            return Ok(Vec::new());
        }
        let model = match self.fixer.require_model().await {
            Ok(model) => model,
            Err(error) => {
                for (index, _) in findings {
                    self.finish(index, Err(anyhow::anyhow!("{error:#}")))?;
                }
                return Ok(Vec::new());
            }
        };
        let start = self.draft.fork();
        let done = self.outcomes.iter().flatten().count() + self.untested.len();
        let (job, total) = (self.job, self.total);
        let fix_loop = self.fixer.fix_loop(job).await?.without_tests();
        let (fix_loop, model, start) = (&fix_loop, &model, &start);
        let agents = findings.into_iter().map(|(index, finding)| async move {
            let finding = locate(start, &finding).await.ok().flatten().unwrap_or(finding);
            let draft = start.fork();
            let task = EditTask::Fix(Problem::to_fix(&finding));
            let result = fix_loop.carry_out(model, &draft, &task).await;
            (index, result.map(|result| (result.text, draft.edits_since(start))))
        });
        let mut agents = stream::iter(agents.collect::<Vec<_>>()).buffer_unordered(at_once);
        let mut results = Vec::new();
        while let Some(result) = agents.next().await {
            results.push(result);
            job.emit(Event::Progress { done: done + results.len(), total, unit: "fixed" });
        }
        drop(agents);
        results.sort_by_key(|(index, _)| *index);

        let mut clashed = Vec::new();
        for (index, result) in results {
            match result {
                Err(error) => self.finish(index, Err(error))?,
                Ok((account, edits)) => match self.draft.with_merged(&edits).await {
                    Ok(merged) => {
                        self.draft = merged;
                        self.untested.push(UntestedFix { index, account, edits });
                    }
                    Err(error) if at_once == 1 => self.finish(index, Err(error))?,
                    Err(_) => clashed.push(index),
                },
            }
        }
        Ok(clashed)
    }

    /// Tests these fixes on top of the fixer's edits, and keeps those that pass. `known_faults` are
    /// theirs, if they are known already. Returns whether all passed as they were.
    async fn test(
        &mut self,
        fixes: &[UntestedFix],
        known_faults: Option<Vec<String>>,
    ) -> Result<bool> {
        let mut draft = Ok(self.fixer.snapshot.fork());
        for fix in fixes {
            if let Ok(earlier) = &draft {
                draft = earlier.with_merged(&fix.edits).await;
            }
        }
        let faults = match (&draft, known_faults) {
            _ if fixes.is_empty() => return Ok(true),
            (Err(_), _) => None,
            (Ok(_), Some(faults)) => Some(faults),
            (Ok(draft), None) => {
                let findings: Vec<_> = fixes.iter().map(|fix| self.findings[fix.index]).collect();
                let earlier = self.fixer.expect_fixed(findings);
                let faults = self.fixer.adopt_if_valid(self.job, draft).await?;
                if !faults.is_empty() {
                    self.fixer.expectations = earlier;
                }
                Some(faults)
            }
        };
        if faults.as_ref().is_some_and(Vec::is_empty) {
            for fix in fixes {
                self.finish(fix.index, Ok(Some(fix.account.clone())))?;
            }
            return Ok(true);
        }
        if let [fix] = fixes {
            match draft.ok().zip(faults) {
                Some((draft, faults)) => self.mend(fix, draft, &faults).await?,
                // It was made on top of a fix that has been dropped or changed.
                None => self.fix_alone(fix.index).await?,
            }
            return Ok(false);
        }
        self.job.emit(Event::Activity("finding the fix that is at fault".to_owned()));
        let (graver, milder) = fixes.split_at(fixes.len() / 2);
        let has_passed = Box::pin(self.test(graver, None)).await?;
        Box::pin(self.test(milder, faults.filter(|_| has_passed))).await?;
        Ok(false)
    }

    /// Has an agent mend a fix that failed, whose edits are in `draft`.
    async fn mend(&mut self, fix: &UntestedFix, draft: Snapshot, faults: &[String]) -> Result<()> {
        let problem = Problem::to_fix(self.findings[fix.index]).report;
        let report = format!(
            "{problem}\n\nEdits were just made to {} for this, and they did not pass:\n\n{}",
            fix.edits.names(),
            faults.join("\n\n")
        );
        let failing = || NoEdit::failing(&faults[0]).into();
        if self.fixer.model().await?.is_none() {
            return self.finish(fix.index, Err(failing()));
        }
        let task = EditTask::Fix(Problem { report, site: None });
        let earlier = self.fixer.expect_fixed([self.findings[fix.index]]);
        let mended = self.fixer.assign_in(self.job, draft, &task).await;
        let outcome = match mended.inspect_err(|_| self.fixer.expectations = earlier) {
            Ok(words) => Ok(Some(format!("The first fix did not pass, and was mended: {words}"))),
            Err(error) if matches!(error.downcast_ref(), Some(NoEdit::Declined { .. })) => {
                Err(failing())
            }
            Err(error) => Err(error),
        };
        self.finish(fix.index, outcome)
    }

    /// Fixes one finding by an agent whose every attempt is tested.
    async fn fix_alone(&mut self, index: usize) -> Result<()> {
        let outcome = match locate(&self.fixer.snapshot, self.findings[index]).await {
            Ok(Some(finding)) if self.fixer.has_passed(&finding) => {
                Ok(Some("An earlier fix made it pass.".to_owned()))
            }
            Ok(Some(finding)) => self.fixer.fix_by_agent(self.job, &finding).await.map(Some),
            other => other.map(|_| None),
        };
        self.finish(index, outcome)
    }

    fn finish(&mut self, index: usize, outcome: FixOutcome) -> Result<()> {
        match outcome {
            Err(error) if matches!(error.downcast_ref(), Some(StopReason::Cancelled)) => Err(error),
            outcome => {
                self.outcomes[index] = Some(outcome);
                Ok(())
            }
        }
    }
}

/// The finding where its code is in the snapshot. `None` if that is gone. Fails if no edit of ours
/// can fix it.
async fn locate(snapshot: &Snapshot, finding: &Finding) -> Result<Option<Finding>> {
    let path = &finding.site.path;
    ensure!(
        !checks::is_about_history(finding),
        "no edit takes a credential out of an earlier commit; rewrite that commit by hand"
    );
    ensure!(
        !snapshot.is_protected(path),
        "{path} is a protected path, so no model may see it; deal with it by hand"
    );
    suggestion::follow(snapshot, finding).await
}

/// Whether two findings share a line, so that the fix of one may well be that of the other.
fn overlap(first: &Finding, second: &Finding) -> bool {
    let (own, others) = (first.site.lines(), second.site.lines());
    first.site.path == second.site.path && own.start < others.end && others.start < own.end
}
