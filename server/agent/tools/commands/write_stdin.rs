//! The `write_stdin` tool, which types into a running command and reads its new output.

use anyhow::{Result, bail};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::report::{CommandReport, wait_time};
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::Effect;
use base::tool_error::{ErrorCode, ToolError};

/// The arguments of a call to `write_stdin`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteStdin {
    session_id: String,
    /// What to type. Leave it out to only read.
    #[serde(default)]
    chars: String,
    /// How long to wait for the command to end.
    #[schemars(range(min = 0, max = 30_000), extend("default" = 1_000))]
    yield_time_ms: Option<u64>,
    /// Of each stream. The end is kept.
    #[schemars(range(min = 1, max = 1_048_576), extend("default" = 65_536))]
    max_output_bytes: Option<usize>,
}

#[async_trait]
impl Tool for WriteStdin {
    const NAME: &'static str = "write_stdin";
    const DESCRIPTION: &'static str =
        "Gives a command's new output, and can first type into one that was started with tty.";
    const EFFECT: Effect = Effect::Runs;
    const FOR_CLIENTS: &'static [&'static str] = &["max_output_bytes"];

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.runner.runs_commands() && !environment.is_draft()
    }

    async fn written_lines(&self, _context: &ToolContext) -> Result<Vec<String>> {
        Ok(vec![self.chars.clone()])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let runner = &context.environment()?.runner;
        let session = runner.sessions.find(&self.session_id)?;
        let types = !self.chars.is_empty();
        if types && session.has_ended() {
            let message = "the command has ended; leave `chars` out to read its last output";
            bail!(ToolError::new(ErrorCode::SessionClosed, message));
        } else if types && !session.has_terminal {
            bail!(ToolError::new(
                ErrorCode::SessionClosed,
                "its input is closed; start it with `tty`"
            ));
        }
        session.write(&self.chars);
        session.wait(wait_time(context, self.yield_time_ms, types)).await;
        let result =
            CommandReport::of(context, &session, self.max_output_bytes).into_result(runner);
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}
