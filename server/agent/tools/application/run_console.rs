//! The `run_console` tool, which runs an allowed command of the framework's console.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::generated::{self, GeneratedFile, WorkspaceStamps};
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use exec::{CodeLocation, DraftViewGuard, command_line};
use toolchains::webapp::{ConsolePlan, end_of};

/// How much of each stream is kept.
const MOST_BYTES: usize = 32_000;

/// The arguments of a call to `run_console`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunConsole {
    /// The command's name, then each of its arguments.
    words: Vec<String>,
}

/// How a console command ended, the end of what it printed, and the files that it wrote.
#[derive(Serialize)]
struct RunConsoleResult {
    exit_code: Option<i32>,
    timed_out: bool,
    stdout: String,
    stderr: String,
    files: Vec<GeneratedFile>,
    warnings: Vec<String>,
}

#[async_trait]
impl Tool for RunConsole {
    const NAME: &'static str = "run_console";
    const DESCRIPTION: &'static str = "Runs an allowed command of artisan, bin/cake, bin/rails or \
        manage.py, with no shell or input, and gives the files that it wrote.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(environment: &ToolEnvironment) -> bool {
        super::can_start(environment)
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let ConsolePlan { task, danger, environment } = self.plan(context).await?;
        let confirmation = danger.map(|danger| {
            let opening = format!(
                "This command {danger}, in the {} environment. Run it?",
                environment.name()
            );
            Access::destroy(&opening, &command_line(task.words.iter().map(String::as_str)))
        });
        Ok([task.access()].into_iter().chain(confirmation).collect())
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let environment = context.environment()?;
        let task = self.plan(context).await?.task;
        let view = environment.show_draft(&context.snapshot).await?;
        let place = view.as_ref().map_or(CodeLocation::Disk, DraftViewGuard::location);
        let is_discarded = matches!(place, CodeLocation::Copy { .. });
        // An overlay knows what was written to it.
        let before = match place {
            CodeLocation::Overlay { .. } => None,
            _ => Some(WorkspaceStamps::of(environment.runner.root_in(place)).await?),
        };
        let finished = environment.runner.run(&task, place).await?;
        let written = if let Some(before) = before {
            before.written_since(&context.snapshot).await?
        } else {
            context.keep_written(view).await?;
            context.kept_files()
        };

        let room = context.max_bytes.min(4 * MOST_BYTES) / 4;
        let [stdout, stderr] =
            [&finished.stdout, &finished.stderr].map(|stream| end_of(stream, room));
        let (files, mut warnings) = generated::shown(context, written, room * 3 / 2).await?;
        if is_discarded && !files.is_empty() {
            warnings
                .push("It ran in a copy, so these files are not kept; write them yourself.".into());
        }
        if finished.exit_code != Some(0) {
            warnings.push(super::sandbox_hint(environment));
        }
        let result = RunConsoleResult {
            exit_code: finished.exit_code,
            timed_out: finished.timed_out,
            stdout,
            stderr,
            files,
            warnings,
        };
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}

impl RunConsole {
    async fn plan(&self, context: &ToolContext) -> Result<ConsolePlan> {
        let environment = context.environment()?;
        let application = super::application(environment)?;
        // A draft view's copy has no protected files either.
        let withheld = if environment.runner.sandbox.level.is_enforced() || environment.is_draft() {
            application.withheld_database_variables(
                &environment.workspace.repository.root,
                &environment.runner,
            )
        } else {
            Vec::new()
        };
        application
            .console_plan(&context.snapshot, &environment.settings.app, &self.words, &withheld)
            .await
    }
}

impl RunConsoleResult {
    fn to_text(&self) -> String {
        let mut text = match self.exit_code {
            _ if self.timed_out => "It was ended at `limits.analyzer_seconds`.".to_owned(),
            Some(code) => format!("Exit code {code}."),
            None => "A signal ended it.".to_owned(),
        };
        text += &super::notes(&self.warnings);
        for (name, stream) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            text.extend((!stream.is_empty()).then(|| format!("\n{name}:\n{stream}")));
        }
        text.extend(self.files.iter().map(GeneratedFile::text));
        text
    }
}
