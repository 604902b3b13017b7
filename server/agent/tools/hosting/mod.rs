//! Tools for the issues and pull requests of this repository.
//!
//! What they read passes through `incoming`, which bounds it and marks it as untrusted. What they
//! post passes through `outgoing`, and is declared in full so that a person can approve it.

mod add_issue_comment;
mod create_issue;
mod incoming;
mod outgoing;
mod read_issue;
mod read_pull_request;

use crate::dispatch::ToolRegistry;

/// Registers the tools for issues and pull requests.
pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<read_issue::ReadIssue>()
        .with::<create_issue::CreateIssue>()
        .with::<add_issue_comment::AddIssueComment>()
        .with::<read_pull_request::ReadPullRequest>()
}
