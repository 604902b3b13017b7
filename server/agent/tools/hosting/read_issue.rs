//! The `read_issue` tool, which reads one issue or lists the open ones.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::incoming::{self, UNTRUSTED};
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use forge::IssueTracker;

const LISTED: usize = 30;

/// The arguments of a call to `read_issue`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReadIssue {
    /// Leave it out to list the newest open issues.
    #[schemars(range(min = 1))]
    number: Option<u64>,
    /// How many comments to pass over.
    skip: usize,
}

/// The newest open issues, for a call that names none. One issue is an [`incoming::discussion`].
#[derive(Serialize)]
struct IssueListResult {
    issues: Vec<ListedIssue>,
    truncated: bool,
    warnings: [&'static str; 1],
}

/// One issue of the list.
#[derive(Serialize)]
struct ListedIssue {
    number: u64,
    url: String,
    title: String,
    author: String,
    labels: Vec<String>,
}

#[async_trait]
impl Tool for ReadIssue {
    const NAME: &'static str = "read_issue";
    const DESCRIPTION: &'static str = "Reads an issue of this project, with its comments.";

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.hosting.tracker.is_some()
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let tracker = context.environment()?.hosting.tracker()?;
        let Some(number) = self.number else { return list(tracker).await };
        let mut issue = tracker.issue(number).await?;
        let comments = issue.remarks.drain(..).map(|comment| json!(comment)).collect();
        Ok(incoming::discussion(context, json!(issue), comments, self.skip))
    }
}

async fn list(tracker: &dyn IssueTracker) -> Result<ToolOutput> {
    let mut issues = tracker.open_issues(LISTED + 1).await?;
    let is_cut = issues.len() > LISTED;
    issues.truncate(LISTED);
    let which = match issues.len() {
        0 => "There are no open issues",
        _ if is_cut => "The newest open issues",
        _ => "The open issues",
    };
    let mut text = format!("{UNTRUSTED}\n\n{which} of {}.\n", tracker.name());
    let mut rows = vec![];
    for issue in issues {
        let title = incoming::title(&issue.title);
        text += &format!("#{} {title} {}\n", issue.number, json!(issue.labels));
        rows.push(ListedIssue {
            number: issue.number,
            url: issue.url,
            title,
            author: issue.author,
            labels: issue.labels,
        });
    }
    let result = IssueListResult { issues: rows, truncated: is_cut, warnings: [UNTRUSTED] };
    Ok(ToolOutput::new(text, json!(result)))
}
