//! Tools that commit the working tree and push it.
//!
//! `commit_and_push` adds to a branch that the remote has, and `create_pull_request` opens a pull
//! request. Both take their files from `candidates.rs`, which also refuses to publish credentials.
//! Commits are made in an index of our own and pushed by id, so that nothing staged goes along and
//! a failed push leaves no trace.

mod candidates;
mod commit_and_push;
mod create_pull_request;

pub(crate) use self::candidates::{CommitCandidates, inspect};
use anyhow::{Context, Result};

pub use self::create_pull_request::opened_in;
use agent::dispatch::{ToolEnvironment, ToolRegistry};
use repo::git::Remote;

/// Adds the publishing tools to a registry.
pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<commit_and_push::CommitAndPush>()
        .with::<create_pull_request::CreatePullRequest>()
}

fn remote(environment: &ToolEnvironment) -> Result<&Remote> {
    let remote =
        environment.hosting.location.as_ref().and_then(|location| location.remote.as_ref());
    remote.context("the repository has no remote to push to")
}
