//! The red-green check: a change's tests pass with it, and fail without the rest of it.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::evidence::listed;
use super::reports::TestReports;
use agent::dispatch::{ToolContext, ToolDispatcher, ToolRegistry};
use agent::tools;
use base::path::{Globs, RepoPath};
use base::policy::AccessLevel;
use base::text::{clip, count};
use base::tool_error::ToolError;
use checks::is_test;
use exec::{DraftView, Task};
use repo::{Change, FileChange, Snapshot};
use toolchains::test_runners::{self, TestPlan, TestRequest, TestStatus};

const LINE_CHARACTERS: usize = 400;

/// The result of running a change's tests with the rest of the change, and without it.
#[derive(Default, Serialize)]
pub struct RedGreenCheck {
    ran: bool,
    /// Whether, with the change, tests passed and none failed.
    green: bool,
    /// Whether, without the change, one of those failed or could not be loaded.
    red: bool,
    tests: Vec<RepoPath>,
    #[serde(skip)]
    lines: Option<[String; 2]>,
}

impl RedGreenCheck {
    /// Checks the change since `start`, in a [`DraftView`] of its own. It only informs, so whatever
    /// keeps the tests from running is part of the result.
    pub async fn of(context: &ToolContext, start: &str) -> Result<Self> {
        let change = Change::since(start, context.snapshot.fork(), &[], &Globs::default()).await?;
        let (tests, code): (Vec<_>, Vec<_>) =
            change.files.iter().partition(|file| is_test(&file.path));
        let tests = tests.into_iter().filter(|file| file.new.is_some() && file.path.is_source());
        let mut check =
            Self { tests: tests.map(|file| file.path.clone()).collect(), ..Self::default() };
        if !check.tests.is_empty() && !code.is_empty() {
            let lines = check.run_both(context, &code).await.unwrap_or_else(|error| {
                let cause = format!("The tests were not run: {}.", ToolError::of(&error).message);
                [cause, "Nothing is proved.".to_owned()]
            });
            check.lines = Some(lines.map(|line| clip(&line, LINE_CHARACTERS).into_owned()));
        }
        Ok(check)
    }

    /// The result in two sentences. `None` for a change with no tests, or with nothing else.
    pub fn lines(&self) -> Option<[String; 2]> {
        self.lines.clone()
    }

    async fn run_both(
        &mut self,
        context: &ToolContext,
        code: &[&FileChange],
    ) -> Result<[String; 2]> {
        let environment = context.environment()?;
        let mut plans = Vec::<TestPlan>::new();
        for path in &self.tests {
            let request = TestRequest { path: path.clone(), ..TestRequest::default() };
            let plan = test_runners::plan(
                &context.snapshot,
                &environment.settings.tests.command,
                &request,
            )
            .await?;
            if !plans.iter().any(|known| known.covers(&plan)) {
                plans.push(plan);
            }
        }
        let dispatcher =
            ToolDispatcher::inside(&ToolRegistry::default(), context, AccessLevel::Full)?;
        if let Some(access) = Task::joint_access(plans.iter().map(TestPlan::shown)) {
            dispatcher.permit(&context.job, access).await?;
        }
        let view = DraftView::default();
        let limit = Duration::from_secs(environment.settings.fix.verify_seconds);
        let run = async |snapshot: &Snapshot| {
            let mut reports = Vec::new();
            for plan in &plans {
                reports
                    .push(tools::run_tests(environment, Some(&view), snapshot, plan, limit).await?);
            }
            anyhow::Ok(TestReports(reports))
        };
        let with = run(&context.snapshot).await?;
        let without = run(&reverted(&context.snapshot, code).await?).await?;
        self.ran = true;
        Ok([self.record_green(&with), self.record_red(&with, &without)])
    }

    fn record_green(&mut self, with: &TestReports) -> String {
        let failed: Vec<_> =
            with.tests(TestStatus::Failed).map(|test| test.name.as_str()).collect();
        self.green = !with.has_trouble() && !with.ran_out_of_time();
        let result = match with.tests(TestStatus::Passed).count() {
            _ if !failed.is_empty() => format!("{} failed", listed(&failed)),
            _ if !self.green => "the tests did not run to their end".to_owned(),
            0 => "the test command passed".to_owned(),
            passed => format!("{} passed", count(passed, "test")),
        };
        format!("With the change, {result}.")
    }

    fn record_red(&mut self, with: &TestReports, without: &TestReports) -> String {
        let failed = || without.tests(TestStatus::Failed);
        let proving = failed().filter(|test| with.status_of(test) == Some(TestStatus::Passed));
        let proving: Vec<_> = proving.map(|test| test.name.as_str()).collect();
        let does_not_load = self.green && (without.is_broken() || failed().next().is_some());
        self.red = !proving.is_empty() || does_not_load;
        let result = if !proving.is_empty() {
            format!("{} failed", listed(&proving))
        } else if does_not_load {
            "the tests failed as a whole, as when they do not build or load".to_owned()
        } else if without.ran_out_of_time() {
            "the tests did not run to their end".to_owned()
        } else {
            "no further test failed, so the tests do not show that it is needed".to_owned()
        };
        format!("Without it, {result}.")
    }
}

/// A fork of the snapshot in which the changes to these files are undone.
async fn reverted(snapshot: &Snapshot, files: &[&FileChange]) -> Result<Snapshot> {
    let fork = snapshot.fork();
    for file in files.iter().filter(|file| file.old.is_none() || file.renamed_from.is_some()) {
        fork.delete(&file.path).await?;
    }
    for file in files {
        if let Some(old) = file.old.clone() {
            fork.edit(file.renamed_from.as_ref().unwrap_or(&file.path), old).await?;
        }
    }
    Ok(fork)
}
