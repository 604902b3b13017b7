//! The `app_info` tool, which gives an overview of the web application.

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use base::text::count;
use toolchains::webapp::AppStructure;

const MOST_MODELS: usize = 300;

/// The arguments of a call to `app_info`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AppInfo {}

/// An overview of the application, as it described itself when started.
#[derive(Serialize)]
struct AppInfoResult<'a> {
    framework: String,
    version: String,
    runtime: String,
    folder: String,
    environment: &'static str,
    /// Each package's version, by its name.
    packages: BTreeMap<String, String>,
    /// The names of the first [`MOST_MODELS`].
    models: Vec<&'a str>,
    model_count: usize,
    route_count: usize,
    /// Those that `run_console` allows.
    console_commands: Vec<String>,
    warnings: Vec<String>,
}

#[async_trait]
impl Tool for AppInfo {
    const NAME: &'static str = "app_info";
    const DESCRIPTION: &'static str = "Gives the web application's framework, versions, packages, \
        models, environment and allowed console commands.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(environment: &ToolEnvironment) -> bool {
        super::can_start(environment)
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        super::inspection_needs(context).await
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let environment = context.environment()?;
        let application = super::application(environment)?;
        let settings = &environment.settings.app;
        let app_environment =
            application.environment(&environment.workspace.repository.root, settings);
        let commands = application.allowed_commands(settings, app_environment);
        let AppStructure { framework, version, runtime, packages, models, routes, warnings } =
            super::inspect_now(context).await?;
        let names: Vec<_> =
            models.iter().take(MOST_MODELS).map(|model| model.name.as_str()).collect();
        let result = AppInfoResult {
            framework,
            version,
            runtime,
            folder: application.folder.to_string(),
            environment: app_environment.name(),
            packages,
            models: names,
            model_count: models.len(),
            route_count: routes.len(),
            console_commands: commands,
            warnings,
        };
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}

impl AppInfoResult<'_> {
    fn to_text(&self) -> String {
        let versions: Vec<_> =
            self.packages.iter().map(|(name, version)| format!("{name} {version}")).collect();
        let lines = [
            format!("{} {} on {}, in {}", self.framework, self.version, self.runtime, self.folder),
            format!("environment: {}", self.environment),
            format!("packages: {}", versions.join(", ")),
            format!("{}: {}", count(self.model_count, "model"), self.models.join(", ")),
            count(self.route_count, "route"),
            format!("console commands: {}", self.console_commands.join(", ")),
        ];
        lines.join("\n") + &super::notes(&self.warnings)
    }
}
