//! Pull requests, comments and issues, in a form that is the same for every site.

use serde::Serialize;

use crate::ForgePatch;

/// A pull request, or a merge request on GitLab.
#[derive(Clone, Debug, Serialize)]
pub struct PullRequest {
    /// Its number in the repository.
    pub number: u64,
    /// The address of its web page.
    pub url: String,
    /// Its title.
    pub title: String,
    /// Its description.
    pub body: String,
    /// The login of the user who opened it.
    pub author: String,
    /// Its state: `open`, `closed` or `merged`.
    pub state: &'static str,
    /// The branch that holds its commits.
    pub branch: String,
    /// The branch that it would be merged into.
    pub base_branch: String,
    /// Whether its branch is in another repository, or in one that is gone.
    pub is_fork: bool,
    /// The id of its newest commit. Like every commit id from a forge, checked to be hexadecimal,
    /// since git is given it.
    #[serde(rename = "head_sha")]
    pub head: String,
    /// The ref under which the forge serves `head`.
    #[serde(skip)]
    pub head_ref: String,
    /// The commit of `base_branch` that the forge compares with.
    #[serde(skip)]
    pub base: String,
    /// The commit that its diff starts from, if the forge tells it without being asked.
    #[serde(skip)]
    pub merge_base: Option<String>,
}

/// A pull request that is to be opened.
pub struct NewPullRequest {
    /// Its title.
    pub title: String,
    /// Its description.
    pub body: String,
    /// The branch that holds its commits.
    pub branch: String,
    /// The branch that it is to be merged into.
    pub base_branch: String,
}

/// One file of a pull request's diff.
#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// Its path before the change. `None` for an added file.
    pub old_path: Option<String>,
    /// Its path after the change. `None` for a deleted file.
    pub new_path: Option<String>,
    /// Its hunks. `None` where the forge shows none, as for a binary or very large file.
    pub patch: Option<ForgePatch>,
}

/// An account on a forge.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct User {
    /// The forge's number for the account.
    pub id: i64,
    /// The user name. Empty for a deleted account.
    pub login: String,
}

/// A comment that has been published on a pull request.
#[derive(Clone, Debug)]
pub struct Comment {
    /// The forge's number for the comment.
    pub id: u64,
    /// Where on the pull request it appears.
    pub kind: CommentKind,
    /// Who wrote it.
    pub author: User,
    /// Its text, in Markdown.
    pub body: String,
    /// The key of its thread, if it has one. All comments of a thread have the same.
    pub thread: Option<String>,
    /// The file that an inline comment is on.
    pub path: Option<String>,
    /// Its line in the new file, as it was when the comment was made or as the forge has followed
    /// it.
    pub line: Option<usize>,
    /// The part of the diff that it was made on.
    pub hunk: Option<String>,
}

/// Where on a pull request a comment appears.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommentKind {
    /// The body of a review. GitLab has none, so ours is a comment in the conversation there.
    Review,
    /// A comment on a file of the diff.
    Inline,
    /// A comment on the pull request as a whole.
    Conversation,
}

/// A comment that is to be posted on lines of one hunk. Lines start at 1, and are those of the new
/// file.
#[derive(Clone, Debug)]
pub struct InlineComment {
    /// The file's path after the change.
    pub path: String,
    /// The file's path before the change: the same as `path` unless it was renamed.
    pub old_path: String,
    /// The first line that it is about.
    pub first_line: usize,
    /// The last line that it is about, inclusive.
    pub last_line: usize,
    /// What `last_line` was in the old file, unless it was added.
    pub old_line: Option<usize>,
    /// Its text, in Markdown.
    pub body: String,
}

/// An issue on a forge or on Redmine.
#[derive(Clone, Debug, Serialize)]
pub struct Issue {
    /// Its number in the tracker.
    pub number: u64,
    /// The address of its web page.
    pub url: String,
    /// Its title.
    pub title: String,
    /// Its description.
    pub body: String,
    /// The name of the user who opened it.
    pub author: String,
    /// Its state, such as `open`. On Redmine, the name of its status.
    pub state: String,
    /// Its labels. On Redmine, its tracker and its category.
    pub labels: Vec<String>,
    /// Its comments. Empty in a list of issues.
    #[serde(rename = "comments")]
    pub remarks: Vec<IssueComment>,
}

/// A comment on an issue.
#[derive(Clone, Debug, Serialize)]
pub struct IssueComment {
    /// The name of the user who wrote it.
    pub author: String,
    /// Its text.
    pub body: String,
}
