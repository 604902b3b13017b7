use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::Effect;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfirmAction {
    /// What you are about to do.
    action: String,
}

#[async_trait]
impl Tool for ConfirmAction {
    const NAME: &'static str = "confirm_action";
    const DESCRIPTION: &'static str = "Asks the user before something that cannot be undone.";
    const EFFECT: Effect = Effect::Asks;

    fn can_work(desk: &ToolEnvironment) -> bool {
        desk.has_person
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        // The words are the model's, and must not pass for one of the gate's own questions.
        let question = format!("The agent asks whether to go on: {}", self.action);
        let confirmed = context.job.confirm(&question, context.patience()).await;
        Ok(ToolOutput::new(
            if confirmed { "Confirmed." } else { "Cancelled." },
            json!({"confirmed": confirmed}),
        ))
    }
}
