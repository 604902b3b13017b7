use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::generated::{self, WorkspaceStamps};
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use exec::{CodeLocation, DraftViewGuard, TaskOutput, command_line};
use toolchains::webapp::{ConsolePlan, end_of};

/// Of each stream.
const MOST_BYTES: usize = 32_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunConsole {
    /// The command's name, then each of its arguments.
    words: Vec<String>,
}

#[async_trait]
impl Tool for RunConsole {
    const NAME: &'static str = "run_console";
    const DESCRIPTION: &'static str = "Runs an allowed command of artisan, bin/cake, bin/rails or \
        manage.py, with no shell or input, and gives the files that it wrote.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(desk: &ToolEnvironment) -> bool {
        super::can_start(desk)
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
        let (desk, task) = (context.desk()?, self.plan(context).await?.task);
        let scene = desk.scene(&context.snapshot).await?;
        let place = scene.as_ref().map_or(CodeLocation::Disk, DraftViewGuard::place);
        let is_discarded = matches!(place, CodeLocation::Copy { .. });
        // An overlay knows what was written to it.
        let before = match place {
            CodeLocation::Overlay { .. } => None,
            _ => Some(WorkspaceStamps::of(desk.runtime.root_in(place)).await?),
        };
        let finished = desk.runtime.run(&task, place).await?;
        let written = if let Some(before) = before {
            before.written_since(&context.snapshot).await?
        } else {
            context.keep_written(scene).await?;
            context.kept_files()
        };

        let room = context.max_bytes.min(4 * MOST_BYTES) / 4;
        let [stdout, stderr] = [&finished.stdout, &finished.stderr].map(|it| end_of(it, room));
        let (files, mut warnings) = generated::shown(context, written, room * 3 / 2).await?;
        if is_discarded && !files.is_empty() {
            warnings
                .push("It ran in a copy, so these files are not kept; write them yourself.".into());
        }
        if finished.exit_code != Some(0) {
            warnings.push(super::sandbox_hint(desk));
        }
        let mut text = ending(&finished) + &super::notes(&warnings);
        for (name, stream) in [("stdout", &stdout), ("stderr", &stderr)] {
            text.extend((!stream.is_empty()).then(|| format!("\n{name}:\n{stream}")));
        }
        text.extend(files.iter().map(generated::GeneratedFile::text));
        let data = json!({
            "exit_code": finished.exit_code,
            "timed_out": finished.timed_out,
            "stdout": stdout,
            "stderr": stderr,
            "files": files,
            "warnings": warnings,
        });
        Ok(ToolOutput::new(text, data))
    }
}

impl RunConsole {
    async fn plan(&self, context: &ToolContext) -> Result<ConsolePlan> {
        let desk = context.desk()?;
        let application = super::application(desk)?;
        // A stage's copy has no protected files either.
        let withheld = if desk.runtime.sandbox.level.is_enforced() || desk.staging.is_some() {
            application.withheld_database_variables(&desk.workspace.repository.root, &desk.runtime)
        } else {
            Vec::new()
        };
        application
            .console_plan(&context.snapshot, &desk.settings.app, &self.words, &withheld)
            .await
    }
}

fn ending(finished: &TaskOutput) -> String {
    match finished.exit_code {
        _ if finished.timed_out => "It was ended at `limits.analyzer_seconds`.".to_owned(),
        Some(code) => format!("Exit code {code}."),
        None => "A signal ended it.".to_owned(),
    }
}
