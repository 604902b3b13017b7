//! The sites that hold pull requests and issues. All the text that they return is untrusted.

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

/// The body of a review, given the places in its list of the inline comments that were refused.
pub type PostedSummary<'a> = dyn Fn(&[usize]) -> String + Send + Sync + 'a;

/// Bodies are sent as they are given, so a caller passes foreign text through [`markdown`] first.
#[async_trait]
pub trait Forge: IssueTracker {
    /// The name that our token posts under. `None` with no token.
    async fn account(&self) -> Result<Option<String>>;

    async fn can_write(&self, user: &User) -> Result<bool>;

    async fn default_branch(&self) -> Result<String>;

    async fn pull_request(&self, number: u64) -> Result<PullRequest>;

    /// The commit that the pull request's diff starts from.
    async fn merge_base(&self, pull: &PullRequest) -> Result<String>;

    /// The ids of its commits, as far as the forge lists them.
    async fn commits(&self, pull: &PullRequest) -> Result<Vec<String>>;

    /// Its whole diff, and whether the forge listed every file.
    async fn changed_files(&self, pull: &PullRequest) -> Result<(Vec<ChangedFile>, bool)>;

    /// A file at a commit. `None` if there is none.
    async fn file(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>>;

    /// Everything published on it, oldest first, without drafts and the forge's own notes.
    async fn comments(&self, pull: &PullRequest) -> Result<Vec<Comment>>;

    /// Posts one review on `pull.head`. It neither approves nor asks for changes.
    async fn post_review(
        &self,
        pull: &PullRequest,
        inline: &[InlineComment],
        summary: &PostedSummary<'_>,
    ) -> Result<()>;

    /// Answers in the comment's thread or, if it has none, in the conversation.
    async fn reply(&self, pull: &PullRequest, to: &Comment, body: &str) -> Result<()>;

    /// Resolves the threads that these comments open.
    async fn resolve(&self, pull: &PullRequest, openers: &[&Comment]) -> Result<()>;

    async fn create_pull_request(&self, new: &NewPullRequest) -> Result<PullRequest>;
}

#[async_trait]
pub trait IssueTracker: Send + Sync {
    /// Such as "acme/shop on GitHub".
    fn name(&self) -> String;

    async fn issue(&self, number: u64) -> Result<Issue>;

    /// The newest open ones, without their remarks. Pull requests are not among them.
    async fn open_issues(&self, limit: usize) -> Result<Vec<Issue>>;

    async fn create_issue(&self, title: &str, body: &str) -> Result<Issue>;

    async fn comment_on_issue(&self, number: u64, body: &str) -> Result<()>;
}

/// Redmine if the settings name one, and otherwise the forge.
pub async fn tracker(
    repository: &Repository,
    settings: &Settings,
) -> Result<Arc<dyn IssueTracker>> {
    if let Some(redmine) = Redmine::find(settings)? {
        return Ok(Arc::new(redmine));
    }
    Ok(ForgeLocation::find(repository, settings).await?.connect()?)
}
