//! JSON values that all the forges write alike, and their conversion to our types.

use std::time::UNIX_EPOCH;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use crate::api::Api;
use crate::response::{failure, quoted};
use crate::{Comment, CommentKind, User};
use base::tool_error::{ErrorCode, ToolError};

/// A full commit id. It is checked to be hexadecimal, so that git cannot take it for an option or a
/// ref.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct CommitId(pub String);

/// A time, in seconds since 1970. Gitea writes local times, which do not sort as text.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Timestamp(i64);

/// An account as a forge's API writes it.
#[derive(Deserialize)]
pub struct ForgeAccount {
    id: i64,
    /// The user name, which GitLab calls `username`. Gitea gives both.
    pub login: Option<String>,
    username: Option<String>,
}

impl TryFrom<String> for CommitId {
    type Error = anyhow::Error;

    fn try_from(id: String) -> Result<Self> {
        let is_valid =
            matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(is_valid, failure(format!("`{}` is not a commit's id", quoted(&id))));
        Ok(Self(id))
    }
}

impl TryFrom<String> for Timestamp {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let parse = || {
            let (local, zone) = text.split_at_checked("2000-01-01T00:00:00".len())?;
            // Go writes the year 1 for a time that is not set.
            let local = humantime::parse_rfc3339_weak(local.max("1970-01-01T00:00:00")).ok()?;
            let local = i64::try_from(local.duration_since(UNIX_EPOCH).ok()?.as_secs()).ok()?;
            let Some(sign) = zone.find(['+', '-']) else { return Some(local) };
            let (hours, minutes) = zone[sign + 1..].split_once(':')?;
            let minutes =
                i64::from(hours.parse::<u8>().ok()?) * 60 + i64::from(minutes.parse::<u8>().ok()?);
            Some(local + minutes * if zone.contains('-') { 60 } else { -60 })
        };
        parse().map(Self).ok_or_else(|| anyhow!("`{text}` is not a time"))
    }
}

/// Converts an account, and gives an empty login for a deleted one. What a deleted account wrote
/// has no author, or one that the forge calls a ghost.
pub fn user(account: Option<ForgeAccount>) -> User {
    let user = account.and_then(|account| {
        Some(User { id: account.id, login: account.login.or(account.username)? })
    });
    user.filter(|user| !user.login.eq_ignore_ascii_case("ghost")).unwrap_or_default()
}

/// Makes a comment that is in no thread and on no file.
pub fn comment(id: u64, kind: CommentKind, author: Option<ForgeAccount>, body: String) -> Comment {
    Comment {
        id,
        kind,
        author: user(author),
        body,
        thread: None,
        path: None,
        line: None,
        hunk: None,
    }
}

/// Sorts comments by time. Those of the same second keep their order.
pub fn oldest_first(mut comments: Vec<(Timestamp, Comment)>) -> Vec<Comment> {
    comments.sort_by_key(|(time, _)| *time);
    comments.into_iter().map(|(_, comment)| comment).collect()
}

/// Asks the forge for the repository's default branch.
pub async fn default_branch(api: &Api) -> Result<String> {
    #[derive(Deserialize)]
    struct Repo {
        default_branch: String,
    }
    Ok(api.get::<Repo>("").await?.default_branch)
}

/// The error for a pull request's number that was given as an issue's.
pub fn not_an_issue(number: u64) -> ToolError {
    let message = format!("#{number} is a pull request, not an issue; use read_pull_request");
    ToolError::new(ErrorCode::InvalidArgument, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_compared_across_zones() {
        let seconds = |time: &str| Timestamp::try_from(format!("1970-01-01T{time}")).unwrap().0;
        let times = ["03:00:00Z", "03:00:00.123Z", "08:30:00+05:30", "00:00:00.5-03:00"];
        assert_eq!(times.map(seconds), [3 * 3600; 4]);
    }

    #[test]
    fn only_a_whole_hexadecimal_id_is_a_commit() {
        let is_valid = |id: String| CommitId::try_from(id).is_ok();
        assert!(is_valid("a1".repeat(20)) && is_valid("a1".repeat(32)));
        assert!(![format!("--{}", "a".repeat(38)), "abcdef".into()].into_iter().any(is_valid));
    }
}
