//! Assembles every tool, with the environment that they run in.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use parking_lot::Mutex;

use super::{JobConfig, OpenBuffers, Session};
use crate::coding_agent::delegate;
use crate::findings;
use crate::pull_request::publish;
use crate::review::tool;
use agent::dispatch::{EditTarget, Hosting, ToolEnvironment, ToolRegistry};
use agent::tools;
use base::config::{CustomTool, Overrides, Settings};
use exec::{Approver, CommandRunner};
use llm::Model;
use repo::RevisionRange;
use repo::history::Recorder;
use toolchains::webapp::Application;

/// The tools of one job or server, from which dispatchers are made.
pub struct ToolSet {
    /// The state that the tools share between calls.
    pub environment: Arc<ToolEnvironment>,
    /// Every tool, before a policy narrows them.
    pub registry: ToolRegistry,
    /// The commit or tree that the work on this branch starts from.
    pub base_commit: String,
}

impl Session {
    /// Builds tools that edit the disk. The settings are read once, since a client's list of tools
    /// must not change under it.
    pub async fn tool_set(
        &self,
        job_config: &JobConfig,
        approver: Approver,
        has_person: bool,
        model: Option<Arc<Model>>,
    ) -> Result<ToolSet> {
        self.build_tools(job_config, approver, EditTarget::Disk, has_person, model).await
    }

    /// The tools for reviewing, and for listing, proving and dismissing findings. `all` are those of
    /// a [`ToolSet`].
    pub fn reviewing_tools(&self, all: &ToolRegistry) -> ToolRegistry {
        findings::tools::for_reviewing(all, &self.overrides.lock())
    }

    /// Builds tools whose edits stay pending until a person takes them.
    pub(crate) async fn draft_tool_set(
        &self,
        job_config: &JobConfig,
        has_person: bool,
        model: Option<Arc<Model>>,
    ) -> Result<ToolSet> {
        let target = EditTarget::Draft(Box::default());
        self.build_tools(job_config, Approver::Person, target, has_person, model).await
    }

    async fn build_tools(
        &self,
        job_config: &JobConfig,
        approver: Approver,
        target: EditTarget,
        has_person: bool,
        model: Option<Arc<Model>>,
    ) -> Result<ToolSet> {
        let workspace = Arc::clone(&job_config.workspace);
        let settings = job_config.config.settings.clone();
        let overrides = self.overrides.lock().clone();
        let (runner, revision_range, hosting) = tokio::join!(
            CommandRunner::new(&workspace, &settings, approver, overrides.trust_repo),
            RevisionRange::of_current_work(&workspace.repository, settings.review.base.as_deref()),
            Hosting::find(&workspace.repository, &settings)
        );
        let runner = runner?;
        // Outside a repository there is nothing to start from, and no tool that would need it.
        let base_commit = revision_range.map(|range| range.old).unwrap_or_default();
        let mut connect_subagent: Option<delegate::Connect> = None;
        if Model::is_configured(&settings.model) {
            let session = Arc::new(Self::new(
                self.repository.clone(),
                overrides.clone(),
                OpenBuffers::default(),
            ));
            connect_subagent =
                Some(Arc::new(move || connect(Arc::clone(&session), model.clone()).boxed()));
        }
        let registry = assemble_registry(&settings, connect_subagent, overrides);
        let application =
            Application::find(self.root(), &settings.app).map(|application| application.folder);
        let environment = ToolEnvironment {
            recorder: Recorder::new(&self.repository, settings.limits.undo_bytes),
            workspace,
            settings,
            config: Arc::clone(&job_config.tools),
            runner,
            target,
            hosting,
            application,
            folder: Mutex::default(),
            has_person,
            written: Mutex::default(),
            front_end_facts: OnceLock::new(),
        };
        Ok(ToolSet { environment: Arc::new(environment), registry, base_commit })
    }
}

/// Every tool that we ship, to be listed and not called.
pub(super) fn built_in_registry() -> ToolRegistry {
    let never: delegate::Connect = Arc::new(|| futures::future::pending().boxed());
    assemble_registry(&Settings::default(), Some(never), Overrides::default())
}

/// Registers every tool: the agent crate's, the engine's and the user's. `delegate` is there only
/// if there is a model to connect to. It hands on the tools before it, so a subagent cannot review.
fn assemble_registry(
    settings: &Settings,
    connect_subagent: Option<delegate::Connect>,
    overrides: Overrides,
) -> ToolRegistry {
    let mut registry = tools::custom::add(publish::add(tools::all()), settings);
    if let Some(connect_subagent) = connect_subagent {
        registry = delegate::add(registry, connect_subagent);
    }
    tool::add(registry, overrides)
}

/// Checks the tool names in the settings. A mistyped name in `tools.allow` must not quietly take a
/// tool away, nor a tool of the user's take the place of one of ours.
pub fn check_names(settings: &Settings) -> Result<()> {
    if settings.tools.allow.is_empty() && settings.tools.custom.is_empty() {
        return Ok(());
    }
    let mut names: Vec<&str> = built_in_registry().names();
    names.push(tools::names::READ_DEPENDENCY);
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
