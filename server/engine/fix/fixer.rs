//! Edits that build on each other in one snapshot, each tested before it counts.

use std::sync::Arc;

use anyhow::{Context, Result};

use crate::fix::{
    AttemptCheck, EditResult, EditTask, FixLoop, Problem, TestExpectations, suggestion,
};
use crate::session::{JobConfig, MODEL_SET_UP, Session, ToolSet};
use agent::dispatch::ToolEnvironment;
use base::finding::{Finding, Proof};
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
    /// What the tests have to show.
    pub expectations: TestExpectations,
    /// What an agent's attempt has to pass before it is tested.
    pub further_check: Option<Arc<dyn AttemptCheck>>,
    /// Whether every suite ran to its end on the last agent's edits.
    pub is_fully_tested: bool,
    /// What validation showed of the snapshot's edits.
    pub evidence: Vec<String>,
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
            further_check: None,
            is_fully_tested: false,
            evidence: Vec::new(),
            passed: Vec::new(),
        }
    }

    /// Whether the finding is of a failed test that the edits so far have made pass.
    pub fn has_passed(&self, finding: &Finding) -> bool {
        Test::of_finding(finding).is_some_and(|test| self.passed.iter().any(|it| it.is(&test)))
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
        Ok(())
    }

    /// Has an agent fix a finding, and returns its words.
    pub async fn fix_by_agent(&mut self, job: &Job, finding: &Finding) -> Result<String> {
        let earlier = self.expect_fixed([finding]);
        let result = self.assign(job, &EditTask::Fix(Problem::to_fix(finding))).await;
        result.inspect_err(|_| self.expectations = earlier)
    }

    /// Has validation require from now on that the tests behind these findings pass: one whose failure
    /// is the finding, or one that proved it. Returns the expectations to go back to if the fix fails.
    pub fn expect_fixed<'b>(
        &mut self,
        findings: impl IntoIterator<Item = &'b Finding>,
    ) -> TestExpectations {
        let earlier = self.expectations.clone();
        for finding in findings {
            self.expectations.must_pass.extend(Test::of_finding(finding));
            self.expectations.proofs.extend(finding.proof().and_then(Proof::failing_test).cloned());
        }
        earlier
    }

    /// Has an agent do a task, and returns its words. Work that fails leaves none of its edits
    /// behind.
    pub async fn assign(&mut self, job: &Job, task: &EditTask) -> Result<String> {
        self.assign_in(job, self.snapshot.fork(), task).await
    }

    /// The same, starting from `draft`, which has further edits that are not yet valid.
    pub async fn assign_in(
        &mut self,
        job: &Job,
        draft: Snapshot,
        task: &EditTask,
    ) -> Result<String> {
        let model = self.require_model().await?;
        self.expectations.adds_tests = matches!(task, EditTask::Test(_));
        let EditResult { text, evidence, passed, is_fully_tested } =
            self.fix_loop(job).await?.carry_out(&model, &draft, task).await?;
        self.snapshot = draft;
        self.evidence = evidence;
        self.passed = passed;
        self.is_fully_tested = is_fully_tested;
        Ok(text)
    }

    /// Validates a fork of the snapshot, and takes over its edits unless it has faults, which are
    /// returned.
    pub async fn adopt_if_valid(&mut self, job: &Job, draft: &Snapshot) -> Result<Vec<String>> {
        let validation = self.fix_loop(job).await?.validate_only(draft).await?;
        if validation.faults.is_empty() {
            self.snapshot = draft.clone();
            self.evidence = validation.evidence.lines();
            self.passed = validation.passed;
        }
        Ok(validation.faults)
    }

    /// The model, or an error that says how to set one up.
    pub async fn require_model(&mut self) -> Result<Arc<Model>> {
        self.model().await?.with_context(|| format!("this needs a model; {MODEL_SET_UP}"))
    }

    /// The model, if one is set up.
    pub async fn model(&mut self) -> Result<Option<Arc<Model>>> {
        if self.model.is_none() {
            self.model = self.job_config.model().await?.map(Arc::new);
        }
        Ok(self.model.clone())
    }

    /// The state that the fixer's tools share, which runs commands on a draft.
    pub async fn environment(&mut self) -> Result<Arc<ToolEnvironment>> {
        let tool_set = self.take_tool_set().await?;
        Ok(Arc::clone(&self.tool_set.insert(tool_set).environment))
    }

    async fn take_tool_set(&mut self) -> Result<ToolSet> {
        match self.tool_set.take() {
            Some(tool_set) => Ok(tool_set),
            None => {
                self.session
                    .draft_tool_set(&self.job_config, self.has_person, self.model.clone())
                    .await
            }
        }
    }

    /// The loop that runs agents and validation under the fixer's settings.
    pub async fn fix_loop<'b>(&'b mut self, job: &'b Job) -> Result<FixLoop<'b>> {
        let tool_set = self.take_tool_set().await?;
        let ToolSet { environment, registry, base_commit: old } = self.tool_set.insert(tool_set);
        let old = self.old.as_ref().unwrap_or(old);
        Ok(FixLoop {
            job,
            environment,
            registry,
            old,
            expectations: &self.expectations,
            runs_tests: true,
            further_check: self.further_check.as_deref(),
        })
    }
}
