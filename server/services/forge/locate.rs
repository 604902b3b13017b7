//! Which forge a repository is on, and whether our token is for it.

use std::sync::Arc;

use anyhow::{Result, bail};
use reqwest::Url;

use super::Forge;
use crate::base::config::{ForgeKind, ForgeSettings};
use crate::services::git::{Remote, Repository};

pub struct Location {
    pub kind: ForgeKind,
    pub api: Url,
    /// `owner/name`; on GitLab, with any groups between.
    pub repo: String,
    /// The git remote that is this repository or, if none seems to be, `origin`.
    pub remote: Option<Remote>,
}

impl Location {
    pub async fn find(_repository: &Repository, _settings: &ForgeSettings) -> Result<Self> {
        bail!("no forge")
    }

    /// With no token, an error that says how to give one.
    pub fn require_token(&self) -> Result<()> {
        bail!("no token")
    }

    pub fn connect(&self) -> Result<Arc<dyn Forge>> {
        bail!("no forge")
    }
}
