//! Clients of the sites that hold pull requests, issues and error reports.
//!
//! Start with the two traits here. [`Forge`] covers pull requests on GitHub, GitLab and Gitea, and
//! [`IssueTracker`] covers issues there and on [`Redmine`]. Both speak in types that are the same
//! for every site, such as [`PullRequest`] and [`Comment`]. [`Sentry`] only reads error reports.
//!
//! [`ForgeLocation`] works out which forge a repository is on and whether our token may go there,
//! and connects to it. Every client sends its requests through `api.rs`, which pages, retries and
//! keeps the token on its own site.
//!
//! All the text that a site returns is untrusted, and must pass through [`markdown`] before it is
//! posted again. This crate knows nothing of reviews, findings or models. A pull request is
//! reviewed as two local trees, like any commit; [`ForgePatch`] tells which lines can take a
//! comment, and rebuilds files that git could not fetch.

mod api;
mod fields;
mod gitea;
mod github;
mod github_like;
mod gitlab;
mod locate;
pub mod markdown;
mod patch;
mod records;
mod response;
mod token;
mod trackers;
mod urls;
mod whole_diff;

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;

pub use self::locate::ForgeLocation;
pub use self::patch::ForgePatch;
pub use self::records::{
    ChangedFile, Comment, CommentKind, InlineComment, Issue, IssueComment, NewPullRequest,
    PullRequest, User,
};
pub use self::trackers::redmine::Redmine;
pub use self::trackers::sentry::Sentry;
use base::config::Settings;
use repo::git::Repository;

/// A function that writes a review's body, given the indexes of the inline comments that the forge
/// refused.
pub type SummaryWriter<'a> = dyn Fn(&[usize]) -> String + Send + Sync + 'a;

/// The pull requests of one repository on GitHub, GitLab or Gitea. Bodies are sent as they are
/// given, so a caller passes foreign text through [`markdown`] first.
#[async_trait]
pub trait Forge: IssueTracker {
    /// The name that our token posts under. `None` with no token.
    async fn account(&self) -> Result<Option<String>>;

    /// Whether the user may push to the repository.
    async fn can_write(&self, user: &User) -> Result<bool>;

    /// The name of the repository's default branch.
    async fn default_branch(&self) -> Result<String>;

    /// Reads the pull request with this number.
    async fn pull_request(&self, number: u64) -> Result<PullRequest>;

    /// The commit that the pull request's diff starts from.
    async fn merge_base(&self, pull: &PullRequest) -> Result<String>;

    /// The ids of the pull request's commits, as far as the forge lists them.
    async fn commits(&self, pull: &PullRequest) -> Result<Vec<String>>;

    /// The pull request's whole diff, and whether the forge listed every file.
    async fn changed_files(&self, pull: &PullRequest) -> Result<(Vec<ChangedFile>, bool)>;

    /// A file at a commit. `None` if there is none.
    async fn file(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>>;

    /// The pull request's published comments, oldest first, without drafts and the forge's own
    /// notes.
    async fn comments(&self, pull: &PullRequest) -> Result<Vec<Comment>>;

    /// Posts one review on `pull.head`. It neither approves nor asks for changes.
    async fn post_review(
        &self,
        pull: &PullRequest,
        inline: &[InlineComment],
        summary: &SummaryWriter<'_>,
    ) -> Result<()>;

    /// Answers in the comment's thread or, if it has none, in the conversation.
    async fn reply(&self, pull: &PullRequest, to: &Comment, body: &str) -> Result<()>;

    /// Resolves the threads that these comments open.
    async fn resolve(&self, pull: &PullRequest, openers: &[&Comment]) -> Result<()>;

    /// Opens a pull request for a branch that has been pushed.
    async fn create_pull_request(&self, new: &NewPullRequest) -> Result<PullRequest>;
}

/// The issues of one project, on a forge or on Redmine.
#[async_trait]
pub trait IssueTracker: Send + Sync {
    /// The project and its site, for messages, such as "acme/shop on GitHub".
    fn name(&self) -> String;

    /// Reads one issue with its comments.
    async fn issue(&self, number: u64) -> Result<Issue>;

    /// The newest open issues, without their comments. Pull requests are not among them.
    async fn open_issues(&self, limit: usize) -> Result<Vec<Issue>>;

    /// Opens an issue.
    async fn create_issue(&self, title: &str, body: &str) -> Result<Issue>;

    /// Adds a comment to an issue.
    async fn comment_on_issue(&self, number: u64, body: &str) -> Result<()>;
}

/// The repository's issue tracker: Redmine if the settings name one, and otherwise the forge.
pub async fn tracker(
    repository: &Repository,
    settings: &Settings,
) -> Result<Arc<dyn IssueTracker>> {
    if let Some(redmine) = Redmine::find(settings)? {
        return Ok(Arc::new(redmine));
    }
    Ok(ForgeLocation::find(repository, settings).await?.connect()?)
}
