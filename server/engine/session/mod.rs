//! One repository's engine. It wires settings, snapshots and models together for the doors.

mod buffers;
#[cfg(test)]
mod manual;
mod models;
pub(crate) mod tool_set;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use parking_lot::Mutex;

pub use self::buffers::OpenBuffers;
pub(crate) use self::models::ReviewModels;
pub use self::models::{MODEL_SET_UP, connect, connect_verifier};
pub use self::tool_set::ToolSet;
use crate::findings::EditorFindings;
use agent::dispatch::ToolConfig;
use base::config::{Config, DisabledChecks, Overrides, REPOSITORY_FILE, Settings};
use base::path::RepoPath;
use base::policy::Policy;
use exec::ApprovalStore;
use repo::git::{GitCache, Repository};
use repo::{Buffers, Revision, Snapshot, Workspace};

pub struct Session {
    pub repository: Repository,
    pub(crate) overrides: Mutex<Overrides>,
    pub(crate) buffers: OpenBuffers,
    pub(crate) live: EditorFindings,
    pub(crate) approvals: ApprovalStore,
    /// Whether a person has refused to let a review start the application.
    pub(crate) declined_start: AtomicBool,
}

/// The settings in force for one job. They are read anew for each, so they are never stale.
pub struct JobConfig {
    pub config: Config,
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) tools: Arc<ToolConfig>,
}

impl Session {
    pub fn new(repository: Repository, overrides: Overrides, buffers: OpenBuffers) -> Self {
        repo::recover(&repository);
        let approvals = ApprovalStore::new(&repository.root, overrides.trust_repo);
        Self {
            repository,
            overrides: Mutex::new(overrides),
            buffers,
            live: EditorFindings::default(),
            approvals,
            declined_start: AtomicBool::default(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.repository.root
    }

    pub fn set_overrides(&self, overrides: Overrides) {
        *self.overrides.lock() = overrides;
    }

    pub async fn job_config(&self) -> Result<JobConfig> {
        self.setup_from(Revision::WorkingTree).await
    }

    /// Takes the repository's settings file from `base`.
    pub(crate) async fn setup_from(&self, base: Revision) -> Result<JobConfig> {
        let overrides = self.overrides.lock().clone();
        self.setup_with(base, &overrides).await
    }

    pub(crate) async fn setup_with(
        &self,
        base: Revision,
        overrides: &Overrides,
    ) -> Result<JobConfig> {
        let path = RepoPath::new(REPOSITORY_FILE)?;
        let plain = Snapshot::new(&self.workspace(&Settings::default())?, base, Buffers::new());
        let file = plain.read(&path).await?.into_text(&path)?;
        let config = Config::for_repository(self.root(), file.as_deref(), overrides)?;
        tool_set::check_names(&config.settings)?;
        self.job_config_of(config)
    }

    /// Applies settings that have been read already to this repository.
    pub(crate) fn job_config_of(&self, config: Config) -> Result<JobConfig> {
        let workspace = self.workspace(&config.settings)?;
        let tools = Arc::new(ToolConfig::new(self.root(), &config.settings));
        Ok(JobConfig { config, workspace, tools })
    }

    pub(crate) fn workspace(&self, settings: &Settings) -> Result<Arc<Workspace>> {
        let (repository, limits) = (self.repository.clone(), settings.limits.clone());
        let policy = Policy::new(settings)?.with_root(self.root());
        let disabled_checks = DisabledChecks::new(&settings.checks.off)?;
        let renamed = GitCache::default();
        Ok(Arc::new(Workspace { repository, policy, limits, disabled_checks, renamed }))
    }

    pub(crate) fn snapshot(&self, workspace: &Arc<Workspace>, base: Revision) -> Snapshot {
        Snapshot::new(workspace, base, self.buffers.within(self.root()))
    }

    pub(crate) fn own_file(&self, name: &str) -> PathBuf {
        self.repository.git_dir.join("secondlook").join(name)
    }

    /// One that holds for every worktree of the repository.
    pub(crate) fn common_file(&self, name: &str) -> PathBuf {
        self.repository.common_dir.join("secondlook").join(name)
    }
}
