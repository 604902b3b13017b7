//! The client for GitHub and GitHub Enterprise.

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{if_found, segment, segments};
use crate::fields::{self, ForgeAccount, Timestamp, comment, oldest_first};
use crate::github_like::{ApiCommit, ApiReview, GithubLike, GithubLikeApi};
use crate::response::{failure, plain_text, quoted, status_of};
use crate::{
    ChangedFile, Comment, CommentKind, Forge, ForgeLocation, ForgePatch, InlineComment,
    IssueTracker, NewPullRequest, PullRequest, SummaryWriter, User,
};

const MOST_FILES: usize = 3_000;
const THREAD_PAGES: usize = 100;

const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) { \
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { \
    reviewThreads(first: 100, after: $after) { pageInfo { hasNextPage endCursor } \
    nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId } } } } } } }";
const RESOLVE: &str = "mutation($threadId: ID!) { \
    resolveReviewThread(input: {threadId: $threadId}) { thread { id } } }";

/// A client for one repository on GitHub. It uses GraphQL only for what the REST API lacks.
pub struct Github {
    common: GithubLikeApi,
    repo: String,
    graphql_path: &'static str,
}

/// A changed file, as the API writes it.
#[derive(Deserialize)]
struct File {
    filename: String,
    previous_filename: Option<String>,
    status: String,
    patch: Option<String>,
}

/// An inline comment, as the API writes it.
#[derive(Deserialize)]
struct LineComment {
    id: u64,
    pull_request_review_id: Option<u64>,
    in_reply_to_id: Option<u64>,
    user: Option<ForgeAccount>,
    body: String,
    created_at: Timestamp,
    path: String,
    side: Option<String>,
    line: Option<usize>,
    original_line: Option<usize>,
    diff_hunk: Option<String>,
}

impl Github {
    /// Makes the client for the repository at `location`. Sends nothing yet.
    pub fn new(location: &ForgeLocation) -> Result<Self> {
        let is_enterprise = location.api.path().trim_end_matches('/').ends_with("/api/v3");
        let graphql_path = if is_enterprise { "/../graphql" } else { "/graphql" };
        Ok(Self {
            common: GithubLikeApi::new(location)?,
            repo: location.repo.clone(),
            graphql_path,
        })
    }

    async fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        let request = json!({"query": query, "variables": variables});
        let mut response = self.common.api.query(self.graphql_path, &request).await?;
        let errors = quoted(&plain_text(&response["errors"]));
        ensure!(errors.is_empty(), failure(format!("GitHub answered: {errors}")));
        Ok(response.get_mut("data").map(Value::take).unwrap_or_default())
    }
}

impl GithubLike for Github {
    fn common(&self) -> &GithubLikeApi {
        &self.common
    }
}

#[async_trait]
impl Forge for Github {
    async fn account(&self) -> Result<Option<String>> {
        match self.common.account().await {
            // The token is an app's, as that of Actions is.
            Err(error) if status_of(&error) == Some(StatusCode::FORBIDDEN) => {
                let data = self.graphql("query { viewer { login } }", json!({})).await?;
                let login = data["viewer"]["login"].as_str().ok_or(error)?;
                Ok(Some(format!("{}[bot]", login.trim_end_matches("[bot]"))))
            }
            account => account,
        }
    }

    async fn can_write(&self, user: &User) -> Result<bool> {
        self.common.can_write(user).await
    }

    async fn default_branch(&self) -> Result<String> {
        fields::default_branch(&self.common.api).await
    }

    async fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.common.pull_request(number).await
    }

    async fn merge_base(&self, pull: &PullRequest) -> Result<String> {
        #[derive(Deserialize)]
        struct Comparison {
            merge_base_commit: ApiCommit,
        }
        let path = format!("compare/{}...{}?per_page=1", pull.base, pull.head);
        Ok(self.common.api.get::<Comparison>(&path).await?.merge_base_commit.sha.0)
    }

    async fn commits(&self, pull: &PullRequest) -> Result<Vec<String>> {
        self.common.commits(&format!("pulls/{}/commits", pull.number)).await
    }

    async fn changed_files(&self, pull: &PullRequest) -> Result<(Vec<ChangedFile>, bool)> {
        let files: Vec<File> =
            self.common.api.list(&format!("pulls/{}/files", pull.number)).await?;
        let is_whole = files.len() < MOST_FILES;
        let files = files.into_iter().map(|file| ChangedFile {
            old_path: (!matches!(file.status.as_str(), "added" | "copied"))
                .then(|| file.previous_filename.unwrap_or_else(|| file.filename.clone())),
            new_path: (file.status != "removed").then_some(file.filename),
            patch: file.patch.as_deref().map(ForgePatch::parse),
        });
        Ok((files.collect(), is_whole))
    }

    async fn file(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let path = format!("contents/{}?ref={}", segments(path)?, segment(commit)?);
        if_found(self.common.api.bytes(&path, "application/vnd.github.raw+json").await)
    }

    async fn comments(&self, pull: &PullRequest) -> Result<Vec<Comment>> {
        let reviews = self.common.reviews(pull).await?;
        let drafts: Vec<_> = reviews
            .iter()
            .filter(|review| review.is_pending())
            .map(|review| Some(review.id))
            .collect();
        let mut inline: Vec<LineComment> =
            self.common.api.list(&format!("pulls/{}/comments", pull.number)).await?;
        inline.retain(|comment| !drafts.contains(&comment.pull_request_review_id));
        let mut all: Vec<_> = reviews.into_iter().filter_map(ApiReview::into_comment).collect();
        all.extend(inline.into_iter().map(LineComment::into_comment));
        all.extend(self.common.conversation(pull.number).await?);
        Ok(oldest_first(all))
    }

    async fn post_review(
        &self,
        pull: &PullRequest,
        inline: &[InlineComment],
        summary: &SummaryWriter<'_>,
    ) -> Result<()> {
        let comments: Vec<_> = inline.iter().map(inline_json).collect();
        match self.common.post_review(pull, &summary(&[]), &comments).await {
            // One bad anchor fails them all, and GitHub does not say which it was.
            Err(error)
                if status_of(&error) == Some(StatusCode::UNPROCESSABLE_ENTITY)
                    && !inline.is_empty() =>
            {
                tracing::warn!("the inline comments go in the summary, since {error}");
                let all: Vec<_> = (0..inline.len()).collect();
                self.common.post_review(pull, &summary(&all), &[]).await
            }
            result => result,
        }
    }

    async fn reply(&self, pull: &PullRequest, to: &Comment, body: &str) -> Result<()> {
        let Some(root) = &to.thread else { return self.comment_on_issue(pull.number, body).await };
        let path = format!("pulls/{}/comments/{}/replies", pull.number, segment(root)?);
        self.common.api.write(Method::POST, &path, &json!({"body": body})).await
    }

    async fn resolve(&self, pull: &PullRequest, openers: &[&Comment]) -> Result<()> {
        let (owner, name) = self.repo.split_once('/').unwrap_or_default();
        let mut after = Value::Null;
        for _ in (0..THREAD_PAGES).take_while(|_| !openers.is_empty()) {
            let variables =
                json!({"owner": owner, "name": name, "number": pull.number, "after": after});
            let data = self.graphql(THREADS, variables).await?;
            let threads = &data["repository"]["pullRequest"]["reviewThreads"];
            for thread in threads["nodes"].as_array().into_iter().flatten() {
                let root = plain_text(&thread["comments"]["nodes"][0]["fullDatabaseId"]);
                let is_wanted = openers.iter().any(|opener| opener.thread.as_ref() == Some(&root));
                if is_wanted && thread["isResolved"] != true {
                    self.graphql(RESOLVE, json!({"threadId": thread["id"]}))
                        .await
                        .context("cannot resolve a thread, which takes `contents: write`")?;
                }
            }
            if threads["pageInfo"]["hasNextPage"] != true {
                break;
            }
            after = threads["pageInfo"]["endCursor"].clone();
        }
        Ok(())
    }

    async fn create_pull_request(&self, new: &NewPullRequest) -> Result<PullRequest> {
        self.common.create_pull_request(new).await
    }
}

impl LineComment {
    fn into_comment(self) -> (Timestamp, Comment) {
        let comment = Comment {
            thread: Some(self.in_reply_to_id.unwrap_or(self.id).to_string()),
            path: Some(self.path),
            line: self.line.or(self.original_line).filter(|_| self.side.as_deref() != Some("LEFT")),
            hunk: self.diff_hunk,
            ..comment(self.id, CommentKind::Inline, self.user, self.body)
        };
        (self.created_at, comment)
    }
}

fn inline_json(inline: &InlineComment) -> Value {
    let InlineComment { path, first_line, last_line, body, .. } = inline;
    let mut comment = json!({"path": path, "body": body, "line": last_line, "side": "RIGHT"});
    if first_line < last_line {
        comment["start_line"] = json!(first_line);
        comment["start_side"] = json!("RIGHT");
    }
    comment
}
