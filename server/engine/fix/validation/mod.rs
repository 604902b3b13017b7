//! Tries pending edits before they are offered: the checks, the formatter and the tests.
//!
//! An [`EditValidator`] runs those in that order, and returns a [`Validation`]. A proven finding's
//! test runs first (`proofs.rs`), then the related tests, and then whole suites (`test_runs.rs`).
//! What fails is run again, with the edits and
//! without (`reruns.rs`), so that only what they broke counts against them (`comparison.rs`).
//! `counts.rs` says how much ran. [`RedGreenCheck`] is separate: it tells the readers of a new pull
//! request whether its tests fail without the rest of the change.

mod comparison;
mod counts;
mod edited_tests;
mod evidence;
mod formatter;
mod proofs;
mod red_green;
mod reports;
mod reruns;
mod test_runs;

use std::time::{Duration, Instant};

use anyhow::Result;

pub use self::evidence::Evidence;
use self::formatter::Formatters;
use self::proofs::ProofRuns;
pub use self::red_green::RedGreenCheck;
use self::test_runs::TestRuns;
use agent::dispatch::{EditTarget, ToolDispatcher, ToolEnvironment};
use agent::tools;
use base::config::VerifyLevel;
use base::finding::{ProofTest, Severity};
use base::job::{Event, Job};
use checks::{Checker, breaks_syntax};
use exec::Task;
use repo::{Change, FileEdit, Snapshot};
use toolchains::test_runners::{Test, TestPlan, TestReport};

/// Checks, formats and tests the pending edits of a snapshot.
pub struct EditValidator<'a> {
    /// The job that the commands belong to.
    pub job: &'a Job,
    /// The settings, and the means to run commands on the edited code.
    pub environment: &'a ToolEnvironment,
    /// The dispatcher that decides whether a command may run.
    pub dispatcher: &'a ToolDispatcher,
    /// The snapshot with the pending edits. Formatting adds to its edits.
    pub draft: &'a Snapshot,
    /// The commit at which the branch's change starts.
    pub old: &'a str,
    /// What the tests have to show.
    pub expectations: &'a TestExpectations,
}

/// What the tests have to show about an edit, besides that it breaks none.
#[derive(Clone, Default)]
pub struct TestExpectations {
    /// Failed tests that have to pass now.
    pub must_pass: Vec<Test>,
    /// The tests that proved the findings, which have to pass too. They are no part of the project.
    pub proofs: Vec<ProofTest>,
    /// Whether the task is to write tests. A new test may then fail, since that is how it shows a
    /// fault.
    pub adds_tests: bool,
    /// Whether every test that ran before has to run with the edit too.
    pub keeps_tests: bool,
}

/// The result of validating pending edits.
#[derive(Default)]
pub struct Validation {
    /// Why the edits cannot be offered. Each starts with a line that can stand alone.
    pub faults: Vec<String>,
    /// Warnings that are worth a second look, but as likely our mistake as the edit's.
    pub warnings: Vec<String>,
    /// What was shown, for a person.
    pub evidence: Evidence,
    /// The tests that passed with the edits.
    pub passed: Vec<Test>,
    /// Whether a suite was turned off or refused, could not start, or did not run to its end.
    pub has_untested_suite: bool,
}

/// Tracks what is left of `fix.verify_seconds`.
#[derive(Clone, Copy)]
struct Clock {
    started: Instant,
    limit: Duration,
}

impl EditValidator<'_> {
    /// Runs the built-in checks and, if they find no fault and the settings allow it, the formatter
    /// and the tests.
    pub async fn run(&self) -> Result<Validation> {
        self.job.emit(Event::Activity("checking the edit".to_owned()));
        let mut validation = self.check().await?;
        if !validation.faults.is_empty() {
            return Ok(validation);
        }
        if self.environment.settings.fix.verify == VerifyLevel::Checks {
            validation.has_untested_suite = true;
            validation
                .evidence
                .not_run
                .push("Nothing was run: `fix.verify` is `checks`.".to_owned());
            let unrun = self.expectations.proofs.iter();
            let unrun = unrun.map(|test| proofs::not_run(test, "`fix.verify` is `checks`"));
            validation.evidence.not_run.extend(unrun);
        } else {
            Box::pin(self.format_and_test(&mut validation)).await?;
        }
        validation.evidence.failed.extend(validation.warnings.clone());
        Ok(validation)
    }

    /// Runs only the built-in checks.
    pub async fn check(&self) -> Result<Validation> {
        let change = Change::pending_in(self.draft, self.old);
        let checker = Checker::default();
        let database = self.environment.config.database.as_ref();
        let found =
            [checker.within_files(&change).await?, checker.across_files(&change, database).await?];
        let found =
            found.into_iter().flatten().filter(|finding| finding.severity >= Severity::Warning);
        let faults = found.map(|finding| {
            format!("{}: {}\n{}", finding.site.location(), finding.title, finding.message)
        });
        let mut validation = Validation { faults: faults.collect(), ..Validation::default() };
        for (path, FileEdit { before, after }) in self.draft.pending().files() {
            let (Some(before), Some(after)) = (before, after) else { continue };
            if validation.faults.is_empty() && breaks_syntax(path, before, after) {
                validation.warnings.push(format!("{path} may no longer parse."));
            }
        }
        Ok(validation)
    }

    async fn format_and_test(&self, validation: &mut Validation) -> Result<()> {
        let mut paths = self.draft.pending().files().keys().cloned().collect::<Vec<_>>();
        if let EditTarget::Draft(view) = &self.environment.target {
            view.discard_command_output().await?;
        }
        let formatters = Formatters::plan(self, &paths).await;
        paths.extend(self.expectations.must_pass.iter().filter_map(|test| test.file.clone()));
        let suite = TestRuns::plan(self, &paths).await?;
        let proofs = ProofRuns::plan(self).await;
        // One question covers them all, and each then goes by the answer.
        let tasks = formatters.tasks().chain(proofs.tasks()).chain(suite.tasks());
        if let Some(all) = Task::joint_access(tasks) {
            drop(self.dispatcher.permit(self.job, all).await);
        }
        let clock = Clock::start(self.time_limit());
        let formatted = formatters.run(self, clock).await?;
        Box::pin(proofs.validate(self, clock, validation)).await?;
        if !validation.faults.is_empty() {
            return Ok(());
        }
        let has_run_proof = !validation.evidence.passed.is_empty();
        if let Err(reason) = suite.validate(self, &paths, clock, validation).await? {
            let subject = match (has_run_proof, &formatted) {
                (true, _) => "No other test was",
                (false, Some(_)) => "No test was",
                (false, None) => "Nothing was",
            };
            validation.evidence.not_run.push(format!("{subject} run: {reason}."));
        }
        validation.evidence.passed.extend(formatted);
        Ok(())
    }

    fn time_limit(&self) -> Duration {
        Duration::from_secs(self.environment.settings.fix.verify_seconds)
    }

    async fn permit(&self, plan: &TestPlan) -> Result<()> {
        self.dispatcher.permit(self.job, plan.shown().access()).await
    }

    /// Runs tests whose runner has been permitted, and shows `activity` meanwhile.
    async fn run_tests(
        &self,
        snapshot: &Snapshot,
        plan: &TestPlan,
        limit: Duration,
        activity: &str,
    ) -> Result<TestReport> {
        self.job.emit(Event::Activity(activity.to_owned()));
        tools::run_tests(self.environment, None, snapshot, plan, limit).await
    }

    /// Whether a tool is allowed. The settings can take a tool away, and then we do not use it
    /// either.
    fn has_tool(&self, name: &str) -> bool {
        self.dispatcher.registry().names().contains(&name)
    }
}

impl Clock {
    fn start(limit: Duration) -> Self {
        Self { started: Instant::now(), limit }
    }

    /// Does work whose time does not count.
    async fn pause_for<T>(&mut self, work: impl Future<Output = T>) -> T {
        let paused = Instant::now();
        let result = work.await;
        self.limit += paused.elapsed();
        result
    }

    fn left(self) -> Duration {
        self.limit.saturating_sub(self.started.elapsed())
    }
}
