//! The part of GitHub's API that Gitea has too.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Api, if_found, segment, segments};
use crate::fields::{CommitId, ForgeAccount, Timestamp, comment, not_an_issue, user};
use crate::{
    Comment, CommentKind, ForgeLocation, Issue, IssueComment, IssueTracker, NewPullRequest,
    PullRequest, User,
};
use base::config::ForgeKind;

pub struct GithubLikeApi {
    pub api: Api,
    kind: ForgeKind,
    name: String,
}

/// Gives a forge its [`IssueTracker`].
pub trait GithubLike: Send + Sync {
    fn hub(&self) -> &GithubLikeApi;
}

#[derive(Deserialize)]
pub struct ApiCommit {
    pub sha: CommitId,
}

#[derive(Deserialize)]
pub struct ApiReview {
    pub id: u64,
    pub state: String,
    pub user: Option<ForgeAccount>,
    body: Option<String>,
    pub submitted_at: Option<Timestamp>,
    /// Only Gitea tells it.
    pub comments_count: Option<usize>,
}

#[derive(Deserialize)]
struct Pull {
    #[serde(flatten)]
    topic: Topic,
    #[serde(default)]
    merged: bool,
    head: End,
    base: End,
    merge_base: Option<String>,
}

#[derive(Deserialize)]
struct End {
    #[serde(rename = "ref")]
    branch: String,
    label: Option<String>,
    sha: String,
    repo: Option<Repo>,
}

#[derive(Deserialize, PartialEq)]
struct Repo {
    id: i64,
}

/// An issue, or what a pull request shares with one.
#[derive(Deserialize)]
struct Topic {
    number: u64,
    html_url: String,
    title: String,
    body: Option<String>,
    user: Option<ForgeAccount>,
    state: String,
    labels: Option<Vec<Value>>,
    pull_request: Option<Value>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    user: Option<ForgeAccount>,
    body: Option<String>,
    created_at: Timestamp,
}

impl GithubLikeApi {
    pub fn new(location: &ForgeLocation) -> Result<Self> {
        let (kind, home) = (location.kind, format!("/repos/{}", segments(&location.repo)?));
        let api =
            Api::new(kind.name(), &location.api, home, &location.token, location.answer_bytes);
        let api = match kind {
            ForgeKind::Gitea => api.with_page_size("limit=50"),
            _ => api
                .with_header("accept", "application/vnd.github+json")
                .with_header("x-github-api-version", "2022-11-28"),
        };
        Ok(Self {
            api: api.with_token_in("authorization", "Bearer ")?,
            kind,
            name: location.name(),
        })
    }

    pub async fn account(&self) -> Result<Option<String>> {
        if self.api.token.secret().is_none() {
            return Ok(None);
        }
        Ok(Some(user(self.api.get("/user").await?).login))
    }

    pub async fn can_write(&self, user: &User) -> Result<bool> {
        if user.login.is_empty() {
            return Ok(false);
        }
        let path = format!("collaborators/{}/permission", segment(&user.login)?);
        let answer: Value = if_found(self.api.get(&path).await)?.unwrap_or_default();
        Ok(matches!(answer["permission"].as_str(), Some("write" | "admin" | "owner")))
    }

    pub async fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.api.get::<Pull>(&format!("pulls/{number}")).await?.into_record()
    }

    pub async fn create_pull_request(&self, new: &NewPullRequest) -> Result<PullRequest> {
        let NewPullRequest { title, body, branch, base_branch } = new;
        let body = json!({"title": title, "body": body, "head": branch, "base": base_branch});
        self.api.post::<Pull>("pulls", &body).await?.into_record()
    }

    pub async fn commits(&self, path: &str) -> Result<Vec<String>> {
        Ok(self.api.list::<ApiCommit>(path).await?.into_iter().map(|it| it.sha.0).collect())
    }

    pub async fn reviews(&self, pull: &PullRequest) -> Result<Vec<ApiReview>> {
        self.api.list(&format!("pulls/{}/reviews", pull.number)).await
    }

    pub async fn conversation(&self, number: u64) -> Result<Vec<(Timestamp, Comment)>> {
        let notes = self.api.list::<Note>(&format!("issues/{number}/comments")).await?;
        let dated = |Note { id, user, body, created_at }| {
            (created_at, comment(id, CommentKind::Conversation, user, body.unwrap_or_default()))
        };
        Ok(notes.into_iter().map(dated).collect())
    }

    pub async fn post_review(
        &self,
        pull: &PullRequest,
        body: &str,
        comments: &[Value],
    ) -> Result<()> {
        let review =
            json!({"event": "COMMENT", "commit_id": pull.head, "body": body, "comments": comments});
        self.api.write(Method::POST, &format!("pulls/{}/reviews", pull.number), &review).await
    }
}

#[async_trait]
impl<T: GithubLike> IssueTracker for T {
    fn name(&self) -> String {
        self.hub().name.clone()
    }

    async fn issue(&self, number: u64) -> Result<Issue> {
        let topic: Topic = self.hub().api.get(&format!("issues/{number}")).await?;
        ensure!(topic.pull_request.is_none(), not_an_issue(number));
        let comments = self.hub().conversation(number).await?.into_iter();
        let remarks =
            comments.map(|(_, it)| IssueComment { author: it.author.login, body: it.body });
        Ok(Issue { remarks: remarks.collect(), ..topic.into() })
    }

    async fn open_issues(&self, limit: usize) -> Result<Vec<Issue>> {
        let filter = if self.hub().kind == ForgeKind::Gitea { "&type=issues" } else { "" };
        let path = format!("issues?state=open{filter}");
        let topics = self.hub().api.first(&path, limit, |it: &Topic| it.pull_request.is_none());
        Ok(topics.await?.into_iter().map(Issue::from).collect())
    }

    async fn create_issue(&self, title: &str, body: &str) -> Result<Issue> {
        let issue = json!({"title": title, "body": body});
        Ok(self.hub().api.post::<Topic>("issues", &issue).await?.into())
    }

    async fn comment_on_issue(&self, number: u64, body: &str) -> Result<()> {
        let path = format!("issues/{number}/comments");
        self.hub().api.write(Method::POST, &path, &json!({"body": body})).await
    }
}

impl ApiReview {
    pub fn is_pending(&self) -> bool {
        self.state == "PENDING"
    }

    /// `None` for a draft, and for one that only holds inline comments or a verdict.
    pub fn into_comment(self) -> Option<(Timestamp, Comment)> {
        let is_pending = self.is_pending();
        let body = self.body.filter(|it| !is_pending && !it.is_empty())?;
        let moment = self.submitted_at.unwrap_or_default();
        Some((moment, comment(self.id, CommentKind::Review, self.user, body)))
    }
}

impl Pull {
    fn into_record(self) -> Result<PullRequest> {
        let Issue { number, url, title, body, author, state, .. } = self.topic.into();
        let head_ref = format!("refs/pull/{number}/head");
        let merge_base = self.merge_base.filter(|it| !it.is_empty());
        // Gitea gives no commit for a base branch that is gone, and its own ref for such a head.
        let base = Some(self.base.sha).filter(|it| !it.is_empty()).or(merge_base.clone());
        // An open one with no branch, as AGit makes, has nowhere to be pushed to.
        let has_no_branch = self.head.branch == head_ref;
        Ok(PullRequest {
            number,
            url,
            title,
            body,
            author,
            state: match state.as_str() {
                _ if self.merged => "merged",
                "open" => "open",
                _ => "closed",
            },
            is_fork: self.head.repo.is_none()
                || self.head.repo != self.base.repo
                || (has_no_branch && state == "open"),
            branch: self.head.label.filter(|_| has_no_branch).unwrap_or(self.head.branch),
            base_branch: self.base.branch,
            head: CommitId::try_from(self.head.sha)?.0,
            head_ref,
            base: CommitId::try_from(base.unwrap_or_default())?.0,
            merge_base: merge_base.map(CommitId::try_from).transpose()?.map(|it| it.0),
        })
    }
}

impl From<Topic> for Issue {
    fn from(topic: Topic) -> Self {
        let labels = topic.labels.iter().flatten();
        let labels = labels.filter_map(|it| it["name"].as_str().or(it.as_str()));
        Self {
            labels: labels.map(str::to_owned).collect(),
            number: topic.number,
            url: topic.html_url,
            title: topic.title,
            body: topic.body.unwrap_or_default(),
            author: user(topic.user).login,
            state: topic.state,
            remarks: Vec::new(),
        }
    }
}
