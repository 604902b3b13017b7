use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::incoming;
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadPullRequest {
    #[schemars(range(min = 1))]
    number: u64,
    /// How many comments to pass over.
    #[serde(default)]
    skip: usize,
}

#[async_trait]
impl Tool for ReadPullRequest {
    const NAME: &'static str = "read_pull_request";
    const DESCRIPTION: &'static str =
        "Reads a pull or merge request: its description, branches, state and comments.";

    fn can_work(desk: &ToolEnvironment) -> bool {
        desk.hosting.forge.is_some()
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let forge = context.desk()?.hosting.forge()?;
        let pull = forge.pull_request(self.number).await?;
        let comments = forge.comments(&pull).await?.into_iter().map(|it| {
            json!({"id": it.id, "author": it.author.login, "body": it.body, "path": it.path, "line": it.line})
        });
        Ok(incoming::discussion(context, json!(pull), comments.collect(), self.skip))
    }
}
