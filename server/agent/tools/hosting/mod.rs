//! Tools for the issues and pull requests of this repository.

mod add_issue_comment;
mod create_issue;
mod incoming;
mod outgoing;
mod read_issue;
mod read_pull_request;

use crate::dispatch::ToolRegistry;

pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<read_issue::ReadIssue>()
        .with::<create_issue::CreateIssue>()
        .with::<add_issue_comment::AddIssueComment>()
        .with::<read_pull_request::ReadPullRequest>()
}
