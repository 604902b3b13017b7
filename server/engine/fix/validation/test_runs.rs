//! Runs the tests for an edit: the related ones first, and then whole suites while time remains.

use std::collections::VecDeque;

use anyhow::Result;

use super::edited_tests::{may_lose_tests, prove_new_tests};
use super::reports::{TestReports, never_started};
use super::reruns::{ComparedRun, SUSPECT_SILENCE};
use super::{Clock, EditValidator, Validation, comparison, counts};
use base::path::RepoPath;
use base::tool_error::ToolError;
use exec::Task;
use repo::Snapshot;
use toolchains::test_runners::{self, TestEnding, TestPlan, TestRequest, TestStatus};

/// The test commands that cover a set of edited files.
pub struct TestRuns {
    /// In the order in which they run.
    plans: VecDeque<TestPlan>,
    /// Why a path or a suite has no plan, or why a plan was not run.
    gaps: Vec<String>,
    /// Whether a gap stands for tests that exist, and not for code that has none.
    has_missed_tests: bool,
}

impl TestRuns {
    /// Plans the tests for the edited `paths`, leaving out plans that others cover.
    pub async fn plan(validator: &EditValidator<'_>, paths: &[RepoPath]) -> Result<Self> {
        if !validator.has_tool(agent::tools::names::RUN_TESTS) {
            let gaps = vec!["the settings do not allow it".to_owned()];
            return Ok(Self { plans: VecDeque::new(), gaps, has_missed_tests: true });
        }
        let configured = &validator.environment.settings.tests.command;
        let mut first = Vec::new();
        let mut rest = Vec::new();
        let mut gaps = Vec::new();
        let mut has_missed_tests = false;
        for path in paths.iter().filter(|path| !is_prose(path)) {
            match test_runners::plan_for_edit(validator.draft, configured, path).await {
                Ok(plans) => {
                    // A test that is merely slow has its time later, in the whole suite.
                    let related = plans.related.map(|plan| {
                        if plan.is_whole() {
                            plan
                        } else {
                            plan.with_limit_per_test(SUSPECT_SILENCE)
                        }
                    });
                    if let Some(own) = related.or_else(|| plans.suites.first().cloned()) {
                        add(&mut first, own);
                    }
                    plans.suites.into_iter().for_each(|plan| add(&mut rest, plan));
                    has_missed_tests |= !plans.gaps.is_empty();
                    gaps.extend(plans.gaps);
                }
                Err(error) => {
                    has_missed_tests |=
                        !test_runners::in_use(validator.draft, configured).await?.is_empty();
                    gaps.push(ToolError::of(&error).message);
                }
            }
        }
        gaps.dedup();
        rest.retain(|plan| !first.iter().any(|known| known.covers(plan)));
        Ok(Self { plans: first.into_iter().chain(rest).collect(), gaps, has_missed_tests })
    }

    /// The commands that would run, to ask permission for.
    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        self.plans.iter().map(TestPlan::shown)
    }

    /// Runs the tests until one shows a fault or time is up, and adds what that shows to
    /// `validation`. The inner error says why no test was run.
    pub async fn validate(
        mut self,
        validator: &EditValidator<'_>,
        paths: &[RepoPath],
        mut clock: Clock,
        validation: &mut Validation,
    ) -> Result<Result<(), String>> {
        let mut runs = Vec::<ComparedRun>::new();
        while (runs.is_empty() || !clock.left().is_zero())
            && let Some(plan) = self.plans.pop_front()
        {
            if let Err(refusal) = validator.permit(&plan).await {
                self.gaps.push(ToolError::of(&refusal).message);
                self.has_missed_tests = true;
                continue;
            }
            let is_rest = runs.iter().any(|run| run.plan.has_suite_of(&plan)) && plan.is_whole();
            let activity = if is_rest { "running the whole suite" } else { "running the tests" };
            let had = clock.left();
            let report = validator.run_tests(validator.draft, &plan, had, activity).await?;
            let mut run = ComparedRun::new(plan, report);
            clock.pause_for(Box::pin(run.look_into(validator, had, &runs))).await?;
            // A few related files that do not load say nothing of the rest of their suite.
            let is_about_runner = run.plan.is_whole() || run.with.tests.is_empty();
            if is_about_runner
                && never_started(&run.with)
                && run.without.0.iter().any(never_started)
            {
                self.plans.retain(|plan| !plan.has_suite_of(&run.plan));
            }
            if is_about_runner
                && run.never_loads()
                && let Some(script) = test_runners::script_for(validator.draft, &run.plan).await?
            {
                self.plans.push_front(script);
            }
            let mut found = Validation::default();
            comparison::judge(validator, &run, &mut found);
            if !found.faults.is_empty() {
                validation.faults = found.faults;
                return Ok(Ok(()));
            }
            runs.push(run);
        }
        validation.has_untested_suite = self.has_missed_tests;
        if runs.is_empty() {
            return Ok(Err(self.gaps.pop().unwrap_or("the edit has no code to test".to_owned())));
        }
        self.conclude(validator, &runs, paths, validation).await.map(Ok)
    }

    /// Describes runs that showed no fault, and looks at what the edit does to the tests.
    async fn conclude(
        self,
        validator: &EditValidator<'_>,
        runs: &[ComparedRun],
        paths: &[RepoPath],
        validation: &mut Validation,
    ) -> Result<()> {
        for (index, run) in runs.iter().enumerate() {
            // A suite's own script, or all of it, says what there is to say of an earlier run.
            let is_replaced = runs[index + 1..].iter().any(|later| {
                let is_finished =
                    later.with.ending != TestEnding::Timeout && !never_started(&later.with);
                let stands_in = run.never_loads()
                    && later.plan.package() == run.plan.package()
                    && later.plan.is_script()
                    && later.with.ending == TestEnding::Passed;
                stands_in || (later.plan.covers(&run.plan) && is_finished && run.flaky.is_empty())
            });
            if !is_replaced {
                comparison::judge(validator, run, validation);
                validation.has_untested_suite |=
                    run.with.ending == TestEnding::Timeout || never_started(&run.with);
            }
        }
        validation.has_untested_suite |= !self.plans.is_empty();
        // Tests that were not reached must not be taken for removed ones.
        let is_cut = |run: &ComparedRun| run.with.ending == TestEnding::Timeout;
        let is_related_cut = is_cut(&runs[0])
            || never_started(&runs[0].with)
            || runs.iter().any(|run| is_cut(run) && !run.plan.is_whole())
            || self.plans.iter().any(|plan| !plan.is_whole());
        let seconds = validator.time_limit().as_secs();
        counts::describe(runs, &Vec::from(self.plans), seconds, &mut validation.evidence);
        let gaps = self.gaps.iter().map(|gap| format!("Some tests were not run: {gap}."));
        validation.evidence.not_run.extend(gaps.take(3));

        let with = TestReports(runs.iter().map(|run| run.with.clone()).collect());
        validation.passed = with.tests(TestStatus::Passed).cloned().collect();
        if is_related_cut {
            let wanted = validator.expectations.must_pass.iter();
            let unproved = wanted.filter(|test| with.status_of(test).is_none());
            let lines = unproved.map(|test| format!("{} was not reached.", test.name));
            validation.evidence.not_run.extend(lines);
            return Ok(());
        }
        let edits = validator.draft.pending();
        let mut without = TestReports::default();
        if validator.expectations.keeps_tests || may_lose_tests(&with, &edits) {
            let before = validator.draft.keeping(|_| false);
            let activity = "running the tests without the edit";
            without = run_own_tests(validator, &before, paths, activity).await?;
        }
        comparison::absences(validator, &with, &without, validation);
        if validation.faults.is_empty() && !validator.expectations.adds_tests {
            validation.evidence.passed.extend(prove_new_tests(validator, &with, &edits).await?);
        }
        Ok(())
    }
}

/// Runs the tests that are related to those of `paths` which `snapshot` has.
pub async fn run_own_tests(
    validator: &EditValidator<'_>,
    snapshot: &Snapshot,
    paths: &[RepoPath],
    activity: &str,
) -> Result<TestReports> {
    let configured = &validator.environment.settings.tests.command;
    let mut plans = Vec::new();
    for path in paths.iter().filter(|path| !is_prose(path)) {
        let request = TestRequest { path: path.clone(), ..TestRequest::default() };
        if let Ok(plan) = test_runners::plan(snapshot, configured, &request).await {
            add(&mut plans, plan);
        }
    }
    let clock = Clock::start(validator.time_limit());
    let mut reports = Vec::new();
    for plan in &plans {
        if validator.permit(plan).await.is_ok() {
            reports.push(validator.run_tests(snapshot, plan, clock.left(), activity).await?);
        }
    }
    Ok(TestReports(reports))
}

/// Adds a plan, unless another covers it, in place of those that it covers.
fn add(plans: &mut Vec<TestPlan>, plan: TestPlan) {
    if !plans.iter().any(|known| known.covers(&plan)) {
        plans.retain(|known| !plan.covers(known));
        plans.push(plan);
    }
}

/// Whether a file is documentation, which no test is taken to read.
fn is_prose(path: &RepoPath) -> bool {
    let is_in_manual = path.folders().last().is_none_or(|top| ["doc", "docs"].contains(&top));
    ["md", "rst", "adoc"].contains(&path.extension().as_str())
        && (is_in_manual || path.file_name().to_lowercase().starts_with("readme"))
}
