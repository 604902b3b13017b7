//! Work on a pull request: its code, what was said on it, and what we post there.

mod history;
mod incremental;
mod marker;
mod posting;
pub(crate) mod publish;
mod responding;
mod response;
pub(crate) mod reviewing;
mod summary;
mod trees;

use std::sync::Arc;

use anyhow::Result;

pub use self::history::CommentCommand;
pub use self::incremental::IncrementalReview;
pub use self::responding::{RespondReport, RespondRequest};
pub use self::response::reply_body;
pub use self::reviewing::PullOptions;
use base::config::ForgeKind;
use forge::{Comment, Forge, ForgeLocation, PullRequest};

pub struct PullContext {
    pub location: ForgeLocation,
    pub forge: Arc<dyn Forge>,
    pub request: PullRequest,
    pub comments: Vec<Comment>,
    /// The name that we post under.
    account: Option<String>,
}

impl PullContext {
    pub async fn open(location: ForgeLocation, number: u64) -> Result<Self> {
        let forge = location.connect()?;
        let request = forge.pull_request(number).await?;
        let (comments, account) = tokio::try_join!(forge.comments(&request), forge.account())?;
        Ok(Self { location, forge, request, comments, account })
    }

    /// Such as "pull request #7".
    pub fn name(&self) -> String {
        match self.location.kind {
            ForgeKind::Gitlab => format!("merge request !{}", self.request.number),
            _ => format!("pull request #{}", self.request.number),
        }
    }
}
