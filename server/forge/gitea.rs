//! The client for Gitea.

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{if_found, segment, segments};
use crate::fields::{self, ForgeAccount, Timestamp, comment, oldest_first};
use crate::github_like::{ApiReview, GithubLike, GithubLikeApi};
use crate::response::{failure, status_of};
use crate::{
    ChangedFile, Comment, CommentKind, Forge, ForgeLocation, InlineComment, IssueTracker,
    NewPullRequest, PullRequest, SummaryWriter, User, whole_diff,
};

const REQUESTS_AT_ONCE: usize = 4;

/// A client for one repository on Gitea.
pub struct Gitea(GithubLikeApi);

/// An inline comment, as the API writes it.
#[derive(Deserialize)]
struct LineComment {
    id: u64,
    user: Option<ForgeAccount>,
    body: String,
    created_at: Timestamp,
    path: String,
    /// The line in the new file, or 0.
    position: usize,
    /// The line in the old file, or 0.
    original_position: usize,
    diff_hunk: Option<String>,
}

impl Gitea {
    /// Makes the client for the repository at `location`. Sends nothing yet.
    pub fn new(location: &ForgeLocation) -> Result<Self> {
        GithubLikeApi::new(location).map(Self)
    }

    /// Works out whether a user can write, where Gitea does not say. Anyone may list who can be
    /// assigned: those who can write, and all members of the teams. With `needs_team`, the user is
    /// known not to write as a collaborator.
    async fn infer_can_write(&self, user: &User, needs_team: bool) -> Result<bool> {
        let api = &self.0.api;
        let has_user = |users: Vec<Value>| users.iter().any(|listed| listed["id"] == user.id);
        if !has_user(api.get("assignees").await?) {
            return Ok(false);
        }
        let teams: Vec<Value> = match api.get("teams").await {
            // Its owner is a person.
            Err(error) if status_of(&error) == Some(StatusCode::METHOD_NOT_ALLOWED) => {
                return Ok(!needs_team);
            }
            teams => teams?,
        };
        let writes = |team: &&Value| {
            matches!(team["permission"].as_str(), Some("admin" | "owner"))
                || matches!(
                    team["units_map"]["repo.code"].as_str(),
                    Some("write" | "admin" | "owner")
                )
        };
        if teams.iter().all(|team| writes(&team)) {
            return Ok(true);
        }
        let mut is_sure = needs_team;
        for id in teams.iter().filter(writes).filter_map(|team| team["id"].as_u64()) {
            match api.list(&format!("/teams/{id}/members")).await.map(has_user) {
                Ok(true) => return Ok(true),
                Ok(false) => {}
                Err(error) if status_of(&error).is_some_and(|status| status.is_client_error()) => {
                    is_sure = false;
                }
                Err(error) => return Err(error),
            }
        }
        let unknown = format!(
            "cannot tell whether {} can write, since some teams of this repository cannot; that \
             takes a GITEA_TOKEN of an owner of the organisation, with the scope read:organization",
            user.login
        );
        ensure!(is_sure, failure(unknown));
        Ok(false)
    }

    /// Whether our account has a draft review on the pull request. Any review that the account
    /// posts would publish its draft too.
    async fn has_draft(&self, pull: &PullRequest) -> Result<bool> {
        let (reviews, account) = tokio::try_join!(self.0.reviews(pull), self.0.account())?;
        let mut drafts = reviews.into_iter().filter(ApiReview::is_pending);
        Ok(drafts.any(|draft| draft.user.is_some_and(|user| user.login == account)))
    }

    async fn with_comments(
        &self,
        pull: u64,
        review: ApiReview,
    ) -> Result<Vec<(Timestamp, Comment)>> {
        let mut inline: Vec<LineComment> = Vec::new();
        if !review.is_pending() && review.comments_count != Some(0) {
            inline =
                self.0.api.get(&format!("pulls/{pull}/reviews/{}/comments", review.id)).await?;
        }
        inline.sort_by_key(|comment| comment.id);
        let inline = inline.into_iter().map(LineComment::into_comment);
        Ok(review.into_comment().into_iter().chain(inline).collect())
    }
}

impl GithubLike for Gitea {
    fn common(&self) -> &GithubLikeApi {
        &self.0
    }
}

#[async_trait]
impl Forge for Gitea {
    async fn account(&self) -> Result<Option<String>> {
        self.0.account().await
    }

    async fn can_write(&self, user: &User) -> Result<bool> {
        match self.0.can_write(user).await {
            // The answer leaves out what a team grants for the code alone.
            Ok(false) if !user.login.is_empty() => self.infer_can_write(user, true).await,
            // Only an administrator may ask about others.
            Err(error) if status_of(&error) == Some(StatusCode::FORBIDDEN) => {
                self.infer_can_write(user, false).await
            }
            known => known,
        }
    }

    async fn default_branch(&self) -> Result<String> {
        fields::default_branch(&self.0.api).await
    }

    async fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.0.pull_request(number).await
    }

    async fn merge_base(&self, pull: &PullRequest) -> Result<String> {
        pull.merge_base.clone().context("Gitea knows of no commit that both branches have")
    }

    async fn commits(&self, pull: &PullRequest) -> Result<Vec<String>> {
        let path = format!("pulls/{}/commits?verification=false&files=false", pull.number);
        self.0.commits(&path).await
    }

    async fn changed_files(&self, pull: &PullRequest) -> Result<(Vec<ChangedFile>, bool)> {
        let diff = self.0.api.bytes(&format!("pulls/{}.diff", pull.number), "*/*").await?;
        Ok((whole_diff::files(&String::from_utf8_lossy(&diff))?, true))
    }

    async fn file(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let path = format!("raw/{}?ref={}", segments(path)?, segment(commit)?);
        if_found(self.0.api.bytes(&path, "*/*").await)
    }

    async fn comments(&self, pull: &PullRequest) -> Result<Vec<Comment>> {
        let reviews = futures::stream::iter(self.0.reviews(pull).await?);
        let reviews = reviews.map(|review| self.with_comments(pull.number, review));
        let mut all = reviews.buffered(REQUESTS_AT_ONCE).try_concat().await?;
        all.extend(self.0.conversation(pull.number).await?);
        Ok(oldest_first(all))
    }

    async fn post_review(
        &self,
        pull: &PullRequest,
        inline: &[InlineComment],
        summary: &SummaryWriter<'_>,
    ) -> Result<()> {
        if self.has_draft(pull).await? {
            bail!(failure(
                "the token's account has a draft review here; submit or delete it".to_owned()
            ));
        }
        let inline_json = |comment: &InlineComment| {
            let InlineComment { path, body, last_line, .. } = comment;
            json!({"path": path, "body": body, "new_position": last_line})
        };
        let comments: Vec<_> = inline.iter().map(inline_json).collect();
        self.0.post_review(pull, &summary(&[]), &comments).await
    }

    /// There is no reply, but comments on the same line are shown as one thread.
    async fn reply(&self, pull: &PullRequest, to: &Comment, body: &str) -> Result<()> {
        let place = to.thread.as_ref().and_then(|thread| {
            let (side, rest) = thread.split_once(' ')?;
            let (line, path) = rest.split_once(' ')?;
            Some(json!({"path": path, "body": body, side: line.parse::<usize>().ok()?}))
        });
        match place {
            Some(comment) if !self.has_draft(pull).await? => {
                self.0.post_review(pull, "", &[comment]).await
            }
            _ => self.comment_on_issue(pull.number, body).await,
        }
    }

    async fn resolve(&self, _: &PullRequest, openers: &[&Comment]) -> Result<()> {
        for opener in openers {
            let path = format!("pulls/comments/{}/resolve", opener.id);
            match self.0.api.write(Method::POST, &path, &json!({})).await {
                Err(error)
                    if status_of(&error)
                        .is_some_and(|status| matches!(status.as_u16(), 404 | 405)) =>
                {
                    bail!(failure(
                        "Gitea's API cannot resolve threads before version 1.26".to_owned()
                    ))
                }
                result => result?,
            }
        }
        Ok(())
    }

    async fn create_pull_request(&self, new: &NewPullRequest) -> Result<PullRequest> {
        self.0.create_pull_request(new).await
    }
}

impl LineComment {
    /// Gitea has no thread ids, so the thread's key is the side, the line and the path.
    fn into_comment(self) -> (Timestamp, Comment) {
        let line = Some(self.position).filter(|line| *line > 0);
        let side = if line.is_some() { "new_position" } else { "old_position" };
        let comment = Comment {
            thread: Some(format!(
                "{side} {} {}",
                line.unwrap_or(self.original_position),
                self.path
            )),
            path: Some(self.path),
            line,
            hunk: self.diff_hunk.filter(|hunk| !hunk.is_empty()),
            ..comment(self.id, CommentKind::Inline, self.user, self.body)
        };
        (self.created_at, comment)
    }
}
