//! Looks into a run that failed: it is run again, with the edit and without, before anything is
//! blamed on the edit.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::EditValidator;
use super::reports::{TestReports, alike, is_broken, never_started};
use repo::Snapshot;
use toolchains::test_runners::{Test, TestEnding, TestPlan, TestReport, TestStatus};

/// A test that fails one run in two fails all of these, and passes as many without the edit, once in
/// 64 times.
const MOST_REPEATS: usize = 3;
/// A test that passes this many runs without the edit was not flaky before it. Fewer do if they are slow.
const STEADY_RUNS: usize = 8;
const FEWEST_STEADY_RUNS: usize = 6;
/// The time for each wanted repeat. Once all of it is used, there are no more.
const REPEAT_TIME: Duration = Duration::from_secs(3);
/// A run with the edit hangs if it takes this many times as long as without it.
const SLOWDOWN: u32 = 3;
/// A run that has printed nothing for this long may hang.
pub const SUSPECT_SILENCE: Duration = Duration::from_secs(30);
const SHORTEST_HANG: Duration = Duration::from_secs(10);
const MESSAGE_START: usize = 40;
const AGAIN: &str = "running the failed tests again";
const WITHOUT: &str = "running the tests without the edit";

/// One run with the edit, and what further runs showed about its failures.
pub struct ComparedRun {
    /// What was run.
    pub plan: TestPlan,
    /// Its results with the edit.
    pub with: TestReport,
    /// The results without the edit. Empty if nothing called for them, or if the tests are new.
    pub without: TestReports,
    /// The failed tests that also passed on the same code.
    pub flaky: Vec<Test>,
    /// Whether the run as a whole both failed and passed on the same code.
    pub is_flaky: bool,
    /// Whether it ends without the edit, and not with it.
    pub hangs: bool,
}

/// Runs the tests of one [`ComparedRun`] again.
struct Reruns<'a> {
    validator: &'a EditValidator<'a>,
    /// The code without the edit.
    before: Snapshot,
}

impl ComparedRun {
    /// A run that has not been looked into.
    pub fn new(plan: TestPlan, with: TestReport) -> Self {
        let without = TestReports::default();
        Self { plan, with, without, flaky: Vec::new(), is_flaky: false, hangs: false }
    }

    /// Whether the runner, or any of its test files, loads neither with the edit nor without.
    pub fn never_loads(&self) -> bool {
        let mut unloaded = self.with.with(TestStatus::Failed).filter(|test| test.is_whole_file);
        (never_started(&self.with) && self.without.0.iter().any(never_started))
            || unloaded.any(|test| self.without.status_of(test) == Some(TestStatus::Failed))
    }

    /// Runs what failed again, with a time limit of its own. The run was given the time `had`. A
    /// failure that an `earlier` run has explained is not looked into twice.
    pub async fn look_into(
        &mut self,
        validator: &EditValidator<'_>,
        had: Duration,
        earlier: &[Self],
    ) -> Result<()> {
        let before = validator.draft.keeping(|_| false);
        let reruns = Reruns { validator, before };
        let is_silent = self.with.silent_for >= SUSPECT_SILENCE.min(had / SLOWDOWN);
        if self.with.ending == TestEnding::Timeout && is_silent {
            reruns.look_for_hang(self, had).await?;
        }
        if self.hangs {
            return Ok(());
        } else if is_broken(&self.with) {
            reruns.look_into_whole(self).await?;
        } else if self.with.ending == TestEnding::NoTests && self.plan.is_whole() {
            self.without.0 = reruns.without(&self.plan, |_| true).await?;
        }
        let mut suspects = Vec::new();
        for test in self.with.with(TestStatus::Failed) {
            let mut same_suite = earlier.iter().filter(|run| run.plan.has_suite_of(&self.plan));
            if same_suite.clone().any(|run| run.flaky.iter().any(|known| known.is(test))) {
                self.flaky.push(test.clone());
            } else if !same_suite.any(|run| run.without.status_of(test) == Some(TestStatus::Failed))
            {
                suspects.push(test.clone());
            }
        }
        let known = self.flaky.len();
        reruns.look_into_tests(self, suspects).await?;
        reruns.look_for_new_flakiness(self, known).await?;
        let same_suite = earlier.iter().filter(|run| run.plan.has_suite_of(&self.plan));
        if self.with.with(TestStatus::Failed).next().is_some() {
            self.without.0.extend(same_suite.flat_map(|run| run.without.0.iter().cloned()));
        }
        Ok(())
    }
}

impl Reruns<'_> {
    async fn look_for_hang(&self, run: &mut ComparedRun, had: Duration) -> Result<()> {
        let Some(plan) = run.plan.adapted_to(&self.before).await? else { return Ok(()) };
        let started = Instant::now();
        let without =
            self.validator.run_tests(&self.before, &plan, had / SLOWDOWN, WITHOUT).await?;
        if without.ending == TestEnding::Timeout || is_broken(&without) {
            return Ok(());
        }
        // The first run may only have been building what the second then found.
        let limit = (started.elapsed() * SLOWDOWN).max(SHORTEST_HANG).min(had);
        let again = self.validator.run_tests(self.validator.draft, &run.plan, limit, AGAIN).await?;
        run.hangs = again.ending == TestEnding::Timeout;
        run.with = again;
        run.without.0.extend(run.hangs.then_some(without));
        Ok(())
    }

    /// Looks into a run that failed with no test to show for it.
    async fn look_into_whole(&self, run: &mut ComparedRun) -> Result<()> {
        // A build that fails twice will not pass the third time. An exit code may stand for a test.
        let is_build = run.with.ending == TestEnding::Error && run.with.tests.is_empty();
        let works =
            |report: &TestReport| !is_broken(report) && report.ending != TestEnding::Timeout;
        let is_settled = |reports: &[TestReport]| is_build || reports.iter().any(works);
        let again = self.repeat(self.validator.draft, &run.plan, AGAIN, is_settled).await?;
        if let Some(working) = again.into_iter().find(works) {
            run.with = working;
            run.is_flaky = true;
            return Ok(());
        }
        let is_settled = |reports: &[TestReport]| is_build || reports.iter().any(is_broken);
        run.without.0 = self.without(&run.plan, is_settled).await?;
        run.is_flaky = run.without.is_broken() && run.without.0.iter().any(works);
        Ok(())
    }

    async fn look_into_tests(&self, run: &mut ComparedRun, mut suspects: Vec<Test>) -> Result<()> {
        if suspects.is_empty() {
            return Ok(());
        }
        let with = &run.with;
        let mut plan = run.plan.clone();
        let mut passed_alone = Vec::new();
        if let Some(mut narrowed) = run.plan.narrowed(&Vec::from_iter(&suspects)) {
            // What hung after these failures would hang again.
            if with.silent_for >= SUSPECT_SILENCE {
                narrowed = narrowed.with_limit_per_test(SUSPECT_SILENCE);
            }
            let is_settled = |reports: &[TestReport]| {
                suspects
                    .iter()
                    .all(|test| test.is_whole_file || outcomes(with, reports, test).is_mixed())
            };
            let mut again = self.repeat(self.validator.draft, &narrowed, AGAIN, is_settled).await?;
            if again.len() == 1 && suspects.iter().any(|test| outcomes(with, &again, test).passed) {
                again.extend(self.repeat(self.validator.draft, &narrowed, AGAIN, |_| true).await?);
            }
            run.flaky
                .extend(suspects.extract_if(.., |test| outcomes(with, &again, test).is_mixed()));
            // One that fails only after other tests has to be tried among them.
            if suspects.iter().all(|test| outcomes(with, &again, test).failed) {
                plan = narrowed;
            }
            passed_alone = again;
        }
        let is_narrowed = plan.shown().words != run.plan.shown().words;
        if !is_narrowed && !suspects.is_empty() {
            let is_settled = |reports: &[TestReport]| {
                suspects
                    .iter()
                    .all(|test| test.is_whole_file || outcomes(with, reports, test).passed)
            };
            let again = self.repeat(self.validator.draft, &plan, AGAIN, is_settled).await?;
            run.flaky.extend(suspects.extract_if(.., |test| {
                let Outcomes { passed, failed } = outcomes(with, &again, test);
                passed || (!failed && outcomes(with, &passed_alone, test).passed)
            }));
        }
        if suspects.is_empty() {
            return Ok(());
        }

        let is_settled = |reports: &[TestReport]| {
            suspects.iter().all(|test| {
                let Outcomes { passed, failed } = outcomes(with, reports, test);
                test.is_whole_file || failed || !passed
            })
        };
        let mut without = self.without(&plan, is_settled).await?;
        run.flaky.extend(suspects.extract_if(.., |test| outcomes(with, &without, test).is_mixed()));
        // A test that needs others before it fails alone, with the edit or without.
        if is_narrowed && suspects.iter().any(|test| fails_otherwise(&without, test)) {
            let among_others = self.without(&run.plan, |_| true).await?;
            if among_others.iter().all(|report| report.ending != TestEnding::Timeout) {
                without = among_others;
            }
        }
        run.without.0.extend(without);
        Ok(())
    }

    /// Takes back the excuse of a flaky test that fails often with the edit and never without it.
    /// The first `known` of the run's flaky tests have been looked at.
    async fn look_for_new_flakiness(&self, run: &mut ComparedRun, known: usize) -> Result<()> {
        let mut suspects = Vec::from_iter(&run.flaky[known..]);
        suspects.retain(|test| run.without.status_of(test).is_none());
        if suspects.is_empty() {
            return Ok(());
        }
        let with = &run.with;
        let plan = run.plan.narrowed(&suspects).unwrap_or_else(|| run.plan.clone());
        let Some(old_plan) = plan.adapted_to(&self.before).await? else { return Ok(()) };
        let is_settled = |reports: &[TestReport]| {
            suspects.iter().all(|test| outcomes(with, reports, test).failed)
        };
        let without =
            self.repeat_up_to(STEADY_RUNS, &self.before, &old_plan, WITHOUT, is_settled).await?;
        suspects.retain(|test| {
            let Outcomes { passed, failed } = outcomes(with, &without, test);
            passed && !failed && without.len() >= FEWEST_STEADY_RUNS
        });
        if suspects.is_empty() {
            return Ok(());
        }
        let fails_often = |reports: &[TestReport], test: &Test| {
            reports.chunks(1).filter(|report| outcomes(with, report, test).failed).count() >= 2
        };
        let is_settled =
            |reports: &[TestReport]| suspects.iter().any(|test| fails_often(reports, test));
        let again = self
            .repeat_up_to(FEWEST_STEADY_RUNS, self.validator.draft, &plan, AGAIN, is_settled)
            .await?;
        let broken: Vec<Test> =
            suspects.into_iter().filter(|test| fails_often(&again, test)).cloned().collect();
        run.flaky.retain(|test| !broken.iter().any(|other| other.is(test)));
        run.without.0.extend(without.into_iter().filter(|_| !broken.is_empty()));
        Ok(())
    }

    /// Runs a plan on the code without the edit, if that has its tests.
    async fn without(
        &self,
        plan: &TestPlan,
        is_settled: impl Fn(&[TestReport]) -> bool,
    ) -> Result<Vec<TestReport>> {
        match plan.adapted_to(&self.before).await? {
            Some(plan) => self.repeat(&self.before, &plan, WITHOUT, is_settled).await,
            None => Ok(Vec::new()),
        }
    }

    /// Runs a plan once, and again while that is quick and could show more.
    async fn repeat(
        &self,
        snapshot: &Snapshot,
        plan: &TestPlan,
        activity: &str,
        is_settled: impl Fn(&[TestReport]) -> bool,
    ) -> Result<Vec<TestReport>> {
        self.repeat_up_to(MOST_REPEATS, snapshot, plan, activity, is_settled).await
    }

    async fn repeat_up_to(
        &self,
        most: usize,
        snapshot: &Snapshot,
        plan: &TestPlan,
        activity: &str,
        is_settled: impl Fn(&[TestReport]) -> bool,
    ) -> Result<Vec<TestReport>> {
        let started = Instant::now();
        let time = REPEAT_TIME * u32::try_from(most)?;
        let mut reports = Vec::new();
        loop {
            // Each side may take the whole limit, so that a slow suite is still compared.
            reports.push(
                self.validator
                    .run_tests(snapshot, plan, self.validator.time_limit(), activity)
                    .await?,
            );
            if reports.len() == most || started.elapsed() > time || is_settled(&reports) {
                return Ok(reports);
            }
        }
    }
}

/// How a failed test did in further runs.
#[derive(Clone, Copy)]
struct Outcomes {
    passed: bool,
    failed: bool,
}

impl Outcomes {
    fn is_mixed(self) -> bool {
        self.passed && self.failed
    }
}

/// Tests may share a name, so one has failed again if as many of them failed as at `first`.
fn outcomes(first: &TestReport, reports: &[TestReport], test: &Test) -> Outcomes {
    let failures = alike(first, TestStatus::Failed, test);
    let failed = |report: &TestReport| alike(report, TestStatus::Failed, test) >= failures;
    let passed =
        |report: &TestReport| !failed(report) && alike(report, TestStatus::Passed, test) > 0;
    Outcomes { passed: reports.iter().any(passed), failed: reports.iter().any(failed) }
}

/// Whether the test fails in these runs too, but with another message.
fn fails_otherwise(reports: &[TestReport], test: &Test) -> bool {
    let start = |test: &Test| -> String {
        test.message.chars().filter(|letter| letter.is_alphabetic()).take(MESSAGE_START).collect()
    };
    let failures = reports.iter().flat_map(|report| report.with(TestStatus::Failed));
    let mut same = failures.filter(|other| other.is(test)).peekable();
    !test.is_whole_file && same.peek().is_some() && same.all(|other| start(other) != start(test))
}
