use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use base::text::count;
use toolchains::webapp::AppStructure;

const MOST_MODELS: usize = 300;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AppInfo {}

#[async_trait]
impl Tool for AppInfo {
    const NAME: &'static str = "app_info";
    const DESCRIPTION: &'static str = "Gives the web application's framework, versions, packages, \
        models, environment and allowed console commands.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(desk: &ToolEnvironment) -> bool {
        super::can_start(desk)
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        super::survey_needs(context).await
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let desk = context.desk()?;
        let (application, settings) = (super::application(desk)?, &desk.settings.app);
        let environment = application.environment(&desk.workspace.repository.root, settings);
        let commands = application.allowed_commands(settings, environment);
        let AppStructure { framework, version, runtime, packages, models, routes, warnings } =
            super::fresh_survey(context).await?;
        let names: Vec<_> = models.iter().take(MOST_MODELS).map(|it| it.name.as_str()).collect();
        let versions: Vec<_> = packages.iter().map(|(name, it)| format!("{name} {it}")).collect();
        let text = [
            format!("{framework} {version} on {runtime}, in {}", application.folder),
            format!("environment: {}", environment.name()),
            format!("packages: {}", versions.join(", ")),
            format!("{}: {}", count(models.len(), "model"), names.join(", ")),
            count(routes.len(), "route"),
            format!("console commands: {}", commands.join(", ")),
        ];
        let data = json!({
            "framework": framework,
            "version": version,
            "runtime": runtime,
            "folder": application.folder.to_string(),
            "environment": environment.name(),
            "packages": packages,
            "models": names,
            "model_count": models.len(),
            "route_count": routes.len(),
            "console_commands": commands,
            "warnings": warnings,
        });
        Ok(ToolOutput::new(text.join("\n") + &super::notes(&warnings), data))
    }
}
