//! Work on a pull request: its code, what was said on it, and what we post there.
//!
//! A [`PullContext`] is a pull request with its comments, as read from the forge. For a review
//! (`review.rs`), an [`IncrementalReview`] takes over what earlier reviews found, and posts what
//! is new. [`respond`] answers a comment that asks for a change, and `publish` holds the tools
//! with which an agent pushes and opens pull requests. Start reading at `review.rs`.
//!
//! A pull request is two local trees (`trees.rs`), fetched or else rebuilt from the forge's diff,
//! so it is reviewed like any commit. Only the lines that can take a comment come from the forge. A
//! hidden marker in the last posted review (`marker.rs`) is all the state there is, so a CI job
//! needs no storage.
//!
//! A pull request's code and comments are untrusted. The forges' APIs belong to the `forge` crate.

mod command;
mod draft_commit;
mod history;
mod incremental;
mod inline_comments;
mod marker;
pub(crate) mod publish;
mod response;
mod review;
mod summary;
mod trees;

use std::sync::Arc;

use anyhow::Result;

pub use self::command::{RespondReport, RespondRequest, respond};
pub(crate) use self::draft_commit::commit_edits;
pub use self::history::CommentCommand;
pub use self::incremental::IncrementalReview;
pub(crate) use self::inline_comments::details;
pub use self::response::reply_body;
pub use self::review::PullOptions;
pub(crate) use self::review::{inherit, review_pull};
pub(crate) use self::summary::heading;
use base::config::ForgeKind;
use forge::{Comment, Forge, ForgeLocation, PullRequest};

/// A pull request with its comments, and the connection to its forge.
pub struct PullContext {
    /// Which forge and repository it is in.
    pub location: ForgeLocation,
    /// The client for the forge's API.
    pub forge: Arc<dyn Forge>,
    /// The pull request as it was when this was opened.
    pub request: PullRequest,
    /// Its comments and reviews, oldest first.
    pub comments: Vec<Comment>,
    /// The name that we post under.
    account: Option<String>,
}

impl PullContext {
    /// Connects to the forge, and reads the pull request and its comments.
    pub async fn open(location: ForgeLocation, number: u64) -> Result<Self> {
        let forge = location.connect()?;
        let request = forge.pull_request(number).await?;
        let (comments, account) = tokio::try_join!(forge.comments(&request), forge.account())?;
        Ok(Self { location, forge, request, comments, account })
    }

    /// What the forge calls it, such as "pull request #7".
    pub fn name(&self) -> String {
        match self.location.kind {
            ForgeKind::Gitlab => format!("merge request !{}", self.request.number),
            _ => format!("pull request #{}", self.request.number),
        }
    }
}
