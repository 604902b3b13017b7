//! The tests before an upgrade and after it.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;

use super::report::TestRun;
use super::{PackageReport, Upgrade};
use agent::tools;
use base::text::count;
use base::tool_error::ToolError;
use toolchains::packages::{PackageAction, PackageManager, PackageRequest, PackageSpec, Project};
use toolchains::test_runners::{
    self, DJANGO, Test, TestEnding, TestPlan, TestReport, TestRequest, TestStatus, UNITTEST,
};

const FAILURES_SHOWN: usize = 10;

/// The test runs of an upgrade, with their results from before it. The plans are made once, so that
/// an edit cannot choose easier ones.
#[derive(Default)]
pub struct UpgradeTests {
    plans: Vec<TestPlan>,
    /// The results of each plan that there was before the upgrade.
    before: Vec<TestReport>,
    /// Why the other projects have no plan.
    gaps: Vec<String>,
}

impl UpgradeTests {
    /// Plans the projects' tests and runs them, before anything is upgraded.
    pub async fn baseline(upgrade: &Upgrade<'_>, projects: &[Project]) -> Result<Self> {
        let mut suite = Self::default();
        suite.plan(upgrade, projects).await?;
        suite.before = suite.run(upgrade, "running the tests before the upgrade").await?;
        Ok(suite)
    }

    /// The results from before the upgrade, for the report.
    pub fn summary(&self) -> Vec<TestRun> {
        self.before.iter().map(TestRun::of).collect()
    }

    /// Runs the tests again, notes the results in `report`, and returns the faults.
    pub async fn validate(
        &mut self,
        upgrade: &Upgrade<'_>,
        projects: &[Project],
        report: &mut PackageReport,
    ) -> Result<Vec<String>> {
        // The agent may have written the first tests.
        self.plan(upgrade, projects).await?;
        let after = self.run(upgrade, "running the tests after the upgrade").await?;
        report.after = after.iter().map(TestRun::of).collect();
        report.not_covered.clone_from(&self.gaps);
        report.regressions.clear();
        let mut faults = Vec::new();
        for (index, now) in after.iter().enumerate() {
            faults.extend(compare(self.before.get(index), now, report));
            report.not_covered.extend(now.warnings.iter().cloned());
        }
        Ok(faults)
    }

    async fn plan(&mut self, upgrade: &Upgrade<'_>, projects: &[Project]) -> Result<()> {
        self.gaps.clear();
        for project in projects {
            match plan_for(upgrade, project).await? {
                Ok(plan) if self.plans.iter().any(|known| known.covers(&plan)) => {}
                Ok(plan) => self.plans.push(plan),
                Err(reason) => {
                    self.gaps.push(format!("No tests were run for {}: {reason}.", project.title()));
                }
            }
        }
        Ok(())
    }

    async fn run(&self, upgrade: &Upgrade<'_>, activity: &str) -> Result<Vec<TestReport>> {
        let context = upgrade.context;
        let mut reports = Vec::new();
        for plan in &self.plans {
            context.permit(plan.shown().access()).await?;
            context.show_activity(activity);
            reports.push(
                tools::run_tests(
                    context.environment,
                    None,
                    &context.snapshot(),
                    plan,
                    Duration::MAX,
                )
                .await?,
            );
        }
        Ok(reports)
    }
}

/// Plans how to run a project's tests. The inner error says why there is no plan.
async fn plan_for(upgrade: &Upgrade<'_>, project: &Project) -> Result<Result<TestPlan, String>> {
    let context = upgrade.context;
    let configured = &context.environment.settings.tests.command;
    let usual = TestRequest { path: project.folder.clone(), ..TestRequest::default() };
    let usual = test_runners::plan(&context.snapshot(), configured, &usual).await;
    let is_usual = |runner: &str| usual.as_ref().is_ok_and(|plan| plan.runner == runner);
    let runners: &[_] = match project.manager {
        _ if !configured.is_empty() => &[None],
        PackageManager::Uv | PackageManager::Pip if is_usual(DJANGO) => &[Some(DJANGO)],
        PackageManager::Uv | PackageManager::Pip if is_usual(UNITTEST) => &[Some(UNITTEST)],
        PackageManager::Cargo => &[Some("cargo")],
        PackageManager::Composer => &[Some("pest"), Some("phpunit"), Some("composer test")],
        PackageManager::Npm | PackageManager::Pnpm => {
            &[Some("vitest"), Some("jest"), Some("mocha"), Some("node"), Some("npm test")]
        }
        PackageManager::Uv | PackageManager::Pip => &[Some("pytest")],
    };
    // Every member of a Cargo workspace may use what its root declares.
    let path =
        if project.manager == PackageManager::Cargo { &project.top } else { &project.folder };
    let root = &context.environment.workspace.repository.root;
    let lacks_pytest = runners == [Some("pytest")]
        && project.installed(&context.environment.runner, root, "pytest").is_none();
    // One from PATH would test another environment, with the old version in it.
    if lacks_pytest {
        let in_use = test_runners::in_use(&context.snapshot(), &[]).await?;
        let has_tests = in_use.iter().any(|runner| runner.name == "pytest");
        if !has_tests {
            return Ok(Err("there is no test file".to_owned()));
        } else if project.manager == PackageManager::Uv {
            return Ok(Err(
                "pytest is not among its default dependencies; add it, or set `tests.command`"
                    .to_owned(),
            ));
        }
        upgrade
            .run(project, &PackageRequest::to(PackageAction::Add, &[PackageSpec::parse("pytest")?]))
            .await?;
    }
    let mut reasons = Vec::new();
    for &runner in runners {
        let request = TestRequest { path: path.clone(), filter: None, runner };
        match test_runners::plan(&context.snapshot(), configured, &request).await {
            Ok(plan) => return Ok(Ok(plan)),
            Err(error) => reasons.push(ToolError::of(&error).message),
        }
    }
    reasons.dedup();
    Ok(Err(reasons.join("; ")))
}

/// The fault, if `now` is worse than `before`.
fn compare(
    before: Option<&TestReport>,
    now: &TestReport,
    report: &mut PackageReport,
) -> Option<String> {
    let earlier = UpgradeTestResults::of(before);
    let later = UpgradeTestResults::of(Some(now));
    // A run that broke off says nothing of the tests that it did not reach.
    let was_cut_short =
        before.is_some_and(|run| matches!(run.ending, TestEnding::Error | TestEnding::Timeout));
    let (failing, old): (Vec<_>, Vec<_>) = now.with(TestStatus::Failed).partition(|test| {
        earlier.status_of(test).map_or(!was_cut_short, |status| status != TestStatus::Failed)
    });
    let passed = before.into_iter().flat_map(|run| run.with(TestStatus::Passed));
    let lost: Vec<_> = passed
        .filter(|test| matches!(later.status_of(test), None | Some(TestStatus::Skipped)))
        .collect();

    if !old.is_empty() {
        report
            .not_covered
            .push(format!("These did not pass before the upgrade either: {}.", names(&old)));
    }
    let skipped = now.with(TestStatus::Skipped).count();
    report.not_covered.extend(
        (skipped > 0).then(|| format!("{} skipped {}.", now.runner, count(skipped, "test"))),
    );
    report.regressions.extend(failing.iter().chain(&lost).map(|test| test.name.clone()));
    let is_broken =
        !matches!(now.ending, TestEnding::Passed | TestEnding::NoTests) && old.is_empty();
    if !failing.is_empty() {
        let details: Vec<_> = failing.iter().take(FAILURES_SHOWN).map(|test| test.text()).collect();
        Some(format!("newly failing: {}\n{}", names(&failing), details.join("\n\n")))
    } else if is_broken
        && (!lost.is_empty()
            || before
                .is_none_or(|run| matches!(run.ending, TestEnding::Passed | TestEnding::NoTests)))
    {
        Some(format!("the tests no longer pass\n{}", now.text()))
    } else {
        (!lost.is_empty()).then(|| format!("passed before, and no longer run: {}", names(&lost)))
    }
}

/// One run's tests, by name.
struct UpgradeTestResults<'a>(HashMap<&'a str, Vec<&'a Test>>);

impl<'a> UpgradeTestResults<'a> {
    fn of(report: Option<&'a TestReport>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for test in report.iter().flat_map(|run| &run.tests) {
            by_name.entry(lasting_name(test)).or_default().push(test);
        }
        Self(by_name)
    }

    /// How a test did in this run. Of two that cannot be told apart, a failure counts.
    fn status_of(&self, test: &Test) -> Option<TestStatus> {
        let alike = self.0.get(lasting_name(test))?;
        let is_same = |other: &&&Test| {
            other.origin.is_none() || test.origin.is_none() || other.origin == test.origin
        };
        let has =
            |status: &TestStatus| alike.iter().filter(is_same).any(|other| other.status == *status);
        [TestStatus::Failed, TestStatus::Passed, TestStatus::Skipped].into_iter().find(has)
    }
}

/// A test's name without a line number. Rust names a documentation test by its line, which an edit
/// moves.
fn lasting_name(test: &Test) -> &str {
    test.name.split(" (line ").next().unwrap_or_default()
}

fn names(tests: &[&Test]) -> String {
    super::report::listed(tests.iter().map(|test| test.name.as_str()))
}
