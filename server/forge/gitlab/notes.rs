//! GitLab's comments, and their places in a diff.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::fields::{ForgeAccount, Timestamp, comment, user};
use crate::{Comment, CommentKind, InlineComment, IssueComment, PullRequest};

/// A thread of notes, or a note that stands alone.
#[derive(Deserialize)]
pub struct Discussion {
    id: String,
    individual_note: bool,
    notes: Vec<Note>,
}

/// A comment, or GitLab's own record of an event.
#[derive(Deserialize)]
pub struct Note {
    id: u64,
    author: Option<ForgeAccount>,
    body: String,
    created_at: Timestamp,
    system: bool,
    internal: Option<bool>,
    /// The older name of `internal`.
    confidential: Option<bool>,
    position: Option<Position>,
}

/// The place of a note in the diff.
#[derive(Deserialize)]
struct Position {
    old_path: Option<String>,
    new_path: Option<String>,
    new_line: Option<usize>,
}

impl Discussion {
    /// The discussion's published notes as comments, each with its time.
    pub fn into_comments(self) -> impl Iterator<Item = (Timestamp, Comment)> {
        let thread = (!self.individual_note).then_some(self.id);
        self.notes.into_iter().filter(Note::is_published).map(move |note| {
            let line = note.position.as_ref().and_then(|position| position.new_line);
            let path = note.position.and_then(|position| position.new_path.or(position.old_path));
            let kind = if path.is_some() { CommentKind::Inline } else { CommentKind::Conversation };
            let plain = comment(note.id, kind, note.author, note.body);
            (note.created_at, Comment { thread: thread.clone(), path, line, ..plain })
        })
    }
}

impl Note {
    /// Whether it is a public comment, and not GitLab's own or an internal one, which an agent
    /// could repeat in public.
    pub fn is_published(&self) -> bool {
        !self.system && self.internal != Some(true) && self.confidential != Some(true)
    }

    /// The note as a comment on an issue.
    pub fn into_issue_comment(self) -> IssueComment {
        IssueComment { author: user(self.author).login, body: self.body }
    }
}

/// An inline comment's place in the diff, in GitLab's format. An added line must have only its new
/// number, and an unchanged one both.
pub fn position(pull: &PullRequest, inline: &InlineComment) -> Value {
    let mut position = json!({
        "position_type": "text",
        "base_sha": pull.merge_base,
        "start_sha": pull.base,
        "head_sha": pull.head,
        "old_path": inline.old_path,
        "new_path": inline.path,
        "new_line": inline.last_line,
    });
    if let Some(line) = inline.old_line {
        position["old_line"] = json!(line);
    }
    position
}
