//! The `exec_command` tool, which runs a shell command.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::existing_folder;
use super::report::{CommandReport, CommandResult, wait_time};
use crate::dispatch::{Caller, Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use base::tool_error::{ErrorCode, ToolError};
use exec::{CodeLocation, DraftViewGuard, ShellCommand};

const LONGEST_MS: u64 = 600_000;
const DRAFT_VIEW_MS: u64 = 120_000;

/// The arguments of a call to `exec_command`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExecCommand {
    /// A line for the shell.
    cmd: String,
    /// The folder to run it in.
    #[serde(default)]
    #[schemars(extend("default" = "."))]
    workdir: String,
    /// When to end it and all that it started.
    #[schemars(range(min = 1, max = 600_000), extend("default" = 30_000))]
    timeout_ms: Option<u64>,
    /// How long to wait before answering that it is still running.
    #[schemars(range(min = 0, max = 30_000), extend("default" = 1_000))]
    yield_time_ms: Option<u64>,
    /// Of each stream. The end is kept.
    #[schemars(range(min = 1, max = 1_048_576), extend("default" = 65_536))]
    max_output_bytes: Option<usize>,
    /// Its input.
    #[serde(default)]
    stdin: String,
    /// Gives it a terminal, which write_stdin can type into.
    #[serde(default)]
    tty: bool,
    /// Further environment variables.
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// The command's state and output when the wait ended, and how long the call took.
#[derive(Serialize)]
struct ExecCommandResult {
    #[serde(flatten)]
    command: CommandResult,
    elapsed_ms: u128,
}

#[async_trait]
impl Tool for ExecCommand {
    const NAME: &'static str = "exec_command";
    const DESCRIPTION: &'static str = "Runs a shell command in the workspace. If you have write_stdin \
        and kill_session, one that is still running when the wait ends gives a session_id for them. \
        Put temporary files in $TMPDIR.";
    const EFFECT: Effect = Effect::Runs;
    const FOR_CLIENTS: &'static [&'static str] = &["max_output_bytes", "env"];

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.runner.runs_commands()
    }

    async fn written_lines(&self, _context: &ToolContext) -> Result<Vec<String>> {
        Ok(vec![self.cmd.clone(), self.stdin.clone()])
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        Ok(vec![Access::Run(context.environment()?.runner.assess(&self.command(context)?))])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let environment = context.environment()?;
        let started = Instant::now();
        let runner = &environment.runner;
        let view = environment.show_draft(&context.snapshot).await?;
        let usual = match context.caller {
            Caller::Agent if view.is_some() => DRAFT_VIEW_MS,
            Caller::Agent => LONGEST_MS,
            Caller::Client => 30_000,
        };
        let limit = Duration::from_millis(self.timeout_ms.unwrap_or(usual).clamp(1, LONGEST_MS));
        // A draft view is set anew for each command, so none may outlast its call.
        let wait =
            if view.is_some() { limit } else { wait_time(context, self.yield_time_ms, self.tty) };
        // A client finds these in each result.
        let level = &runner.sandbox.level;
        if context.caller == Caller::Agent && !level.is_enforced() {
            level.warnings().into_iter().for_each(|warning| context.job.warn(warning));
        }
        let place = view.as_ref().map_or(CodeLocation::Disk, DraftViewGuard::location);
        let session = runner.start(&self.command(context)?, place, limit, wait).await?;
        let command =
            CommandReport::of(context, &session, self.max_output_bytes).into_result(runner);
        let result = ExecCommandResult { command, elapsed_ms: started.elapsed().as_millis() };
        let mut output = ToolOutput::new(result.command.to_text(), json!(result));
        if matches!(place, CodeLocation::Copy { .. }) {
            output.text += "[It ran in a copy, and whatever it wrote there is discarded.]";
        }
        context.keep_written(view).await?;
        Ok(output)
    }
}

impl ExecCommand {
    /// Checks the arguments, and gives the command that they describe.
    pub(super) fn command(&self, context: &ToolContext) -> Result<ShellCommand> {
        let is_unusable = |(name, value): (&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        if self.cmd.trim().is_empty() || self.cmd.contains('\0') {
            bail!(ToolError::new(ErrorCode::InvalidArgument, "`cmd` is empty or holds a NUL"));
        } else if self.env.iter().any(is_unusable) {
            bail!(ToolError::new(
                ErrorCode::InvalidArgument,
                "`env` has an empty name, a = in one, or a NUL"
            ));
        } else if self.tty && context.environment()?.is_draft() {
            bail!(ToolError::new(
                ErrorCode::InvalidArgument,
                "nobody can type here; use `stdin`, not `tty`"
            ));
        }
        Ok(ShellCommand {
            line: self.cmd.clone(),
            folder: existing_folder(context, &context.path(&self.workdir)?)?,
            env: self.env.clone(),
            stdin: self.stdin.clone(),
            has_terminal: self.tty,
        })
    }
}
