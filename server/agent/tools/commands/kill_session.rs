use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::report::{CommandReport, LONGEST_WAIT_MS};
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::Effect;
use exec::Signal;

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

#[async_trait]
impl Tool for KillSession {
    const NAME: &'static str = "kill_session";
    const DESCRIPTION: &'static str =
        "Ends a command and all that it started, and gives its last output.";
    const EFFECT: Effect = Effect::Runs;
    const FOR_CLIENTS: &'static [&'static str] = &["signal", "wait_ms", "max_output_bytes"];

    fn can_work(desk: &ToolEnvironment) -> bool {
        desk.runtime.runs_commands() && desk.staging.is_none()
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let runtime = &context.desk()?.runtime;
        let session = runtime.sessions.find(&self.session_id)?;
        let patience = Duration::from_millis(self.wait_ms.unwrap_or(5_000).min(LONGEST_WAIT_MS));
        let sent = if session.has_ended() {
            None
        } else {
            Some(session.stop(self.signal, patience).await)
        };
        let has_ended = session.has_ended();
        let mut report = CommandReport::of(context, &session, self.max_output_bytes);
        report.status = match sent {
            None => "exited",
            Some(_) if !has_ended => "terminating",
            Some(Signal::Kill) => "killed",
            Some(_) => "terminated",
        };
        if has_ended {
            runtime.sessions.forget(&session.id);
        }
        let mut output = report.output(runtime);
        output.data["killed"] = json!(sent.is_some() && has_ended);
        output.data["evicted"] = json!(has_ended);
        output.data["signal_sent"] = json!(sent.map(Signal::name));
        Ok(output)
    }
}
