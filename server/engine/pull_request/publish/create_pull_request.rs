//! The `create_pull_request` tool.

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::candidates::{CommitCandidates, inspect, invalid};
use super::remote;
use crate::fix::RedGreenCheck;
use agent::dispatch::{Tool, ToolContext, ToolDispatcher, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use forge::{NewPullRequest, markdown};

const OPENED: &str = "Opened ";
/// The largest body that an agent may give. The rest of a forge's limit is for the red-green check.
const BODY_BYTES: usize = markdown::BODY_BYTES - 5_000;

/// The tool that commits the uncommitted changes on a branch, pushes it and opens a pull request.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreatePullRequest {
    /// It is the commit's message too.
    title: String,
    #[serde(default)]
    body: String,
    /// A new branch, or the current one.
    branch: String,
    /// The branch to merge into, if not the default one.
    base: Option<String>,
}

#[async_trait]
impl Tool for CreatePullRequest {
    const NAME: &'static str = "create_pull_request";
    const DESCRIPTION: &'static str = "Commits all uncommitted changes on a branch, pushes it and opens a pull request. Changed tests are run with and without the rest, and the results are added to its body.";
    const EFFECT: Effect = Effect::Publishes;

    fn can_work(environment: &ToolEnvironment) -> bool {
        remote(environment).is_ok()
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let (new, candidates) = self.prepare(context).await?;
        let opening = format!(
            "Push HEAD, with its unpushed commits, and these files to {:?}, and open a pull request into {:?} in {}?",
            new.branch,
            new.base_branch,
            context.environment()?.hosting.forge()?.name()
        );
        Ok(candidates.needs(&opening, &format!("{}\n\n{}", new.title, new.body)))
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let environment = context.environment()?;
        let repository = &environment.workspace.repository;
        let remote = remote(environment)?;
        let (mut new, candidates) = self.prepare(context).await?;
        let absent = || invalid(format!("{} has no branch {}", remote.name, new.base_branch));
        let target = repository.remote_tip(remote, &new.base_branch).await?.with_context(absent)?;
        repository.obtain(remote, &target, &repository.branch_ref(&new.base_branch).await?).await?;
        let start = repository
            .merge_base(&candidates.head, std::slice::from_ref(&target), &new.base_branch)
            .await;
        let start = start.unwrap_or_else(|_| context.base_commit.clone());
        let commit = candidates.commit(repository, &new.title).await?;
        ensure!(
            commit != start,
            invalid(format!("there is no change to propose.{}", candidates.remark()))
        );

        inspect(context.snapshot.workspace(), &commit, &target).await?;
        let red_green = RedGreenCheck::of(context, &start).await?;
        if let Some(lines) = red_green.lines() {
            let lines = lines.map(|line| format!("\n- {}", markdown::sanitize_line(&line)));
            new.body += &format!("\n\n### Red-green proof\n{}", lines.concat());
        }
        repository.push(remote, &commit, &new.branch).await?;
        let new_branch =
            Some(new.branch.as_str()).filter(|name| candidates.branch.as_deref() != Some(name));
        if let Err(error) =
            repository.adopt(&candidates.checkout, &commit, &candidates.paths, new_branch).await
        {
            context.job.warn(format!("the checkout does not follow what was pushed: {error:#}"));
        }
        let opened = environment.hosting.forge()?.create_pull_request(&new).await;
        let opened = opened.with_context(|| {
            format!("{} was pushed, but no pull request was opened", new.branch)
        })?;

        let account = red_green.lines().unwrap_or_default().join(" ");
        let text =
            format!("{OPENED}{} from {}.{} {account}", opened.url, new.branch, candidates.remark());
        let data = json!({
            "number": opened.number,
            "url": opened.url,
            "branch": new.branch,
            "commit_sha": commit,
            "files": candidates.paths,
            "proof": red_green,
        });
        Ok(ToolOutput::new(text.trim_end(), data))
    }
}

impl CreatePullRequest {
    async fn prepare(&self, context: &ToolContext) -> Result<(NewPullRequest, CommitCandidates)> {
        let environment = context.environment()?;
        let branch = &self.branch;
        let repository = &environment.workspace.repository;
        let name = repository.branch_ref(branch).await?;
        let title = markdown::plain(&self.title);
        let body = markdown::sanitize(&self.body);
        ensure!(
            (1..=255).contains(&title.chars().count()),
            invalid("`title` must have 1 to 255 characters")
        );
        ensure!(body.len() <= BODY_BYTES, invalid(format!("`body` is over {BODY_BYTES} bytes")));
        let default = environment.hosting.forge()?.default_branch().await?;
        let base_branch = self.base.clone().unwrap_or(default.clone());
        ensure!(
            *branch != default && *branch != base_branch,
            invalid(format!("nothing is pushed to {branch}; name a new branch"))
        );
        let candidates = CommitCandidates::of(&context.snapshot).await?;
        if candidates.branch.as_ref() != Some(branch) {
            let is_taken = repository.commit_if_any(&name).await?.is_some()
                || repository.remote_tip(remote(environment)?, branch).await?.is_some();
            ensure!(
                !is_taken,
                invalid(format!(
                    "there is a branch {branch} already; name another, or use commit_and_push"
                ))
            );
        }
        Ok((NewPullRequest { title, body, branch: branch.clone(), base_branch }, candidates))
    }
}

/// The address of the last pull request that an agent opened through this dispatcher.
pub fn opened_in(dispatcher: &ToolDispatcher) -> Option<String> {
    dispatcher.history().into_iter().rev().find_map(|(request, text)| {
        let rest = text.strip_prefix(OPENED).filter(|_| request.name == CreatePullRequest::NAME)?;
        rest.split(' ').next().map(str::to_owned)
    })
}
