//! The `read_pull_request` tool, which reads a pull request with its comments.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::incoming;
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};

/// The arguments of a call to `read_pull_request`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadPullRequest {
    #[schemars(range(min = 1))]
    number: u64,
    /// How many comments to pass over.
    #[serde(default)]
    skip: usize,
}

/// One comment of the result, which is an [`incoming::discussion`].
#[derive(Serialize)]
struct PullRequestComment {
    id: u64,
    author: String,
    body: String,
    /// The file that it is about, if any.
    path: Option<String>,
    line: Option<usize>,
}

#[async_trait]
impl Tool for ReadPullRequest {
    const NAME: &'static str = "read_pull_request";
    const DESCRIPTION: &'static str =
        "Reads a pull or merge request: its description, branches, state and comments.";

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.hosting.forge.is_some()
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let forge = context.environment()?.hosting.forge()?;
        let pull = forge.pull_request(self.number).await?;
        let comments = forge.comments(&pull).await?.into_iter().map(|comment| {
            json!(PullRequestComment {
                id: comment.id,
                author: comment.author.login,
                body: comment.body,
                path: comment.path,
                line: comment.line,
            })
        });
        Ok(incoming::discussion(context, json!(pull), comments.collect(), self.skip))
    }
}
