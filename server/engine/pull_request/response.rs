//! A comment that asks for something: who may ask, what the agent is told, and what is pushed.

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::PullContext;
use super::commit_edits;
use base::path::RepoPath;
use base::policy::Policy;
use base::secrets::redact;
use base::text::clip;
use forge::{Comment, CommentKind, markdown};
use repo::git::{Head, Repository};
use repo::{ChangeSet, Snapshot};

const REQUEST_CHARACTERS: usize = 10_000;
const BACKGROUND_CHARACTERS: usize = 3_000;
const PUSHED: &str = " pushed";
const COMMENTS_SHOWN: usize = 12;
/// Escaping can make a character six bytes long.
const REPLY_CHARACTERS: usize = markdown::BODY_BYTES / 8;

impl PullContext {
    /// Finds a comment by its id. On GitHub, inline and conversation comments are numbered apart,
    /// so one id can name both unless `kind` is given.
    pub fn comment(&self, id: u64, kind: Option<CommentKind>) -> Result<&Comment> {
        let is_kind = |comment: &Comment| {
            kind.map_or(comment.kind != CommentKind::Review, |kind| comment.kind == kind)
        };
        let mut found = self.comments.iter().filter(|comment| comment.id == id && is_kind(comment));
        match (found.next(), found.next()) {
            (Some(comment), None) => Ok(comment),
            (Some(_), Some(_)) => bail!("two comments have the id {id}; add --comment-type"),
            (None, _) => bail!(
                "{} has no such comment {id}; check --comment-id and --comment-type",
                self.name()
            ),
        }
    }

    /// Fails unless the comment's author has write access to the repository.
    pub async fn require_writer(&self, comment: &Comment) -> Result<()> {
        let may_write = self.forge.can_write(&comment.author).await?;
        ensure!(may_write, "only someone with write access to the repository can ask for this");
        Ok(())
    }

    /// Returns HEAD if the pull request is open, is not from a fork and is checked out. Fails
    /// otherwise.
    pub async fn require_own_checkout(&self, repository: &Repository) -> Result<Head> {
        let request = &self.request;
        ensure!(
            !request.is_fork,
            "its branch is in a fork, and secondlook neither runs a fork's code nor pushes to one"
        );
        ensure!(request.state == "open", "{} is {}", self.name(), request.state);
        let head = repository.head().await?;
        let checked_out = head.commit.as_deref().unwrap_or("nothing");
        ensure!(
            checked_out == request.head,
            "the checkout is at {checked_out:.10}, and the head of {} is {:.10}; check that out and ask again",
            self.name(),
            request.head
        );
        Ok(head)
    }

    /// Whether a reply of ours says that a commit was pushed for this comment.
    pub fn has_served(&self, comment: &Comment) -> bool {
        let is_served = |reply: &Comment| self.tag(reply, &reply_tag(comment)) == Some(PUSHED);
        self.comments.iter().any(is_served)
    }

    /// Writes the agent's task, with the discussion so far as background. `words` are those of the
    /// comment after any command.
    pub fn task(&self, comment: &Comment, words: &str, policy: &Policy) -> String {
        let short = |text: &str| clip(&redact(text), BACKGROUND_CHARACTERS).into_owned();
        let is_talk =
            |other: &&Comment| other.kind != CommentKind::Inline && !other.body.trim().is_empty();
        let earlier: Vec<_> = match comment.thread {
            Some(_) => self.thread_before(comment).collect(),
            None => self
                .comments
                .iter()
                .take_while(|other| !std::ptr::eq(*other, comment))
                .filter(is_talk)
                .collect(),
        };
        // The first says what a thread is about.
        let recent = earlier.iter().skip(earlier.len().saturating_sub(COMMENTS_SHOWN).max(1));
        let comments = earlier.first().into_iter().chain(recent).map(|other| {
            let author = if self.is_ours(other) { "secondlook" } else { &other.author.login };
            json!({"author": author, "text": short(markdown::visible(&other.body))})
        });
        let mut background = json!({
            "title": short(&self.request.title),
            "description": short(&self.request.body),
            "earlier_comments": comments.collect::<Vec<_>>(),
        });
        if let Some(path) = &comment.path {
            let may_be_seen = RepoPath::new(path).is_ok_and(|path| !policy.is_protected(&path));
            let diff = comment.hunk.as_deref().filter(|_| may_be_seen).map(last_lines);
            background["commented_on"] = json!({"path": path, "line": comment.line, "diff": diff});
        } else {
            background["reported_findings"] = json!(self.reported_findings());
        }
        let words = if words.is_empty() { "Fix what this thread is about." } else { words };
        format!(
            "<background>\n{}\n</background>\n\n<request>\n{}\n</request>\n",
            format!("{background:#}").replace('<', "\\u003c"),
            clip(&redact(words), REQUEST_CHARACTERS)
        )
    }

    /// Commits the pending edits alone, whatever else the checkout holds, and pushes them. Returns
    /// the commit's id and its edits.
    pub async fn deliver(&self, draft: &Snapshot, message: &str) -> Result<(String, ChangeSet)> {
        let request = &self.request;
        let repository = &draft.workspace().repository;
        let is_default = self.forge.default_branch().await? == request.branch;
        ensure!(!is_default, "secondlook does not push to the default branch");
        let (commit, edits) = commit_edits(draft, &request.head, message).await?;
        let remote =
            self.location.remote.as_ref().context("the repository has no remote to push to")?;
        // A plain push would bring back a branch or commits that were removed meanwhile.
        let tip = repository.remote_tip(remote, &request.branch).await?;
        ensure!(tip.as_ref() == Some(&request.head), "the branch has moved meanwhile; ask again");
        repository.push(remote, &commit, &request.branch).await?;
        Ok((commit, edits))
    }
}

fn reply_tag(to: &Comment) -> String {
    format!("reply v1 {}", to.id)
}

/// The redacted end of a hunk. A comment's hunk ends at its line.
fn last_lines(hunk: &str) -> String {
    let hunk = redact(hunk);
    hunk[hunk.ceil_char_boundary(hunk.len().saturating_sub(BACKGROUND_CHARACTERS))..].to_owned()
}

/// Writes our reply to a comment. `account` is foreign text, and `facts`, which tell of a push, are
/// our own Markdown.
pub fn reply_body(to: &Comment, account: &str, facts: &[String]) -> String {
    // Outside a thread, nothing else shows what it answers.
    let asked =
        to.thread.is_none().then(|| format!("> {}", markdown::sanitize_line(&clip(&to.body, 200))));
    let account = markdown::sanitize(&clip(account, REPLY_CHARACTERS));
    let tag = markdown::hidden(&(reply_tag(to) + if facts.is_empty() { "" } else { PUSHED }));
    let paragraphs = asked.into_iter().chain([account]).chain(facts.iter().cloned()).chain([tag]);
    paragraphs.filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
}
