//! Every tool, at a desk in this repository.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::json;

use super::{JobConfig, OpenBuffers, Session};
use crate::coding_agent::delegate;
use crate::pull_request::publish;
use crate::review::tool;
use agent::dispatch::{DraftExecution, Hosting, ToolEnvironment, ToolRegistry};
use agent::tools;
use base::config::{CustomTool, Overrides, Settings};
use exec::{Approver, CommandRunner, DraftView};
use llm::Model;
use repo::RevisionRange;
use repo::history::Recorder;
use toolchains::webapp::Application;

pub struct ToolSet {
    pub environment: Arc<ToolEnvironment>,
    pub registry: ToolRegistry,
    /// The commit or tree that the work on this branch starts from.
    pub old: String,
}

impl Session {
    /// The settings are read once, since a client's list of tools must not change under it.
    pub async fn tool_set(
        &self,
        job_config: &JobConfig,
        approver: Approver,
        has_person: bool,
        model: Option<Arc<Model>>,
    ) -> Result<ToolSet> {
        self.build_tools(job_config, approver, None, has_person, model).await
    }

    /// For work whose edits stay pending until a person takes them.
    pub(crate) async fn draft_tool_set(
        &self,
        job_config: &JobConfig,
        has_person: bool,
        model: Option<Arc<Model>>,
    ) -> Result<ToolSet> {
        let draft = DraftExecution { view: DraftView::default() };
        self.build_tools(job_config, Approver::Person, Some(draft), has_person, model).await
    }

    async fn build_tools(
        &self,
        job_config: &JobConfig,
        approver: Approver,
        draft: Option<DraftExecution>,
        has_person: bool,
        model: Option<Arc<Model>>,
    ) -> Result<ToolSet> {
        let (workspace, settings) =
            (Arc::clone(&job_config.workspace), job_config.config.settings.clone());
        let overrides = self.overrides.lock().clone();
        let (runner, revision_range, hosting) = tokio::join!(
            CommandRunner::new(&workspace, &settings, approver, overrides.trust_repo),
            RevisionRange::of_current_work(&workspace.repository),
            Hosting::find(&workspace.repository, &settings)
        );
        // Outside a repository there is nothing to start from, and no tool that would need it.
        let (runner, old) = (runner?, revision_range.map(|it| it.old).unwrap_or_default());
        let mut registry = tools::custom::add(publish::add(tools::all()), &settings);
        if Model::is_configured(&settings.model) {
            let session = Arc::new(Self::new(
                self.repository.clone(),
                overrides.clone(),
                OpenBuffers::default(),
            ));
            registry = delegate::add(
                registry,
                Arc::new(move || connect(Arc::clone(&session), model.clone()).boxed()),
            );
        }
        let registry = tool::add(registry, overrides);
        let (folder, about) = (Mutex::default(), Mutex::new(json!({})));
        let application = Application::find(self.root(), &settings.app).map(|it| it.folder);
        let environment = ToolEnvironment {
            recorder: Recorder::new(&self.repository, settings.limits.undo_bytes),
            workspace,
            settings,
            config: Arc::clone(&job_config.tools),
            runner,
            draft,
            hosting,
            application,
            folder,
            has_person,
            written: Mutex::default(),
            about,
        };
        Ok(ToolSet { environment: Arc::new(environment), registry, old })
    }
}

/// A mistyped name in `tools.allow` must not quietly take a tool away, nor a tool of the user's
/// take the place of one of ours.
pub fn check_names(settings: &Settings) -> Result<()> {
    if settings.tools.allow.is_empty() && settings.tools.custom.is_empty() {
        return Ok(());
    }
    let mut names = tool::add(publish::add(tools::all()), Overrides::default()).names();
    names.push(delegate::NAME);
    let mut names: Vec<&str> = names;
    for CustomTool { name, .. } in &settings.tools.custom {
        ensure!(
            !names.contains(&name.as_str()),
            "there is a tool `{name}` already; rename yours in `tools.custom`"
        );
        names.push(name);
    }
    for name in settings.tools.allow.iter().map(|name| name.trim().to_lowercase()) {
        let is_known = name == "none" || names.contains(&name.as_str());
        ensure!(is_known, "there is no tool `{name}` to allow; there are {}", names.join(", "));
    }
    Ok(())
}

async fn connect(session: Arc<Session>, connected: Option<Arc<Model>>) -> Result<Arc<Model>> {
    match connected {
        Some(model) => Ok(model),
        None => session
            .job_config()
            .await?
            .model()
            .await?
            .map(Arc::new)
            .context("no model is set up any more"),
    }
}
