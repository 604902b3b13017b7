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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunTests {
    /// A test file, a folder, or a source file whose tests are wanted. It picks the package.
    path: Option<String>,
    /// Only the tests with this name, or part of one. For a Go subtest, `Parent/part`.
    filter: Option<String>,
    /// For a package with several: cargo, go, pytest, django, pest, phpunit, vitest or jest.
    runner: Option<String>,
}

#[async_trait]
impl Tool for RunTests {
    const NAME: &'static str = "run_tests";
    const DESCRIPTION: &'static str = "Runs the project's tests, and gives the counts and each failure's name, place and assertion.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(desk: &ToolEnvironment) -> bool {
        desk.runtime.runs_commands()
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let path = context.path(self.path.as_deref().unwrap_or_default())?;
        Ok(vec![Access::Read(path), self.plan(context).await?.shown().access()])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let plan = self.plan(context).await?;
        let report =
            run_plan(context.desk()?, None, &context.snapshot, &plan, Duration::MAX).await?;
        let findings = Some(report.findings(&context.snapshot).await?);
        Ok(ToolOutput {
            findings,
            gist: report.gist(),
            ..ToolOutput::new(report.text(), report.to_json())
        })
    }
}

impl RunTests {
    async fn plan(&self, context: &ToolContext) -> Result<TestPlan> {
        let path = context.target(&context.path(self.path.as_deref().unwrap_or_default())?)?;
        let filter = self.filter.as_deref().filter(|it| !it.is_empty());
        let request = TestRequest { path, filter, runner: self.runner.as_deref() };
        test_runners::plan(&context.snapshot, &context.desk()?.settings.tests.command, &request)
            .await
    }
}

/// The gate must have permitted it. It ends at `limit`, or at the plan's own if that comes first.
/// `stage` takes the place of the desk's own.
pub async fn run_plan(
    desk: &ToolEnvironment,
    stage: Option<&DraftView>,
    snapshot: &Snapshot,
    plan: &TestPlan,
    limit: Duration,
) -> Result<TestReport> {
    let folder = tempfile::tempdir_in(desk.runtime.temp_folder())?;
    let file = folder.path().join("report");
    let mut task = plan.task(&file);
    task.limit = task.limit.min(limit);
    let finished = desk.run_on(stage, snapshot, &task).await?;
    plan.read(snapshot, &file, &finished)
}
