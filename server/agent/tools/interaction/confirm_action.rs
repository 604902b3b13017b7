//! The `confirm_action` tool, which asks the user for a yes or a no.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::Effect;

/// The arguments of a call to `confirm_action`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfirmAction {
    /// What you are about to do.
    action: String,
}

/// Whether the user agreed.
#[derive(Serialize)]
struct ConfirmActionResult {
    confirmed: bool,
}

#[async_trait]
impl Tool for ConfirmAction {
    const NAME: &'static str = "confirm_action";
    const DESCRIPTION: &'static str = "Asks the user before something that cannot be undone.";
    const EFFECT: Effect = Effect::Asks;

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.has_person
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        // The words are the model's, and must not pass for one of the dispatcher's questions.
        let question = format!("The agent asks whether to go on: {}", self.action);
        let confirmed = context.job.confirm(&question, context.approval_timeout()).await;
        let text = if confirmed { "Confirmed." } else { "Cancelled." };
        Ok(ToolOutput::new(text, json!(ConfirmActionResult { confirmed })))
    }
}
