//! The `ask_user` tool, which puts a question to the user.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::Effect;

/// The arguments of a call to `ask_user`.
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

/// What the user answered.
#[derive(Serialize)]
struct AskUserResult {
    /// The chosen options or the user's own words; `None` if there was no answer.
    answer: Option<Vec<String>>,
}

#[async_trait]
impl Tool for AskUser {
    const NAME: &'static str = "ask_user";
    const DESCRIPTION: &'static str = "Asks the user to choose, when the code cannot tell you. They may answer in their own words.";
    const EFFECT: Effect = Effect::Asks;

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.has_person
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let answer = context
            .job
            .choose(&self.question, &self.options, self.multiple, context.approval_timeout())
            .await;
        let result = AskUserResult { answer };
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}

impl AskUserResult {
    fn to_text(&self) -> String {
        match &self.answer {
            Some(choices) => choices.join("\n"),
            None => "The user gave no answer.".to_owned(),
        }
    }
}
