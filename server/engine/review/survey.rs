//! What a repository holds that is meant to steer its reviews, for `doctor`.

use anyhow::Result;

use super::nested_settings;
use super::rules::{RuleFileStatus, Rules};
use crate::session::Session;
use repo::Revision;

/// The rule files and the unread settings files of the working tree.
pub struct ReviewSurvey {
    /// Each rule file and import, and each fault in them.
    pub rules: Vec<RuleFileStatus>,
    /// A warning for each settings file below the root.
    pub nested_settings: Vec<String>,
}

impl ReviewSurvey {
    /// Looks through the whole repository.
    pub async fn of(session: &Session) -> Result<Self> {
        let snapshot =
            session.snapshot(&session.job_config().await?.workspace, Revision::WorkingTree);
        Ok(Self {
            rules: Rules::statuses(&snapshot).await?,
            nested_settings: nested_settings::anywhere(&snapshot).await?,
        })
    }
}
