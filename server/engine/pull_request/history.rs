//! What the comments on a pull request hold for us. Anyone can paste a marker, so only those from
//! our own account count.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail, ensure};

use super::PullContext;
use super::marker::{self, Marker};
use base::config::ForgeKind;
use base::finding::ID_LENGTH;
use base::ids;
use base::outcome::describe;
use forge::{Comment, CommentKind, markdown};

/// The fewest characters of an id that a comment may give.
const SHORTEST_ID: usize = 4;
/// The hidden tag that ends an inline comment of ours, before its finding's id.
pub const FINDING_TAG: &str = "finding v1 ";
const PREFIX: &str = "/secondlook";
const FINDINGS_SHOWN: usize = 20;

/// What a comment asks of us.
pub enum CommentCommand<'a> {
    /// A `/secondlook dismiss` command, with the words after `dismiss`.
    Dismiss(&'a str),
    /// Any other request, without a leading `/secondlook`.
    Other(&'a str),
}

impl<'a> CommentCommand<'a> {
    /// Reads the command in a comment.
    pub fn of(comment: &'a Comment) -> Self {
        let after = |text: &'a str, word: &str| {
            let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
            first.trim_end_matches([':', ',']).eq_ignore_ascii_case(word).then(|| rest.trim())
        };
        let body = comment.body.trim();
        match after(body, PREFIX) {
            Some(rest) => after(rest, "dismiss").map_or(Self::Other(rest), Self::Dismiss),
            None => Self::Other(body),
        }
    }
}

impl PullContext {
    /// The newest marker, with the index of its comment. One that cannot be read is an error, since
    /// an older one would not know all that is open.
    pub(super) fn marker(&self) -> Result<Option<(usize, Marker)>> {
        let read = |(at, content)| Ok((at, Marker::read(content, self.request.number)?));
        self.summaries().next_back().map(read).transpose()
    }

    /// Why a review that began with this context must not be posted now, if so: it would repeat
    /// another's findings, and take that one's marker back.
    pub(super) async fn reason_not_to_post(&self) -> Result<Option<&'static str>> {
        let now = Self::open(self.location.clone(), self.request.number).await?;
        Ok(if now.request.head != self.request.head {
            Some("more was pushed meanwhile")
        } else if now.summaries().count() > self.summaries().count() {
            Some("another review was posted meanwhile")
        } else {
            None
        })
    }

    /// The index and the packed marker of each review that we posted.
    fn summaries(&self) -> impl DoubleEndedIterator<Item = (usize, &str)> {
        // In CI the account is shared with other jobs, which may echo a stranger in a comment.
        let home = match self.location.kind {
            ForgeKind::Gitlab => CommentKind::Conversation,
            _ => CommentKind::Review,
        };
        let comments =
            self.comments.iter().enumerate().filter(move |(_, comment)| comment.kind == home);
        comments.filter_map(|(at, comment)| Some((at, self.tag(comment, marker::TAG)?)))
    }

    /// A line for each of the first findings in the marker, dismissed ones too.
    pub(super) fn reported_findings(&self) -> Vec<String> {
        let findings =
            self.marker().ok().flatten().into_iter().flat_map(|(_, marker)| marker.findings);
        let rows = findings.map(|reported| reported.finding).take(FINDINGS_SHOWN);
        rows.map(|finding| {
            format!("{} in {}: {}. {}", finding.id, finding.path, finding.title, finding.message)
        })
        .collect()
    }

    /// The id of the finding that this comment of ours reports.
    pub(super) fn finding_in<'a>(&self, comment: &'a Comment) -> Option<&'a str> {
        self.tag(comment, FINDING_TAG).filter(|_| comment.kind == CommentKind::Inline)
    }

    /// Whether secondlook wrote the comment, and not a person with the same account.
    pub fn is_ours(&self, comment: &Comment) -> bool {
        self.tag(comment, "").is_some()
    }

    /// The comments before this one in its thread.
    pub fn thread_before<'a>(&'a self, comment: &'a Comment) -> impl Iterator<Item = &'a Comment> {
        let earlier = self.comments.iter().take_while(move |other| !std::ptr::eq(*other, comment));
        earlier.filter(|other| other.thread.is_some() && other.thread == comment.thread)
    }

    /// The reason for each finding that someone with write access has dismissed, by id. A
    /// stranger's comment must not stop the review, so access that cannot be told is only a remark.
    pub(super) async fn dismissals(
        &self,
        marker: &Marker,
        remarks: &mut Vec<String>,
    ) -> BTreeMap<String, String> {
        let mut reasons = BTreeMap::new();
        let mut writers = HashMap::new();
        let last_review = self.summaries().next_back().map(|(at, _)| at);
        for (at, comment @ Comment { author, .. }) in self.comments.iter().enumerate() {
            let CommentCommand::Dismiss(words) = CommentCommand::of(comment) else { continue };
            let meaning = self.dismissal(marker, comment, words);
            // An older one may be about a finding that has closed since.
            if meaning.is_err() && last_review.is_none_or(|review_at| at < review_at) {
                continue;
            }
            if !writers.contains_key(&author.login) {
                let may_write = self.forge.can_write(author).await.unwrap_or_else(|error| {
                    remarks.push(format!("A dismissal does not count: {}.", describe(&error)));
                    false
                });
                writers.insert(&author.login, may_write);
            }
            match meaning {
                _ if !writers[&author.login] => {}
                Ok((id, reason)) => drop(reasons.insert(id, reason.to_owned())),
                Err(error) => remarks.push(format!("A dismissal does not count: {error}.")),
            }
        }
        reasons
    }

    /// The id of the finding that a `dismiss` command is about, as a review will read it.
    pub fn dismissed_by(&self, comment: &Comment, words: &str) -> Result<String> {
        let marker = self.marker()?.map(|(_, marker)| marker).unwrap_or_default();
        Ok(self.dismissal(&marker, comment, words)?.0)
    }

    /// The finding's id and the reason in a `dismiss` command.
    fn dismissal<'a>(
        &self,
        marker: &Marker,
        comment: &Comment,
        words: &'a str,
    ) -> Result<(String, &'a str)> {
        let is_known = |id: &str| marker.findings.iter().any(|known| known.finding.id == id);
        let (first, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
        let named = first.trim_matches(['`', ':', ',']).to_lowercase();
        // A reason may start with a word such as "bad" or "added", which must not pass for an id.
        let is_in_thread = self.thread_before(comment).any(|it| self.finding_in(it).is_some());
        let may_be_start =
            named.len() >= SHORTEST_ID && (!is_in_thread || named.contains(char::is_numeric));
        let known = marker.findings.iter().map(|known| known.finding.id.as_str());
        let whole =
            if may_be_start || is_known(&named) { ids::complete(&named, known)? } else { None };
        let (id, reason) = if let Some(whole) = whole {
            (whole.to_owned(), rest.trim())
        } else {
            let is_id =
                named.len() == ID_LENGTH && named.bytes().all(|byte| byte.is_ascii_hexdigit());
            ensure!(!is_id, "there is no open finding `{named}`");
            // Gitea has one thread for each line, whatever is on it.
            let ids = self.thread_before(comment).filter_map(|earlier| self.finding_in(earlier));
            let mut ids: Vec<_> = ids.filter(|id| is_known(id)).collect();
            ids.dedup();
            let [id] = ids[..] else {
                bail!(
                    "cannot tell which open finding is meant; write `{PREFIX} dismiss ID REASON`"
                );
            };
            (id.to_owned(), words)
        };
        ensure!(!reason.is_empty(), "a dismissal needs a reason; write `{PREFIX} dismiss REASON`");
        Ok((id, reason))
    }

    /// What follows `tag` in a comment's hidden line. `None` unless our own account wrote it.
    pub(super) fn tag<'a>(&self, comment: &'a Comment, tag: &str) -> Option<&'a str> {
        self.account
            .as_ref()
            .filter(|account| account.eq_ignore_ascii_case(&comment.author.login))?;
        markdown::hidden_in(&comment.body)?.strip_prefix(tag)
    }
}
