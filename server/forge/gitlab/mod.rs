//! The client for GitLab.
//!
//! This file implements [`Forge`] for merge requests, and `issues.rs` adds issues. `notes.rs` has
//! the comments of both, which GitLab calls notes and groups into discussions.

mod issues;
mod notes;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use self::notes::Discussion;
use crate::api::{Api, if_found, segment};
use crate::fields::{self, CommitId, ForgeAccount, oldest_first, user};
use crate::response::{failure, status_of};
use crate::{
    ChangedFile, Comment, Forge, ForgeLocation, ForgePatch, InlineComment, NewPullRequest,
    PullRequest, SummaryWriter, User,
};
use base::http;

/// The lowest access level that may push.
const DEVELOPER: u64 = 30;
const POLLS: u32 = 7;
const LONGEST_POLL: Duration = Duration::from_secs(4);

/// A client for one project on GitLab.
pub struct Gitlab {
    api: Api,
    name: String,
}

/// A merge request, as the API writes it.
#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    title: String,
    description: Option<String>,
    author: Option<ForgeAccount>,
    state: String,
    source_branch: String,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: u64,
    diff_refs: Option<DiffRefs>,
}

/// The commits of a merge request's diff: the merge base, the target's commit and the head.
#[derive(Deserialize)]
struct DiffRefs {
    #[serde(rename = "base_sha")]
    base: Option<CommitId>,
    #[serde(rename = "start_sha")]
    start: Option<CommitId>,
    #[serde(rename = "head_sha")]
    head: Option<CommitId>,
}

/// A changed file, as the API writes it.
#[derive(Deserialize)]
struct Diff {
    old_path: String,
    new_path: String,
    new_file: bool,
    deleted_file: bool,
    #[serde(rename = "diff")]
    hunks: Option<String>,
}

impl Gitlab {
    /// Makes the client for the project at `location`. Sends nothing yet.
    pub fn new(location: &ForgeLocation) -> Result<Self> {
        let base_path = format!("/projects/{}", segment(&location.repo)?);
        let api =
            Api::new("GitLab", &location.api, base_path, &location.token, location.options.clone());
        Ok(Self { api: api.with_token_in("private-token", "")?, name: location.name() })
    }

    /// Polls until the merge request has a diff. GitLab works out the diff of a new merge request
    /// in the background.
    async fn when_prepared(&self, mut request: MergeRequest) -> Result<PullRequest> {
        let number = request.iid;
        let url = request.web_url.clone();
        for polls in 0..POLLS {
            if let Some(pull) = request.into_record() {
                return Ok(pull);
            }
            tokio::time::sleep(http::backoff(polls).min(LONGEST_POLL)).await;
            request = self.api.get(&path(number, "")).await?;
        }
        let unready = || failure(format!("{url} exists, but GitLab has no diff for it yet"));
        Ok(request.into_record().ok_or_else(unready)?)
    }

    async fn note(&self, path: &str, body: &str) -> Result<()> {
        self.api.write(Method::POST, &format!("{path}/notes"), &json!({"body": body})).await
    }
}

#[async_trait]
impl Forge for Gitlab {
    async fn account(&self) -> Result<Option<String>> {
        match self.api.token.secret() {
            Some(_) => Ok(Some(user(self.api.get("/user").await?).login)),
            None => Ok(None),
        }
    }

    async fn can_write(&self, user: &User) -> Result<bool> {
        if user.login.is_empty() {
            return Ok(false);
        }
        let member = if_found(self.api.get(&format!("members/all/{}", user.id)).await)?;
        Ok(member.is_some_and(|member: Value| {
            let is_active = |key| member[key].as_str().is_none_or(|state| state == "active");
            member["access_level"].as_u64() >= Some(DEVELOPER)
                && ["state", "membership_state"].into_iter().all(is_active)
        }))
    }

    async fn default_branch(&self) -> Result<String> {
        fields::default_branch(&self.api).await
    }

    async fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.when_prepared(self.api.get(&path(number, "")).await?).await
    }

    async fn merge_base(&self, pull: &PullRequest) -> Result<String> {
        pull.merge_base.clone().context("GitLab knows of no commit that both branches have")
    }

    async fn commits(&self, pull: &PullRequest) -> Result<Vec<String>> {
        /// A commit, as the API writes it.
        #[derive(Deserialize)]
        struct Commit {
            id: CommitId,
        }
        let commits: Vec<Commit> = self.api.list(&path(pull.number, "/commits")).await?;
        Ok(commits.into_iter().map(|commit| commit.id.0).collect())
    }

    async fn changed_files(&self, pull: &PullRequest) -> Result<(Vec<ChangedFile>, bool)> {
        // Many versions answer a larger page of these with an internal error.
        let diffs: Vec<Diff> = self.api.list(&path(pull.number, "/diffs?per_page=30")).await?;
        let request: Value = self.api.get(&path(pull.number, "")).await?;
        let is_cut = request["changes_count"].as_str().is_some_and(|count| count.ends_with('+'));
        let files = diffs.into_iter().map(|diff| ChangedFile {
            old_path: (!diff.new_file).then_some(diff.old_path),
            new_path: (!diff.deleted_file).then_some(diff.new_path),
            patch: diff
                .hunks
                .as_deref()
                .filter(|hunks| hunks.contains("@@ -"))
                .map(ForgePatch::parse),
        });
        Ok((files.collect(), !is_cut))
    }

    async fn file(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let path = format!("repository/files/{}/raw?ref={}", segment(path)?, segment(commit)?);
        if_found(self.api.bytes(&path, "*/*").await)
    }

    async fn comments(&self, pull: &PullRequest) -> Result<Vec<Comment>> {
        let discussions: Vec<Discussion> =
            self.api.list(&path(pull.number, "/discussions")).await?;
        let mut all: Vec<_> = discussions.into_iter().flat_map(Discussion::into_comments).collect();
        all.sort_by_key(|(_, comment)| comment.id);
        Ok(oldest_first(all))
    }

    /// Drafts would make one review, but publishing them takes along all of that account's drafts.
    async fn post_review(
        &self,
        pull: &PullRequest,
        inline: &[InlineComment],
        summary: &SummaryWriter<'_>,
    ) -> Result<()> {
        let discussions = path(pull.number, "/discussions");
        let mut refused = Vec::new();
        for (index, comment) in inline.iter().enumerate() {
            let thread = json!({"body": comment.body, "position": notes::position(pull, comment)});
            match self.api.write(Method::POST, &discussions, &thread).await {
                Ok(()) => {}
                Err(error)
                    if status_of(&error)
                        .is_some_and(|status| matches!(status.as_u16(), 400 | 422)) =>
                {
                    tracing::warn!(
                        "a comment on {} goes in the summary, since {error}",
                        comment.path
                    );
                    refused.push(index);
                }
                Err(error) => {
                    let posted = index - refused.len();
                    bail!(
                        error.context(format!("{posted} of {} comments were posted", inline.len()))
                    );
                }
            }
        }
        self.note(&path(pull.number, ""), &summary(&refused)).await
    }

    async fn reply(&self, pull: &PullRequest, to: &Comment, body: &str) -> Result<()> {
        let thread = to.thread.as_deref().map(discussion).transpose()?;
        self.note(&path(pull.number, &thread.unwrap_or_default()), body).await
    }

    async fn resolve(&self, pull: &PullRequest, openers: &[&Comment]) -> Result<()> {
        for thread in openers.iter().filter_map(|opener| opener.thread.as_deref()) {
            let path = path(pull.number, &discussion(thread)?);
            self.api.write(Method::PUT, &path, &json!({"resolved": true})).await?;
        }
        Ok(())
    }

    async fn create_pull_request(&self, new: &NewPullRequest) -> Result<PullRequest> {
        let request = json!({
            "title": new.title,
            "description": new.body,
            "source_branch": new.branch,
            "target_branch": new.base_branch,
        });
        let request: MergeRequest = self.api.post("merge_requests", &request).await?;
        let opened = format!("{} was opened, but cannot be read back", request.web_url);
        self.when_prepared(request).await.context(opened)
    }
}

impl MergeRequest {
    fn into_record(self) -> Option<PullRequest> {
        let DiffRefs { base, start, head } = self.diff_refs?;
        Some(PullRequest {
            number: self.iid,
            url: self.web_url,
            title: self.title,
            body: self.description.unwrap_or_default(),
            author: user(self.author).login,
            state: match self.state.as_str() {
                "merged" => "merged",
                "closed" => "closed",
                _ => "open",
            },
            branch: self.source_branch,
            base_branch: self.target_branch,
            is_fork: self.source_project_id != Some(self.target_project_id),
            head: head?.0,
            head_ref: format!("refs/merge-requests/{}/head", self.iid),
            base: start?.0,
            merge_base: base.map(|id| id.0),
        })
    }
}

fn path(number: u64, rest: &str) -> String {
    format!("merge_requests/{number}{rest}")
}

fn discussion(id: &str) -> Result<String> {
    Ok(format!("/discussions/{}", segment(id)?))
}
