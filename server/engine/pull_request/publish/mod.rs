//! Tools that commit the working tree and push it.

mod candidates;
mod commit_and_push;
mod create_pull_request;

use anyhow::{Context, Result};

pub use self::create_pull_request::opened_in;
use agent::dispatch::{ToolEnvironment, ToolRegistry};
use repo::git::Remote;

pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<commit_and_push::CommitAndPush>()
        .with::<create_pull_request::CreatePullRequest>()
}

fn remote(desk: &ToolEnvironment) -> Result<&Remote> {
    let remote = desk.hosting.location.as_ref().and_then(|location| location.remote.as_ref());
    remote.context("the repository has no remote to push to")
}
