use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::Effect;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AskUser {
    question: String,
    #[serde(default)]
    options: Vec<String>,
    /// Whether several options may be chosen.
    #[serde(default)]
    multiple: bool,
}

#[async_trait]
impl Tool for AskUser {
    const NAME: &'static str = "ask_user";
    const DESCRIPTION: &'static str = "Asks the user to choose, when the code cannot tell you. They may answer in their own words.";
    const EFFECT: Effect = Effect::Asks;

    fn can_work(desk: &ToolEnvironment) -> bool {
        desk.has_person
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let answer = context
            .job
            .choose(&self.question, &self.options, self.multiple, context.patience())
            .await;
        let text =
            answer.as_ref().map_or("The user gave no answer.".to_owned(), |it| it.join("\n"));
        Ok(ToolOutput::new(text, json!({"answer": answer})))
    }
}
