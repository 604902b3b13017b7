use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::policy::{Access, Effect};
use crate::gate::{Desk, Output, Tool, ToolContext};
use crate::project::testing::{self, Plan, Request};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunTests {
    /// A test file, a folder, or a source file whose tests are wanted. It picks the package.
    path: Option<String>,
    /// Only the tests with this name, or part of one. For a Go subtest, `Parent/part`.
    filter: Option<String>,
    /// For a package with several: cargo, go, pytest, pest, phpunit, vitest or jest.
    runner: Option<String>,
}

#[async_trait]
impl Tool for RunTests {
    const NAME: &'static str = "run_tests";
    const DESCRIPTION: &'static str = "Runs the project's tests, and gives the counts and each failure's name, place and assertion.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(desk: &Desk) -> bool {
        desk.runtime.runs_commands()
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let path = context.path(self.path.as_deref().unwrap_or_default())?;
        Ok(vec![Access::Read(path), self.plan(context).await?.task(Path::new("REPORT")).access()])
    }

    async fn run(self, context: &ToolContext) -> Result<Output> {
        let (plan, runtime) = (self.plan(context).await?, &context.desk()?.runtime);
        let folder = tempfile::tempdir_in(runtime.temp_folder())?;
        let (file, root) =
            (folder.path().join("report"), &context.snapshot.workspace().repository.root);
        let report =
            plan.read(&context.snapshot, root, &file, &runtime.run(&plan.task(&file)).await?)?;
        Ok(Output::new(report.text(), report.to_json()))
    }
}

impl RunTests {
    async fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let path = context.target(&context.path(self.path.as_deref().unwrap_or_default())?)?;
        let filter = self.filter.as_deref().filter(|it| !it.is_empty());
        let request = Request { path, filter, runner: self.runner.as_deref() };
        testing::plan(&context.snapshot, &context.desk()?.settings.tests.command, &request).await
    }
}
