//! The `create_issue` tool, which opens an issue.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::outgoing;
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};

/// The arguments of a call to `create_issue`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateIssue {
    title: String,
    /// In Markdown.
    #[serde(default)]
    body: String,
}

/// The issue that was opened.
#[derive(Serialize)]
struct CreateIssueResult {
    number: u64,
    url: String,
}

#[async_trait]
impl Tool for CreateIssue {
    const NAME: &'static str = "create_issue";
    const DESCRIPTION: &'static str =
        "Opens an issue in this project's tracker, for others to see.";
    const EFFECT: Effect = Effect::Publishes;

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.hosting.tracker.is_some()
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let opening =
            format!("Open this issue in {}?", context.environment()?.hosting.tracker()?.name());
        let issue = format!("{}\n\n{}", outgoing::title(&self.title)?, outgoing::body(&self.body)?);
        Ok(vec![Access::publish(&opening, issue.trim_end())])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let title = outgoing::title(&self.title)?;
        let body = outgoing::body(&self.body)?;
        let issue = context.environment()?.hosting.tracker()?.create_issue(&title, &body).await?;
        let result = CreateIssueResult { number: issue.number, url: issue.url };
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}

impl CreateIssueResult {
    fn to_text(&self) -> String {
        format!("Opened #{}: {}", self.number, self.url)
    }
}
