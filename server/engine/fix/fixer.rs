//! Edits that build on each other in one snapshot, each tested before it counts.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::fix::{EditResult, EditTask, FixLoop, NoEdit, Problem, TestExpectations, suggestion};
use crate::session::{JobConfig, MODEL_SET_UP, Session, ToolSet};
use base::finding::Finding;
use base::job::Job;
use llm::Model;
use repo::{Revision, Snapshot};
use toolchains::test_runners::Test;

/// Collects fixes as pending edits of one snapshot. It connects to the model and builds the tools
/// only when they are needed.
pub(crate) struct Fixer<'a> {
    session: &'a Session,
    /// The settings of the job.
    pub job_config: JobConfig,
    /// The working tree, with the edits so far.
    pub snapshot: Snapshot,
    /// Where the change under discussion starts, if not where the branch seems to.
    pub old: Option<String>,
    has_person: bool,
    model: Option<Arc<Model>>,
    tool_set: Option<ToolSet>,
    expectations: TestExpectations,
    /// What validation showed of the snapshot's edits, unless they have changed since.
    evidence: Option<Vec<String>>,
    /// The tests that passed in the last validation.
    passed: Vec<Test>,
}

impl<'a> Fixer<'a> {
    /// A fixer with no edits yet, under the working tree's settings.
    pub async fn new(session: &'a Session, has_person: bool) -> Result<Self> {
        Ok(Self::with(session, session.job_config().await?, has_person))
    }

    /// A fixer with no edits yet, under these settings.
    pub fn with(session: &'a Session, job_config: JobConfig, has_person: bool) -> Self {
        let snapshot = session.snapshot(&job_config.workspace, Revision::WorkingTree);
        Self {
            session,
            job_config,
            snapshot,
            old: None,
            has_person,
            model: None,
            tool_set: None,
            expectations: TestExpectations::default(),
            evidence: None,
            passed: Vec::new(),
        }
    }

    /// Fixes a finding, by its suggested fix while that fits, and returns what was done. A model
    /// wrote the suggestion, so it is asked about as an agent's edit would be. `None` if the
    /// finding's code is gone.
    pub async fn fix_finding(&mut self, job: &Job, finding: &Finding) -> Result<Option<String>> {
        let path = &finding.site.path;
        ensure!(
            !checks::is_about_history(finding),
            "no edit takes a credential out of an earlier commit; rewrite that commit by hand"
        );
        ensure!(
            !self.snapshot.is_protected(path),
            "{path} is a protected path, so no model may see it; deal with it by hand"
        );
        let Some(finding) = suggestion::follow(&self.snapshot, finding).await? else {
            return Ok(None);
        };
        if Test::of_finding(&finding)
            .is_some_and(|test| self.passed.iter().any(|passed| passed.is(&test)))
        {
            return Ok(Some("An earlier fix made it pass.".to_owned()));
        } else if finding.fix.is_empty() {
            return self.fix_by_agent(job, &finding).await.map(Some);
        }
        suggestion::approve_suggestion(job, &self.job_config.workspace, &finding).await?;
        self.apply_suggestion(&finding).await?;
        Ok(Some("Applied the suggested fix.".to_owned()))
    }

    /// The finding where its code is after the edits so far. Fails if that is gone.
    pub async fn follow(&self, finding: &Finding) -> Result<Finding> {
        suggestion::follow(&self.snapshot, finding).await?.context("the flagged code is gone")
    }

    /// Adds a finding's suggested fix to the edits, not yet validated.
    pub async fn apply_suggestion(&mut self, finding: &Finding) -> Result<()> {
        let draft = self.snapshot.fork();
        suggestion::apply_suggestion(&draft, finding).await?;
        self.snapshot = draft;
        self.evidence = None;
        Ok(())
    }

    /// Has an agent fix a finding, and returns its words. A finding of a failed test is fixed only
    /// once that test passes.
    pub async fn fix_by_agent(&mut self, job: &Job, finding: &Finding) -> Result<String> {
        let known = self.expectations.must_pass.len();
        self.expectations.must_pass.extend(Test::of_finding(finding));
        let result = self.assign(job, &EditTask::Fix(Problem::of_finding(finding))).await;
        result.inspect_err(|_| self.expectations.must_pass.truncate(known))
    }

    /// Has an agent do a task, and returns its words. Work that fails leaves none of its edits
    /// behind.
    pub async fn assign(&mut self, job: &Job, task: &EditTask) -> Result<String> {
        let model =
            self.model().await?.with_context(|| format!("this needs a model; {MODEL_SET_UP}"))?;
        self.expectations.adds_tests = matches!(task, EditTask::Test(_));
        let draft = self.snapshot.fork();
        let EditResult { text, evidence, passed } =
            self.fix_loop(job).await?.carry_out(&model, &draft, task).await?;
        self.snapshot = draft;
        self.evidence = Some(evidence);
        self.passed = passed;
        Ok(text)
    }

    /// Returns what is known of all the edits. Suggested fixes are validated here, and get an
    /// agent's help if they fail.
    pub async fn conclude(&mut self, job: &Job) -> Result<Vec<String>> {
        if self.evidence.is_none() && !self.snapshot.pending().is_empty() {
            let draft = self.snapshot.clone();
            let outcome = self.fix_loop(job).await?.validate_only(&draft).await?;
            let Some(first) = outcome.faults.first() else { return Ok(outcome.evidence) };
            let has_model = self.model().await?.is_some();
            if !has_model {
                bail!(NoEdit::failing(first));
            }
            let report = format!(
                "Edits were just made to {}, and they did not pass:\n\n{}",
                draft.pending().names(),
                outcome.faults.join("\n\n")
            );
            let repaired = self.assign(job, &EditTask::Fix(Problem { report, site: None })).await;
            let words = repaired.map_err(|error| match error.downcast_ref() {
                Some(NoEdit::Declined { .. }) => NoEdit::failing(first).into(),
                _ => error,
            })?;
            let evidence = self.evidence.get_or_insert_default();
            evidence.push(format!("A suggested fix did not pass, and was mended: {words}"));
        }
        Ok(self.evidence.clone().unwrap_or_default())
    }

    async fn model(&mut self) -> Result<Option<Arc<Model>>> {
        if self.model.is_none() {
            self.model = self.job_config.model().await?.map(Arc::new);
        }
        Ok(self.model.clone())
    }

    async fn fix_loop<'b>(&'b mut self, job: &'b Job) -> Result<FixLoop<'b>> {
        let tool_set = match self.tool_set.take() {
            Some(tool_set) => tool_set,
            None => {
                self.session
                    .draft_tool_set(&self.job_config, self.has_person, self.model.clone())
                    .await?
            }
        };
        let ToolSet { environment, registry, base_commit: old } = self.tool_set.insert(tool_set);
        let old = self.old.as_ref().unwrap_or(old);
        Ok(FixLoop { job, environment, registry, old, expectations: &self.expectations })
    }
}
