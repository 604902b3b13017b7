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

/// The requests that are the same on GitHub and Gitea.
pub struct GithubLikeApi {
    /// The HTTP client, for the requests that differ.
    pub api: Api,
    kind: ForgeKind,
    name: String,
}

/// A forge with GitHub's API for issues. Implementing this gives it [`IssueTracker`].
pub trait GithubLike: Send + Sync {
    /// The client for the requests that GitHub and Gitea share.
    fn common(&self) -> &GithubLikeApi;
}

/// A commit, as the API writes it.
#[derive(Deserialize)]
pub struct ApiCommit {
    /// Its id.
    pub sha: CommitId,
}

/// A review of a pull request, as the API writes it.
#[derive(Deserialize)]
pub struct ApiReview {
    /// The forge's number for the review.
    pub id: u64,
    /// Its state, which is `PENDING` for a draft.
    pub state: String,
    /// Its author.
    pub user: Option<ForgeAccount>,
    body: Option<String>,
    /// When it was published.
    pub submitted_at: Option<Timestamp>,
    /// How many inline comments it has. Only Gitea tells it.
    pub comments_count: Option<usize>,
}

/// A pull request, as the API writes it.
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

/// The head or the base of a pull request.
#[derive(Deserialize)]
struct End {
    #[serde(rename = "ref")]
    branch: String,
    label: Option<String>,
    sha: String,
    repo: Option<Repo>,
}

/// The repository that a pull request's head or base is in.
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

/// A comment in the conversation of an issue or a pull request.
#[derive(Deserialize)]
struct Note {
    id: u64,
    user: Option<ForgeAccount>,
    body: Option<String>,
    created_at: Timestamp,
}

impl GithubLikeApi {
    /// Makes the client for the repository at `location`. Sends nothing yet.
    pub fn new(location: &ForgeLocation) -> Result<Self> {
        let kind = location.kind;
        let base_path = format!("/repos/{}", segments(&location.repo)?);
        let api = Api::new(
            kind.name(),
            &location.api,
            base_path,
            &location.token,
            location.options.clone(),
        );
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

    /// The name that our token posts under. `None` with no token.
    pub async fn account(&self) -> Result<Option<String>> {
        if self.api.token.secret().is_none() {
            return Ok(None);
        }
        Ok(Some(user(self.api.get("/user").await?).login))
    }

    /// Whether the user may push, going by their permission as a collaborator.
    pub async fn can_write(&self, user: &User) -> Result<bool> {
        if user.login.is_empty() {
            return Ok(false);
        }
        let path = format!("collaborators/{}/permission", segment(&user.login)?);
        let response: Value = if_found(self.api.get(&path).await)?.unwrap_or_default();
        Ok(matches!(response["permission"].as_str(), Some("write" | "admin" | "owner")))
    }

    /// Reads the pull request with this number.
    pub async fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.api.get::<Pull>(&format!("pulls/{number}")).await?.into_record()
    }

    /// Opens a pull request.
    pub async fn create_pull_request(&self, new: &NewPullRequest) -> Result<PullRequest> {
        let NewPullRequest { title, body, branch, base_branch } = new;
        let body = json!({"title": title, "body": body, "head": branch, "base": base_branch});
        self.api.post::<Pull>("pulls", &body).await?.into_record()
    }

    /// The ids of the commits that `path` lists.
    pub async fn commits(&self, path: &str) -> Result<Vec<String>> {
        Ok(self.api.list::<ApiCommit>(path).await?.into_iter().map(|commit| commit.sha.0).collect())
    }

    /// All reviews of a pull request, with any drafts that our token can see.
    pub async fn reviews(&self, pull: &PullRequest) -> Result<Vec<ApiReview>> {
        self.api.list(&format!("pulls/{}/reviews", pull.number)).await
    }

    /// The comments on an issue or a pull request as a whole, each with its time.
    pub async fn conversation(&self, number: u64) -> Result<Vec<(Timestamp, Comment)>> {
        let notes = self.api.list::<Note>(&format!("issues/{number}/comments")).await?;
        let dated = |Note { id, user, body, created_at }| {
            (created_at, comment(id, CommentKind::Conversation, user, body.unwrap_or_default()))
        };
        Ok(notes.into_iter().map(dated).collect())
    }

    /// Posts a review that only comments. `comments` are in the forge's own format.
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
        self.common().name.clone()
    }

    async fn issue(&self, number: u64) -> Result<Issue> {
        let topic: Topic = self.common().api.get(&format!("issues/{number}")).await?;
        ensure!(topic.pull_request.is_none(), not_an_issue(number));
        let comments = self.common().conversation(number).await?.into_iter();
        let remarks = comments
            .map(|(_, comment)| IssueComment { author: comment.author.login, body: comment.body });
        Ok(Issue { remarks: remarks.collect(), ..topic.into() })
    }

    async fn open_issues(&self, limit: usize) -> Result<Vec<Issue>> {
        let filter = if self.common().kind == ForgeKind::Gitea { "&type=issues" } else { "" };
        let path = format!("issues?state=open{filter}");
        let topics =
            self.common().api.first(&path, limit, |topic: &Topic| topic.pull_request.is_none());
        Ok(topics.await?.into_iter().map(Issue::from).collect())
    }

    async fn create_issue(&self, title: &str, body: &str) -> Result<Issue> {
        let issue = json!({"title": title, "body": body});
        Ok(self.common().api.post::<Topic>("issues", &issue).await?.into())
    }

    async fn comment_on_issue(&self, number: u64, body: &str) -> Result<()> {
        let path = format!("issues/{number}/comments");
        self.common().api.write(Method::POST, &path, &json!({"body": body})).await
    }
}

impl ApiReview {
    /// Whether it is a draft.
    pub fn is_pending(&self) -> bool {
        self.state == "PENDING"
    }

    /// The review's body as a comment, with its time. `None` for a draft, and for one that only
    /// holds inline comments or a verdict.
    pub fn into_comment(self) -> Option<(Timestamp, Comment)> {
        let is_pending = self.is_pending();
        let body = self.body.filter(|body| !is_pending && !body.is_empty())?;
        let time = self.submitted_at.unwrap_or_default();
        Some((time, comment(self.id, CommentKind::Review, self.user, body)))
    }
}

impl Pull {
    fn into_record(self) -> Result<PullRequest> {
        let Issue { number, url, title, body, author, state, .. } = self.topic.into();
        let head_ref = format!("refs/pull/{number}/head");
        let merge_base = self.merge_base.filter(|id| !id.is_empty());
        // Gitea gives no commit for a base branch that is gone, and its own ref for such a head.
        let base = Some(self.base.sha).filter(|id| !id.is_empty()).or(merge_base.clone());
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
            merge_base: merge_base.map(CommitId::try_from).transpose()?.map(|id| id.0),
        })
    }
}

impl From<Topic> for Issue {
    fn from(topic: Topic) -> Self {
        let labels = topic.labels.iter().flatten();
        let labels = labels.filter_map(|label| label["name"].as_str().or(label.as_str()));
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
