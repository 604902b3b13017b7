//! The `add_issue_comment` tool, which posts a comment on an issue.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::outgoing;
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use base::tool_error::{ErrorCode, ToolError};

/// The arguments of a call to `add_issue_comment`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddIssueComment {
    #[schemars(range(min = 1))]
    number: u64,
    /// In Markdown.
    body: String,
}

/// The issue that was commented on.
#[derive(Serialize)]
struct AddIssueCommentResult {
    number: u64,
}

#[async_trait]
impl Tool for AddIssueComment {
    const NAME: &'static str = "add_issue_comment";
    const DESCRIPTION: &'static str = "Comments on an issue, for others to see.";
    const EFFECT: Effect = Effect::Publishes;

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.hosting.tracker.is_some()
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let tracker = context.environment()?.hosting.tracker()?;
        let body = outgoing::body(&self.body)?;
        ensure!(
            !body.is_empty(),
            ToolError::new(ErrorCode::InvalidArgument, "the comment is empty")
        );
        let opening = format!("Post this comment on #{} in {}?", self.number, tracker.name());
        Ok(vec![Access::publish(&opening, &body)])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let Self { number, body } = self;
        context
            .environment()?
            .hosting
            .tracker()?
            .comment_on_issue(number, &outgoing::body(&body)?)
            .await?;
        let result = AddIssueCommentResult { number };
        Ok(ToolOutput::new(format!("Commented on #{number}."), json!(result)))
    }
}
