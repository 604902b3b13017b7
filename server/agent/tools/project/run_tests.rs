//! The `run_tests` tool, which runs the project's tests. Its result is a [`TestReport`].

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use exec::DraftView;
use repo::Snapshot;
use toolchains::test_runners::{self, TestPlan, TestReport, TestRequest};

/// The arguments of a call to `run_tests`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunTests {
    /// A test file, a folder, or a source file whose tests are wanted. It picks the package.
    path: Option<String>,
    /// Only the tests with this name, or part of one. For a Go subtest, `Parent/part`.
    filter: Option<String>,
    /// For a package with several: cargo, go, pytest, django, unittest, pest, phpunit, vitest, jest, mocha, node or `npm test`.
    runner: Option<String>,
}

#[async_trait]
impl Tool for RunTests {
    const NAME: &'static str = "run_tests";
    const DESCRIPTION: &'static str = "Runs the project's tests, and gives the counts and each failure's name, place and assertion.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.runner.runs_commands()
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let path = context.path(self.path.as_deref().unwrap_or_default())?;
        Ok(vec![Access::Read(path), self.plan(context).await?.shown().access()])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let plan = self.plan(context).await?;
        let report =
            run_plan(context.environment()?, None, &context.snapshot, &plan, Duration::MAX).await?;
        let findings = Some(report.findings(&context.snapshot).await?);
        Ok(ToolOutput {
            findings,
            summary: report.summary(),
            ..ToolOutput::new(report.text(), report.to_json())
        })
    }
}

impl RunTests {
    async fn plan(&self, context: &ToolContext) -> Result<TestPlan> {
        let path = context.target(&context.path(self.path.as_deref().unwrap_or_default())?)?;
        let filter = self.filter.as_deref().filter(|filter| !filter.is_empty());
        let request = TestRequest { path, filter, runner: self.runner.as_deref() };
        test_runners::plan(
            &context.snapshot,
            &context.environment()?.settings.tests.command,
            &request,
        )
        .await
    }
}

/// Runs the planned tests, which the dispatcher must have permitted, and reads their report. They
/// end at `limit`, or at the plan's own if that comes first. `view` takes the place of the
/// environment's own draft view.
pub async fn run_plan(
    environment: &ToolEnvironment,
    view: Option<&DraftView>,
    snapshot: &Snapshot,
    plan: &TestPlan,
    limit: Duration,
) -> Result<TestReport> {
    let folder = tempfile::tempdir_in(environment.runner.temp_folder())?;
    let file = folder.path().join("report");
    let mut task = plan.prepare(&file)?;
    task.limit = task.limit.min(limit);
    let finished = environment.run_on(view, snapshot, &task).await?;
    plan.read(snapshot, &file, &finished)
}
