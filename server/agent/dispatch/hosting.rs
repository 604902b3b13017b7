//! The forge and the tracker that tools may use.

use std::sync::Arc;

use anyhow::{Context, Result};

use base::config::Settings;
use forge::{Forge, ForgeLocation, IssueTracker, Redmine};
use repo::git::Repository;

/// The forge and the tracker. Each is there only with its credential.
pub struct Hosting {
    /// Where the forge is.
    pub location: Option<ForgeLocation>,
    /// The forge's client.
    pub forge: Option<Arc<dyn Forge>>,
    /// Redmine's client, or else the forge's.
    pub tracker: Option<Arc<dyn IssueTracker>>,
}

impl Hosting {
    /// Finds both, and sends nothing. What is amiss only takes tools away, and `doctor` says why.
    pub async fn find(repository: &Repository, settings: &Settings) -> Self {
        let mut location = None;
        if ForgeLocation::may_have_token() {
            let found = ForgeLocation::find(repository, settings).await;
            location = usable(found.and_then(|found| found.require_token().map(|()| found)));
        }
        let forge = location.as_ref().and_then(|location| usable(location.connect()));
        let tracker: Option<Arc<dyn IssueTracker>> = match Redmine::find(settings).transpose() {
            Some(found) => usable(found)
                .filter(|redmine| redmine.missing_token().is_none())
                .map(|redmine| Arc::new(redmine) as _),
            None => forge.clone().map(|forge| forge as _),
        };
        Self { location, forge, tracker }
    }

    /// The forge, or an error that says what is missing.
    pub fn forge(&self) -> Result<&dyn Forge> {
        self.forge.as_deref().context("there is no token for a forge; see `secondlook doctor`")
    }

    /// The tracker, or an error that says what is missing.
    pub fn tracker(&self) -> Result<&dyn IssueTracker> {
        self.tracker.as_deref().context("there is no token for a tracker; see `secondlook doctor`")
    }
}

fn usable<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| tracing::debug!("some tools are not offered: {error:#}")).ok()
}
