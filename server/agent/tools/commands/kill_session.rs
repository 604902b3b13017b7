//! The `kill_session` tool, which ends a running command.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::report::{CommandReport, CommandResult, CommandStatus, LONGEST_WAIT_MS};
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::Effect;
use exec::Signal;

/// The arguments of a call to `kill_session`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KillSession {
    session_id: String,
    #[serde(default)]
    signal: Signal,
    /// How long the signal has to work before KILL follows.
    #[schemars(range(min = 0, max = 30_000), extend("default" = 5_000))]
    wait_ms: Option<u64>,
    /// Of each stream. The end is kept.
    #[schemars(range(min = 1, max = 1_048_576), extend("default" = 65_536))]
    max_output_bytes: Option<usize>,
}

/// The command's last output, and what was done to end it.
#[derive(Serialize)]
struct KillSessionResult {
    #[serde(flatten)]
    command: CommandResult,
    /// Whether this call ended it.
    killed: bool,
    /// Whether its session has been forgotten.
    evicted: bool,
    /// `None` if it had ended already.
    signal_sent: Option<&'static str>,
}

#[async_trait]
impl Tool for KillSession {
    const NAME: &'static str = "kill_session";
    const DESCRIPTION: &'static str =
        "Ends a command and all that it started, and gives its last output.";
    const EFFECT: Effect = Effect::Runs;
    const FOR_CLIENTS: &'static [&'static str] = &["signal", "wait_ms", "max_output_bytes"];

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.runner.runs_commands() && !environment.is_draft()
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let runner = &context.environment()?.runner;
        let session = runner.sessions.find(&self.session_id)?;
        let grace = Duration::from_millis(self.wait_ms.unwrap_or(5_000).min(LONGEST_WAIT_MS));
        let sent =
            if session.has_ended() { None } else { Some(session.stop(self.signal, grace).await) };
        let has_ended = session.has_ended();
        let mut report = CommandReport::of(context, &session, self.max_output_bytes);
        report.status = match sent {
            None => CommandStatus::Exited,
            Some(_) if !has_ended => CommandStatus::Terminating,
            Some(Signal::Kill) => CommandStatus::Killed,
            Some(_) => CommandStatus::Terminated,
        };
        if has_ended {
            runner.sessions.forget(&session.id);
        }
        let result = KillSessionResult {
            command: report.into_result(runner),
            killed: sent.is_some() && has_ended,
            evicted: has_ended,
            signal_sent: sent.map(Signal::name),
        };
        Ok(ToolOutput::new(result.command.to_text(), json!(result)))
    }
}
