//! One repository's engine. It wires settings, snapshots and models together for the doors.

mod buffers;
#[cfg(test)]
mod manual;
mod models;
pub(crate) mod tool_set;
mod trust;
mod worktree;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use parking_lot::Mutex;

pub use self::buffers::OpenBuffers;
pub(crate) use self::models::ReviewModels;
pub use self::models::{MODEL_SET_UP, connect, connect_verifier};
pub use self::tool_set::ToolSet;
pub use self::trust::TrustOffer;
pub(crate) use self::worktree::Worktree;
use crate::findings::{EditorCache, EditorFindings, FindingStore};
use base::config::{Config, DisabledChecks, Overrides, REPOSITORY_FILE, Settings};
use base::outcome::describe;
use base::path::{Globs, RepoPath};
use base::policy::Policy;
use database::Database;
use exec::ApprovalStore;
use repo::git::{GitCache, Repository};
use repo::{Buffers, Revision, Snapshot, Workspace};

/// The folder in the git directory that holds our caches and state.
const OWN_FOLDER: &str = "secondlook";

pub struct Session {
    pub repository: Repository,
    pub findings: FindingStore,
    pub(crate) overrides: Mutex<Overrides>,
    pub(crate) buffers: OpenBuffers,
    pub(crate) editor: EditorCache,
    pub(crate) approvals: ApprovalStore,
    /// Whether a person has refused to let a review start the application.
    pub(crate) declined_start: AtomicBool,
}

/// The settings in force for one job. They are read anew for each, so they are never stale.
pub struct JobConfig {
    pub config: Config,
    pub(crate) workspace: Arc<Workspace>,
}

impl Session {
    pub fn new(repository: Repository, overrides: Overrides, buffers: OpenBuffers) -> Self {
        repo::recover(&repository);
        let approvals = ApprovalStore::new(&repository.root, overrides.trust_repo);
        let findings = FindingStore::new(repository.clone(), repository.git_dir.join(OWN_FOLDER));
        Self {
            repository,
            findings,
            overrides: Mutex::new(overrides),
            buffers,
            editor: EditorCache::default(),
            approvals,
            declined_start: AtomicBool::default(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.repository.root
    }

    /// The findings that an editor shows in this repository.
    pub fn editor_findings(&self) -> EditorFindings<'_> {
        EditorFindings::new(self)
    }

    pub fn set_overrides(&self, overrides: Overrides) {
        *self.overrides.lock() = overrides;
    }

    pub async fn job_config(&self) -> Result<JobConfig> {
        self.job_config_from(Revision::WorkingTree).await
    }

    /// Takes the repository's settings file from `base`.
    pub(crate) async fn job_config_from(&self, base: Revision) -> Result<JobConfig> {
        let overrides = self.overrides.lock().clone();
        self.job_config_with(base, &overrides).await
    }

    pub(crate) async fn job_config_with(
        &self,
        base: Revision,
        overrides: &Overrides,
    ) -> Result<JobConfig> {
        let path = RepoPath::new(REPOSITORY_FILE)?;
        let plain = Snapshot::new(&self.workspace(&Settings::default())?, base, Buffers::new());
        let file = plain.read(&path).await?.into_text(&path)?;
        let config = Config::for_repository(self.root(), file.as_deref(), overrides)?;
        tool_set::check_names(&config.settings)?;
        Ok(JobConfig { workspace: self.workspace(&config.settings)?, config })
    }

    /// A gate must not be weakened by the change that it judges, so its settings are the base's.
    /// What the change adds to `paths.protected` is hidden all the same, and is returned too.
    pub(crate) async fn job_config_for_gate(
        &self,
        old: &str,
        new: &Revision,
        is_foreign: bool,
    ) -> Result<(JobConfig, Globs)> {
        let mut overrides = self.overrides.lock().clone();
        // A command in the settings could run a file of the fork's, if that is checked out.
        overrides.trust_repo &= !is_foreign;
        let base = self.job_config_with(Revision::Tree(old.to_owned()), &overrides).await;
        let own = self.job_config_from(new.clone()).await;
        let mut config = match base {
            Ok(base) => base.config,
            // The change mends the file. It is judged without it, since its own could be weaker.
            Err(error) if own.is_ok() => {
                let mut config = Config::for_repository(self.root(), None, &overrides)?;
                config.warn(format!(
                    "{REPOSITORY_FILE} cannot be used as of {old:.12}, where the change starts, so \
                     the change is judged without it: {}",
                    describe(&error)
                ));
                config
            }
            Err(error) => {
                return Err(error.context(format!(
                    "the settings are read as of {old:.12}, where the change starts"
                )));
            }
        };
        let protected = &mut config.settings.paths.protected;
        let mut added = own?.config.settings.paths.protected;
        added.retain(|glob| !protected.contains(glob));
        protected.extend_from_slice(&added);
        Ok((JobConfig { workspace: self.workspace(&config.settings)?, config }, Globs::new(added)?))
    }

    pub(crate) fn workspace(&self, settings: &Settings) -> Result<Arc<Workspace>> {
        let (repository, limits) = (self.repository.clone(), settings.limits.clone());
        let policy = Policy::new(settings)?.with_root(self.root());
        let disabled_checks = DisabledChecks::new(&settings.checks.off)?;
        let (guards, hooks) = (settings.guards.clone(), settings.tools.hooks.clone());
        let database = Database::find(self.root(), settings);
        let renamed = GitCache::default();
        Ok(Arc::new(Workspace {
            repository,
            policy,
            limits,
            disabled_checks,
            guards,
            hooks,
            database,
            renamed,
        }))
    }

    pub(crate) fn snapshot(&self, workspace: &Arc<Workspace>, base: Revision) -> Snapshot {
        Snapshot::new(workspace, base, self.buffers.within(self.root()))
    }

    pub(crate) fn own_file(&self, name: &str) -> PathBuf {
        self.repository.git_dir.join(OWN_FOLDER).join(name)
    }

    /// One that holds for every worktree of the repository.
    pub(crate) fn common_file(&self, name: &str) -> PathBuf {
        self.repository.common_dir.join(OWN_FOLDER).join(name)
    }
}
