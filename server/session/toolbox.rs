//! Every tool, at a desk in this repository.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::json;

use super::{Session, Setup, review_tool};
use crate::exec::{Approver, Runtime};
use crate::gate::{Desk, Registry};
use crate::tools;
use crate::workspace::Endpoints;

pub struct Toolbox {
    pub desk: Arc<Desk>,
    pub registry: Registry,
    /// The commit or tree that the work on this branch starts from.
    pub old: String,
}

impl Session {
    /// The settings are read once, since a client's list of tools must not change under it.
    pub async fn toolbox(
        &self,
        setup: &Setup,
        approver: Approver,
        has_person: bool,
    ) -> Result<Toolbox> {
        let (workspace, settings) = (Arc::clone(&setup.workspace), setup.config.settings.clone());
        let runtime = Runtime::new(&workspace, &settings, approver).await?;
        // Outside a repository there is nothing to start from, and no tool that would need it.
        let old = Endpoints::of_current_work(&workspace.repository)
            .await
            .map(|it| it.old)
            .unwrap_or_default();
        let registry = review_tool::add(tools::all(), self.overrides.lock().clone());
        let (folder, about) = (Mutex::default(), Mutex::new(json!({})));
        let desk = Desk { workspace, settings, runtime, folder, has_person, about };
        Ok(Toolbox { desk: Arc::new(desk), registry, old })
    }
}
