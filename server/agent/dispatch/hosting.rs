//! The forge and the tracker that tools may use.

use std::sync::Arc;

use anyhow::{Context, Result};

use base::config::Settings;
use forge::{Forge, ForgeLocation, IssueTracker, Redmine};
use repo::git::Repository;

/// Each is there only with its credential.
pub struct Hosting {
    pub location: Option<ForgeLocation>,
    pub forge: Option<Arc<dyn Forge>>,
    pub tracker: Option<Arc<dyn IssueTracker>>,
}

impl Hosting {
    /// Sends nothing. What is amiss only takes tools away, and `doctor` says why.
    pub async fn find(repository: &Repository, settings: &Settings) -> Self {
        let mut location = None;
        if ForgeLocation::may_have_token() {
            let found = ForgeLocation::find(repository, settings).await;
            location = usable(found.and_then(|it| it.require_token().map(|()| it)));
        }
        let forge = location.as_ref().and_then(|it| usable(it.connect()));
        let tracker: Option<Arc<dyn IssueTracker>> = match Redmine::find(settings).transpose() {
            Some(found) => {
                usable(found).filter(|it| it.missing_token().is_none()).map(|it| Arc::new(it) as _)
            }
            None => forge.clone().map(|forge| forge as _),
        };
        Self { location, forge, tracker }
    }

    pub fn forge(&self) -> Result<&dyn Forge> {
        self.forge.as_deref().context("there is no token for a forge; see `secondlook doctor`")
    }

    pub fn tracker(&self) -> Result<&dyn IssueTracker> {
        self.tracker.as_deref().context("there is no token for a tracker; see `secondlook doctor`")
    }
}

fn usable<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| tracing::debug!("some tools are not offered: {error:#}")).ok()
}
