//! A git worktree of its own, for work that must leave the user's checkout alone.

use anyhow::{Context, Result};

use super::{JobConfig, OpenBuffers, Session};
use base::job::{Event, Job};
use base::store;

/// A worktree on a new branch, in the user's data folder.
pub(crate) struct Worktree {
    /// A session in the worktree.
    pub session: Session,
    /// The settings of the checkout that it was made from.
    pub job_config: JobConfig,
    /// The name of its branch.
    pub branch: String,
}

impl Session {
    /// Makes a worktree from HEAD. Its name begins with `purpose`.
    pub(crate) async fn open_worktree(&self, job: &Job, purpose: &str) -> Result<Worktree> {
        self.repository.commit("HEAD").await.context("a worktree needs a commit to start from")?;
        // Trust is for a folder, so the settings stay those of the one that the user is in.
        let config = self.job_config().await?.config;
        let name = format!("{purpose}-{:08x}", fastrand::u32(..));
        let folder = store::user_data_dir()?.join("worktrees").join(&name);
        let branch = format!("secondlook/{name}");
        store::create_private_folder(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let repository = self.repository.add_worktree(&folder, &branch).await?;
        job.emit(Event::Activity(format!("working in {}", repository.root.display())));
        let session = Self::new(repository, self.overrides.lock().clone(), OpenBuffers::default());
        let job_config = session.job_config_of(config)?;
        Ok(Worktree { session, job_config, branch })
    }
}

impl Worktree {
    /// Its folder and its branch.
    pub fn place(&self) -> (String, String) {
        (self.session.root().to_string_lossy().into_owned(), self.branch.clone())
    }
}
