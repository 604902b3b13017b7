//! The `commit_and_push` tool.

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::candidates::{CommitCandidates, inspect, invalid};
use super::remote;
use agent::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::outcome::describe;
use base::policy::{Access, Effect};
use base::text::count;
use forge::markdown;
use repo::git::Head;

/// The tool that commits the uncommitted changes onto a branch of the remote, and pushes them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommitAndPush {
    /// The pull request's branch, as read_pull_request gives it.
    branch: String,
    message: String,
}

#[async_trait]
impl Tool for CommitAndPush {
    const NAME: &'static str = "commit_and_push";
    const DESCRIPTION: &'static str = "Commits all uncommitted changes onto the tip of a branch that the remote has, and pushes them. It never forces, and never pushes to the default branch.";
    const EFFECT: Effect = Effect::Publishes;

    fn can_work(environment: &ToolEnvironment) -> bool {
        remote(environment).is_ok()
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let environment = context.environment()?;
        let branch = &self.branch;
        environment.workspace.repository.branch_ref(branch).await?;
        ensure!(!self.message.trim().is_empty(), invalid("`message` is empty"));
        let is_default = environment.hosting.forge()?.default_branch().await? == *branch;
        ensure!(
            !is_default,
            invalid(format!("{branch} is the default branch; use create_pull_request"))
        );
        let candidates = CommitCandidates::of(&context.snapshot).await?;
        let earlier = if candidates.branch.as_ref() == Some(branch) {
            ", with its unpushed commits,"
        } else {
            ""
        };
        let opening = format!(
            "Commit these files and push them{earlier} to {branch:?} on {}?",
            remote(environment)?.name
        );
        Ok(candidates.needs(&opening, &markdown::message(&self.message)))
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let environment = context.environment()?;
        let branch = &self.branch;
        let repository = &environment.workspace.repository;
        let remote = remote(environment)?;
        let candidates = CommitCandidates::of(&context.snapshot).await?;
        let message = markdown::message(&self.message);
        let absent =
            || invalid(format!("{} has no branch {branch}; use create_pull_request", remote.name));
        let tip = repository.remote_tip(remote, branch).await?.with_context(absent)?;
        repository.obtain(remote, &tip, &repository.branch_ref(branch).await?).await?;

        let is_current = candidates.branch.as_ref() == Some(branch);
        let local = candidates.commit(repository, &message).await?;
        let pushed = if candidates.head == tip
            || (is_current && repository.is_ancestor(&tip, &candidates.head).await?)
        {
            local.clone()
        } else if candidates.paths.is_empty() {
            tip.clone()
        } else {
            ensure!(
                !is_current || repository.is_ancestor(&candidates.head, &tip).await?,
                invalid(format!(
                    "{branch} has diverged from {}; a person has to rebase it",
                    remote.name
                ))
            );
            repository.commit_tree(&repository.replay(&local, &tip).await?, &tip, &message).await?
        };
        ensure!(
            pushed != tip,
            invalid(format!("there is nothing to push.{}", candidates.remark()))
        );
        inspect(context.snapshot.workspace(), &pushed, &tip).await?;
        repository.push(remote, &pushed, branch).await?;

        let mut text = format!(
            "Pushed {pushed:.12} to {branch}, with {}.",
            count(candidates.paths.len(), "file")
        );
        // Another branch of the user's must not gain a commit.
        let is_ours = candidates.branch.as_ref().is_none_or(|name| name.starts_with("secondlook/"));
        let follow = async {
            ensure!(
                is_current || is_ours,
                "it is on another branch, so the changes stay uncommitted there"
            );
            repository.adopt(&candidates.checkout, &local, &candidates.paths, None).await?;
            if is_current && pushed != local {
                let adopted = Head { commit: Some(local.clone()), ..candidates.checkout.clone() };
                repository.move_checkout(&adopted, &pushed).await
            } else {
                Ok(())
            }
        };
        if let Err(error) = follow.await {
            text += &format!(" The checkout does not follow: {}.", describe(&error));
        }
        let data = json!({"branch": branch, "commit_sha": pushed, "files": candidates.paths});
        Ok(ToolOutput::new(text + &candidates.remark(), data))
    }
}
