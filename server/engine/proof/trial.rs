//! Decides what a test shows, by running it. No model has a say here.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::missing::{self, ChangedWords};
use super::outcome::{Failure, TestOutcome};
use super::sides::{Replacements, Side, Sides, fits_at_its_path, with_test};
use super::{controls, inspection};
use base::finding::{Finding, Proof, ProofStatus, ProofTest};
use base::job::{Event, Job};
use base::policy::{Access, Decision};
use base::secrets::redact;
use base::text::clip;
use base::tool_error::{ErrorCode, ToolError};
use toolchains::test_runners::{TestPlan, appended_module, plan_alone, test_file_text};

/// A test is shown whole wherever its finding is.
const TEST_BYTES: usize = 12_000;
const DETAIL_CHARACTERS: usize = 4_000;
const READS_SOURCE: &str = "the test reads the source as text";
const FLAKY: &str = "the test is flaky: two runs on the same code ended differently";

/// One test for one finding, ready to be run.
pub struct Trial<'a> {
    sides: &'a Sides,
    finding: &'a Finding,
    test: &'a ProofTest,
    /// The run of the test alone, which must be permitted first.
    pub plan: TestPlan,
    time_left: Duration,
}

/// What a [`Trial`] showed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TrialResult {
    /// The proof, as it is reported.
    pub proof: Proof,
    /// A few lines on how the test ended on the base, if it ran there.
    pub base_output: String,
    /// More of its failure on the change, for the agent that wrote it.
    pub details: String,
    /// Whether it is inconclusive through no fault of the test, so that a gate must not pass it.
    pub could_not_run: bool,
}

/// Why a trial ended with no status.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Inconclusive(String);

impl<'a> Trial<'a> {
    /// Plans the test's run. Fails if it may not be written at its path, or nothing can run it.
    pub async fn new(sides: &'a Sides, finding: &'a Finding, test: &'a ProofTest) -> Result<Self> {
        let code = sides.code(Side::Change);
        let ProofTest { path, content } = test;
        let invalid = |message: String| ToolError::new(ErrorCode::InvalidArgument, message);
        ensure!(
            (1..=TEST_BYTES).contains(&content.trim().len()),
            invalid(format!("the test is empty, or has over {TEST_BYTES} bytes"))
        );
        // It would be redacted, and so what people saw would not be what ran.
        ensure!(
            redact(content) == *content,
            invalid("the test holds what looks like a credential".to_owned())
        );
        let workspace = code.workspace();
        ensure!(
            workspace.policy.decide(&Access::Write(path.clone())) == Decision::Allow
                && code.resolve(path).as_ref() == Some(path),
            invalid(format!("{path} is no place for a test"))
        );
        // It is not the test's fault, since a change could ignore every test to pass its gate.
        ensure!(!workspace.repository.is_ignored(path).await?, "git ignores {path}");
        ensure!(
            fits_at_its_path(code, test).await?,
            invalid(format!("{path} exists, and a test may only add to a file of tests"))
        );
        let configured = &sides.environment.settings.tests.command;
        let plan = plan_alone(&with_test(code, test).await?, configured, test).await?;
        Ok(Self { sides, finding, test, plan, time_left: sides.time_limit() })
    }

    /// Runs the test twice on each side, and then on altered code, for as long as it may yet prove
    /// something.
    pub async fn run(mut self, job: &Job) -> Result<TrialResult> {
        job.emit(Event::Activity(format!("running {} on both sides", self.test.path)));
        self.plan = self.plan.exiting_at_end();
        let mut result = TrialResult::default();
        result.proof.test = Some(self.test.clone());
        match self.decide(&mut result).await.map_err(anyhow::Error::downcast) {
            Ok(status) => result.proof.status = status,
            Err(Ok(Inconclusive(reason))) => result.proof.reason = Some(reason),
            Err(Err(error)) => return Err(error),
        }
        let root = &self.sides.code(Side::Change).workspace().repository.root;
        result.proof.command = Some(self.plan.line_for_person(root));
        Ok(result)
    }

    async fn decide(&mut self, result: &mut TrialResult) -> Result<ProofStatus> {
        let changed = self.sides.files.iter().map(|file| &file.path);
        let sources =
            changed.filter(|path| repo::is_program(path)).chain([&self.finding.site.path]);
        let sources = sources.filter(|path| !checks::is_test(path));
        if inspection::reads_source(&self.test.content, sources) {
            bail!(Inconclusive(READS_SOURCE.to_owned()));
        }
        let on_change = self.run_twice(Side::Change).await?;
        result.proof.output = on_change.brief();
        let (TestOutcome::Failed(failure) | TestOutcome::NotLoaded(failure)) = &on_change else {
            return Ok(ProofStatus::NotReproduced);
        };
        result.details = clip(&failure.text, DETAIL_CHARACTERS).into_owned();
        let on_base = self.run_twice(Side::Base).await?;
        result.base_output = on_base.brief();
        let status = self.compare(&on_base, &on_change, failure).map_err(|reason| {
            // If the test works on the base, it is the change that keeps it from loading.
            result.could_not_run =
                matches!(on_base, TestOutcome::Passed) || self.is_fault_of_surroundings(failure);
            let cause = failure.blocked_by.clone().unwrap_or_else(|| failure.cause());
            Inconclusive(format!("{reason} ({})", cause.trim_end_matches('.')))
        })?;
        if status == ProofStatus::Reproduced && inspection::fails_regardless(&self.test.content) {
            bail!(Inconclusive("the test fails whatever the code does".to_owned()));
        }
        self.require_indifference_to_comments(Side::Change, &on_change).await?;
        if status == ProofStatus::Proven {
            self.require_indifference_to_comments(Side::Base, &on_base).await?;
        }
        self.require_call(status, failure).await?;
        Ok(status)
    }

    /// The status for a test that did not pass on the change, or why it has none.
    fn compare(
        &self,
        on_base: &TestOutcome,
        on_change: &TestOutcome,
        failure: &Failure,
    ) -> Result<ProofStatus, &'static str> {
        let has_loaded = matches!(on_change, TestOutcome::Failed(_));
        let (TestOutcome::Failed(earlier) | TestOutcome::NotLoaded(earlier)) = on_base else {
            let unloaded = "the test cannot load after the change, although it passes before";
            return if has_loaded { Ok(ProofStatus::Proven) } else { Err(unloaded) };
        };
        let words = ChangedWords::of(&self.sides.files);
        let is_in_new_file = self.sides.files.iter().any(|file| {
            file.path == self.test.path
                && file.old.is_none()
                && appended_module(self.test).is_some()
        });
        if !has_loaded || missing::missing_module(failure).is_some() {
            Err("the test cannot load")
        } else if !is_in_new_file && !words.supply(earlier, failure) {
            Err("the test fails on both sides")
        } else if words.mistake_of_test(failure, &self.test.content).is_some() {
            Err("the test fails by a mistake of its own")
        } else {
            Ok(ProofStatus::Reproduced)
        }
    }

    /// Whether no test could have done better: the sandbox was in the way, the runner did not start,
    /// or a program or a module that the test does not itself ask for is not installed.
    fn is_fault_of_surroundings(&self, failure: &Failure) -> bool {
        const NO_PROGRAM: [Option<i32>; 2] = [Some(126), Some(127)];
        let ProofTest { path, content } = self.test;
        let command = self.plan.shown().words;
        let is_needed_by_others = |module: &str| {
            command.iter().any(|word| word == module) || !missing::has_words(content, module)
        };
        let stem = path.file_name().split('.').next().unwrap_or_default();
        failure.blocked_by.is_some()
            || NO_PROGRAM.contains(&failure.exit_code)
            || missing::missing_module(failure).is_some_and(is_needed_by_others)
            || (failure.lacks_report && !failure.text.contains(stem))
    }

    /// A side's two runs are next to each other, so that a test which fails every other time is not
    /// taken for one that tells the sides apart.
    async fn run_twice(&mut self, side: Side) -> Result<TestOutcome> {
        let first = self.run_once(side, Replacements::new()).await?;
        let second = self.run_once(side, Replacements::new()).await?;
        ensure!(first.is_like(&second), Inconclusive(FLAKY.to_owned()));
        Ok(second)
    }

    /// Comments change no behaviour, so a test that they sway goes by the text.
    async fn require_indifference_to_comments(
        &mut self,
        side: Side,
        expected: &TestOutcome,
    ) -> Result<()> {
        let altered = controls::with_both_texts(&self.sides.files, side);
        if !altered.is_empty() && !self.run_once(side, altered).await?.is_like(expected) {
            let reason =
                "the test reads the source as text, or is flaky: comments changed its result";
            bail!(Inconclusive(reason.to_owned()));
        }
        Ok(())
    }

    /// Runs the test on code in which the finding's functions leave a mark and end the process. With
    /// no mark and no other ending, it never calls them.
    async fn require_call(&mut self, status: ProofStatus, failure: &Failure) -> Result<()> {
        let Self { sides, finding, .. } = *self;
        let folder = tempfile::tempdir_in(sides.environment.runner.temp_folder())?;
        let mark = folder.path().join("called");
        let altered = |side| controls::with_exits(&sides.files, finding, side, &mark);
        let new = altered(Side::Change);
        // A call that does not fit fails before the function's first line.
        if new.is_empty() || missing::is_misfit_in(failure, finding.site.code()) {
            return Ok(());
        }
        let mut is_called = !self.run_once(Side::Change, new).await?.repeats(failure);
        // The fault may be that the code is no longer called.
        if !is_called && !mark.exists() && status == ProofStatus::Proven {
            let on_base = self.run_once(Side::Base, altered(Side::Base)).await?;
            is_called = !on_base.is_like(&TestOutcome::Passed);
        }
        let reason = "the test fails without running the flagged code";
        ensure!(is_called || mark.exists(), Inconclusive(reason.to_owned()));
        Ok(())
    }

    async fn run_once(&mut self, side: Side, mut files: Replacements) -> Result<TestOutcome> {
        let path = &self.test.path;
        let existing = self.sides.code(side).read(path).await?;
        files.insert(path.clone(), test_file_text(self.test, files.get(path).or(existing.text())));
        let mut outcome =
            self.sides.run(side, &files, &self.plan, path, &mut self.time_left).await?;
        if let TestOutcome::NotLoaded(failure) = &outcome
            && let Some(plan) = self.plan.without_unknown_option(&failure.text)
        {
            self.plan = plan;
            outcome = self.sides.run(side, &files, &self.plan, path, &mut self.time_left).await?;
        }
        if matches!(outcome, TestOutcome::TimedOut) {
            let seconds = self.sides.time_limit().as_secs();
            bail!(Inconclusive(format!(
                "the test ran out of time; `fix.verify_seconds` gives all its runs {seconds} s"
            )));
        }
        Ok(outcome)
    }
}
