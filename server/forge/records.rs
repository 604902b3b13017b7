//! What the forges have in common.

use serde::Serialize;

use crate::ForgePatch;

#[derive(Clone, Debug, Serialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: String,
    /// `open`, `closed` or `merged`.
    pub state: &'static str,
    pub branch: String,
    pub base_branch: String,
    /// Its branch is in another repository, or in one that is gone.
    pub is_fork: bool,
    /// Like every commit id from a forge, checked to be hexadecimal, since git is given it.
    #[serde(rename = "head_sha")]
    pub head: String,
    /// The ref under which the forge serves `head`.
    #[serde(skip)]
    pub head_ref: String,
    /// The commit of `base_branch` that the forge compares with.
    #[serde(skip)]
    pub base: String,
    /// If the forge tells it without being asked.
    #[serde(skip)]
    pub merge_base: Option<String>,
}

pub struct NewPullRequest {
    pub title: String,
    pub body: String,
    pub branch: String,
    pub base_branch: String,
}

#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// `None` for an added file.
    pub old_path: Option<String>,
    /// `None` for a deleted one.
    pub new_path: Option<String>,
    /// `None` where the forge shows none, as for a binary or very large file.
    pub patch: Option<ForgePatch>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct User {
    pub id: i64,
    /// Empty for a deleted account.
    pub login: String,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub kind: CommentKind,
    pub author: User,
    pub body: String,
    /// The same for all comments of one thread.
    pub thread: Option<String>,
    pub path: Option<String>,
    /// In the new file, as it was when the comment was made or as the forge has followed it.
    pub line: Option<usize>,
    /// The part of the diff that it was made on.
    pub hunk: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommentKind {
    /// The body of a review. GitLab has none, so ours is a comment in the conversation there.
    Review,
    Inline,
    Conversation,
}

/// A comment on lines of one hunk. Lines start at 1, and are those of the new file.
#[derive(Clone, Debug)]
pub struct InlineComment {
    pub path: String,
    /// The same as `path` unless the file was renamed.
    pub old_path: String,
    pub first_line: usize,
    pub last_line: usize,
    /// What `last_line` was in the old file, unless it was added.
    pub old_line: Option<usize>,
    pub body: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Issue {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: String,
    pub state: String,
    pub labels: Vec<String>,
    #[serde(rename = "comments")]
    pub remarks: Vec<IssueComment>,
}

/// A comment on an issue.
#[derive(Clone, Debug, Serialize)]
pub struct IssueComment {
    pub author: String,
    pub body: String,
}
