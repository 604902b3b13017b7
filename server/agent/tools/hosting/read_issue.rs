use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::incoming::{self, UNTRUSTED};
use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use forge::IssueTracker;

const LISTED: usize = 30;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReadIssue {
    /// Leave it out to list the newest open issues.
    #[schemars(range(min = 1))]
    number: Option<u64>,
    /// How many comments to pass over.
    skip: usize,
}

#[async_trait]
impl Tool for ReadIssue {
    const NAME: &'static str = "read_issue";
    const DESCRIPTION: &'static str = "Reads an issue of this project, with its comments.";

    fn can_work(desk: &ToolEnvironment) -> bool {
        desk.hosting.tracker.is_some()
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let tracker = context.desk()?.hosting.tracker()?;
        let Some(number) = self.number else { return list(tracker).await };
        let mut issue = tracker.issue(number).await?;
        let comments = issue.remarks.drain(..).map(|it| json!(it)).collect();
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
    let (mut text, mut rows) = (format!("{UNTRUSTED}\n\n{which} of {}.\n", tracker.name()), vec![]);
    for issue in issues {
        let title = incoming::title(&issue.title);
        text += &format!("#{} {title} {}\n", issue.number, json!(issue.labels));
        rows.push(json!({
            "number": issue.number,
            "url": issue.url,
            "title": title,
            "author": issue.author,
            "labels": issue.labels,
        }));
    }
    Ok(ToolOutput::new(text, json!({"issues": rows, "truncated": is_cut, "warnings": [UNTRUSTED]})))
}
