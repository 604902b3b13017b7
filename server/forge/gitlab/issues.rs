//! GitLab's issues, which are numbered apart from its merge requests.

use anyhow::Result;
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::Gitlab;
use super::notes::Note;
use crate::fields::{ForgeAccount, user};
use crate::{Issue, IssueTracker};
use base::tool_error::{ErrorCode, ToolError};

/// An issue, as the API writes it.
#[derive(Deserialize)]
struct ApiIssue {
    iid: u64,
    web_url: String,
    title: String,
    description: Option<String>,
    author: Option<ForgeAccount>,
    state: String,
    labels: Vec<String>,
}

#[async_trait]
impl IssueTracker for Gitlab {
    fn name(&self) -> String {
        self.name.clone()
    }

    async fn issue(&self, number: u64) -> Result<Issue> {
        let found: ApiIssue = self.api.get(&format!("issues/{number}")).await.map_err(|error| {
            if ToolError::of(&error).code != ErrorCode::NotFound {
                return error;
            }
            error.context(format!("no issue #{number}; for a merge request, use read_pull_request"))
        })?;
        let path = format!("issues/{number}/notes?order_by=created_at&sort=asc");
        let notes = self.api.first(&path, usize::MAX, Note::is_published).await?;
        Ok(Issue {
            remarks: notes.into_iter().map(Note::into_issue_comment).collect(),
            ..found.into()
        })
    }

    async fn open_issues(&self, limit: usize) -> Result<Vec<Issue>> {
        let found = self.api.first("issues?state=opened", limit, |_: &ApiIssue| true).await?;
        Ok(found.into_iter().map(Issue::from).collect())
    }

    async fn create_issue(&self, title: &str, body: &str) -> Result<Issue> {
        let issue = json!({"title": title, "description": body});
        Ok(self.api.post::<ApiIssue>("issues", &issue).await?.into())
    }

    async fn comment_on_issue(&self, number: u64, body: &str) -> Result<()> {
        self.note(&format!("issues/{number}"), body).await
    }
}

impl From<ApiIssue> for Issue {
    fn from(found: ApiIssue) -> Self {
        Self {
            number: found.iid,
            url: found.web_url,
            title: found.title,
            body: found.description.unwrap_or_default(),
            author: user(found.author).login,
            state: found.state.replace("opened", "open"),
            labels: found.labels,
            remarks: Vec::new(),
        }
    }
}
