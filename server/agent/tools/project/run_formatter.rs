//! The `run_formatter` tool, which formats files with the project's formatter.

use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::path::RepoPath;
use base::policy::{Access, Decision, Effect};
use base::text::count;
use exec::Task;
use toolchains::formatters::{self, Formatting};

/// The arguments of a call to `run_formatter`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunFormatter {
    /// A file or folder; by default, the changed files.
    path: Option<String>,
}

/// Which files the formatter changed.
#[derive(Serialize)]
struct RunFormatterResult<'a> {
    /// How many of the chosen files have a formatter.
    checked: usize,
    changed: Vec<&'a str>,
}

impl RunFormatterResult<'_> {
    fn to_text(&self) -> String {
        match (self.checked, &self.changed[..]) {
            (0, _) => "The project has no formatter for these files.".to_owned(),
            (all, []) => format!("Nothing to change in {}.", count(all, "file")),
            _ => format!("Formatted {}.", self.changed.join(", ")),
        }
    }
}

#[async_trait]
impl Tool for RunFormatter {
    const NAME: &'static str = "run_formatter";
    const DESCRIPTION: &'static str =
        "Formats files with the project's own formatter, all of them or none.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.runner.runs_commands()
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let (paths, formattings): (Vec<_>, Vec<_>) = self.plan(context).await?.into_iter().unzip();
        let run = Task::joint_access(formattings.into_iter().map(|formatting| formatting.task));
        Ok(paths.into_iter().map(Access::Write).chain(run).collect())
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let plan = self.plan(context).await?;
        let mut changed = Vec::new();
        for (path, formatting) in &plan {
            let Some(text) =
                context.snapshot.read(path).await?.text().filter(|text| text.is_utf8()).cloned()
            else {
                continue;
            };
            let finished =
                context.environment()?.run(&context.snapshot, &formatting.task_for(&text)).await?;
            let formatted = formatting.result(&text, &finished).with_context(|| path.clone())?;
            if formatted != *text {
                context.snapshot.edit(path, Arc::new(formatted)).await?;
                changed.push(path.as_str());
            }
        }
        let result = RunFormatterResult { checked: plan.len(), changed };
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}

impl RunFormatter {
    async fn plan(&self, context: &ToolContext) -> Result<Vec<(RepoPath, Formatting)>> {
        let mut files = super::chosen_files(context, self.path.as_deref()).await?;
        // Of several, those that an agent may not freely edit are left alone.
        if files.len() > 1 {
            let policy = &context.snapshot.workspace().policy;
            files.retain(|path| policy.decide(&Access::Write(path.clone())) == Decision::Allow);
        }
        let mut plan = Vec::new();
        for path in files {
            plan.extend(
                formatters::plan(&context.snapshot, &path)
                    .await?
                    .map(|formatting| (path, formatting)),
            );
        }
        Ok(plan)
    }
}
