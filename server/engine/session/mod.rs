//! What all features share in one repository.
//!
//! A [`Session`] holds the repository, the overrides of its settings, an editor's [`OpenBuffers`],
//! the approvals and the stored findings. For each job it reads a [`JobConfig`], which connects the
//! models and from which a [`ToolSet`] is built. A [`TrustOffer`] lists what trusting the
//! repository would allow.
//!
//! A feature is not a method of the session: it is a function in its own module that takes one.

mod buffers;
#[cfg(test)]
mod manual;
mod models;
pub(crate) mod tool_set;
mod trust;
mod worktree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

pub use self::buffers::OpenBuffers;
pub(crate) use self::models::ReviewModels;
pub use self::models::{MODEL_SET_UP, connect, connect_verifier};
pub use self::tool_set::ToolSet;
pub use self::trust::TrustOffer;
pub(crate) use self::worktree::Worktree;
use crate::findings::{EditorCache, EditorFindings, FindingStore};
use agent::dispatch::ToolConfig;
use base::config::{Config, DisabledChecks, Overrides, REPOSITORY_FILE, Settings};
use base::outcome::describe;
use base::path::{Globs, RepoPath};
use base::policy::Policy;
use exec::ApprovalStore;
use repo::git::{GitCache, Repository};
use repo::{Buffers, Revision, RevisionRange, Snapshot, Workspace};

/// The folder in the git directory that holds our caches and state.
const OWN_FOLDER: &str = "secondlook";

/// One repository, with the state that outlasts a job in it.
pub struct Session {
    /// The repository that is worked in.
    pub repository: Repository,
    /// The stored findings of its reviews.
    pub findings: FindingStore,
    /// The settings that the command line or the editor gave.
    pub(crate) overrides: Mutex<Overrides>,
    /// The texts that an editor has open. Empty for other front ends.
    pub(crate) buffers: OpenBuffers,
    /// The state behind [`Self::editor_findings`].
    pub(crate) editor: EditorCache,
    /// The answers to whether a program may run.
    pub(crate) approvals: ApprovalStore,
}

/// The settings in force for one job. They are read anew for each, so they are never stale.
pub struct JobConfig {
    /// The settings, with where each came from.
    pub config: Config,
    /// The repository, under the policy and limits of these settings.
    pub(crate) workspace: Arc<Workspace>,
    /// The guards, hooks and database of these settings.
    pub(crate) tools: Arc<ToolConfig>,
}

impl Session {
    /// Opens a session, and first recovers from any write that a crash cut short.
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
        }
    }

    /// The folder that repository paths are relative to.
    pub fn root(&self) -> &Path {
        &self.repository.root
    }

    /// The findings that an editor shows in this repository.
    pub fn editor_findings(&self) -> EditorFindings<'_> {
        EditorFindings::new(self)
    }

    /// Replaces the overrides, for the jobs that start from now on.
    pub fn set_overrides(&self, overrides: Overrides) {
        *self.overrides.lock() = overrides;
    }

    /// Reads the settings, with the repository's file as it is on disk.
    pub async fn job_config(&self) -> Result<JobConfig> {
        self.job_config_from(Revision::WorkingTree).await
    }

    /// Reads the settings, with the repository's file as it is in `base`.
    pub(crate) async fn job_config_from(&self, base: Revision) -> Result<JobConfig> {
        let overrides = self.overrides.lock().clone();
        self.job_config_with(base, &overrides).await
    }

    /// Like [`Self::job_config_from`], with other overrides than the session's.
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
        self.job_config_of(config)
    }

    /// Applies settings that have been read already to this repository.
    pub(crate) fn job_config_of(&self, config: Config) -> Result<JobConfig> {
        let workspace = self.workspace(&config.settings)?;
        let tools = Arc::new(ToolConfig::new(self.root(), &config.settings));
        Ok(JobConfig { config, workspace, tools })
    }

    /// Reads the settings for a gate on the change from `old` to `new`. A gate must not be weakened
    /// by the change that it judges, so they are those of `old`. What the change adds to
    /// `paths.protected` is hidden all the same, and is returned too.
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
            // The change repairs the file. It is judged without it, since its own could be weaker.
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
        Ok((self.job_config_of(config)?, Globs::new(added)?))
    }

    /// The work on this branch, or the nearest thing to it that can be told.
    pub(crate) async fn current_work(&self) -> Result<RevisionRange> {
        let base = self.configured_base(Revision::WorkingTree).await;
        RevisionRange::of_current_work(&self.repository, base.as_deref()).await
    }

    /// The setting `review.base`, with the repository's file as it is in `source`. A fault in the
    /// settings is left for the job to report.
    pub async fn configured_base(&self, source: Revision) -> Option<String> {
        self.job_config_from(source).await.ok()?.config.settings.review.base
    }

    /// Builds the workspace that these settings describe.
    pub(crate) fn workspace(&self, settings: &Settings) -> Result<Arc<Workspace>> {
        let repository = self.repository.clone();
        let limits = settings.limits.clone();
        let policy =
            Policy::new(settings)?.with_root(self.root()).with_dependencies(repository.clone());
        let disabled_checks = DisabledChecks::new(&settings.checks.off)?;
        let renamed = GitCache::default();
        Ok(Arc::new(Workspace { repository, policy, limits, disabled_checks, renamed }))
    }

    /// A view of the code at `base`, with the editor's open texts.
    pub(crate) fn snapshot(&self, workspace: &Arc<Workspace>, base: Revision) -> Snapshot {
        Snapshot::new(workspace, base, self.buffers.within(self.root()))
    }

    /// The path of one of our files that belongs to this worktree alone.
    pub(crate) fn own_file(&self, name: &str) -> PathBuf {
        self.repository.git_dir.join(OWN_FOLDER).join(name)
    }

    /// The path of one of our files that every worktree of the repository shares.
    pub(crate) fn common_file(&self, name: &str) -> PathBuf {
        self.repository.common_dir.join(OWN_FOLDER).join(name)
    }
}
