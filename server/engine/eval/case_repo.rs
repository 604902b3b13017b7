//! The temporary repository of one run. Nothing in it, its path or its log tells which case it is.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::case::{CaseChange, CasePullRequest, FixTask};
use super::files::CaseFiles;
use repo::Scope;
use repo::git::Repository;

/// A temporary repository for one run, deleted when dropped.
pub struct CaseRepo {
    /// The git repository in the temporary folder.
    pub repository: Repository,
    folder: TempDir,
}

/// The error for something that a case needs and the computer lacks. The case is skipped, since
/// nothing is broken.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

impl CaseRepo {
    /// Creates an empty repository.
    pub async fn new() -> Result<Self> {
        let folder = temporary_folder()?;
        Ok(Self { repository: Repository::create_scratch(folder.path()).await?, folder })
    }

    /// Sets up the change in the repository, and returns the scope that covers it.
    pub async fn set_for_review(&self, change: &CaseChange) -> Result<Scope> {
        match change {
            CaseChange::Files { before, after } => {
                self.commit(before).await?;
                before.remove_from(&self.repository.root)?;
                after.write_to(&self.repository.root)?;
                Ok(Scope::Uncommitted)
            }
            CaseChange::PullRequest(request) => self.borrow(request).await.map(Scope::Against),
        }
    }

    /// Commits the code with the bug, without the case's tests.
    pub async fn set_for_fix(&self, task: &FixTask) -> Result<()> {
        self.commit(&task.before).await
    }

    /// Leaves the folder on the disk when this is dropped, and returns its path.
    pub fn keep(&mut self) -> PathBuf {
        self.folder.disable_cleanup(true);
        self.repository.root.clone()
    }

    async fn commit(&self, files: &CaseFiles) -> Result<()> {
        files.write_to(&self.repository.root)?;
        self.repository.commit_all("Initial commit").await
    }

    /// Puts HEAD on the pull request's last commit, and returns the commit that it starts from.
    async fn borrow(&self, request: &CasePullRequest) -> Result<String> {
        let CasePullRequest { source_commit: source, target_commit: target, .. } = request;
        let repository = &self.repository;
        let clone = find_clone(request)?;
        repository.borrow_objects(&clone).await?;
        let lacks = |what: &str, options: &str| {
            let clone = clone.display();
            Unavailable(format!(
                "{clone} lacks {what}; run `git -C {clone} fetch {options}origin {source} {target}`"
            ))
        };
        for commit in [source, target] {
            let is_here = repository.commit_if_any(commit).await?.is_some();
            ensure!(is_here, lacks(&format!("commit {commit:.12}"), ""));
        }
        let base = repository.merge_base(target, std::slice::from_ref(source), source).await;
        let base = base.map_err(|_| lacks("the two commits' merge base", "--unshallow "))?;
        for commit in [&base, target] {
            let is_whole = repository.has_files_of(commit).await?;
            ensure!(is_whole, lacks("some files", "--refetch --no-filter "));
        }
        repository.detach_head(target).await?;
        Ok(base)
    }
}

fn temporary_folder() -> Result<TempDir> {
    TempDir::with_prefix("secondlook-").context("cannot make a temporary folder; check TMPDIR")
}

fn find_clone(request: &CasePullRequest) -> Result<PathBuf, Unavailable> {
    let CasePullRequest { owner, name, clones, .. } = request;
    let names = [format!("{owner}/{name}"), format!("{owner}__{name}"), name.clone()];
    let places =
        names.iter().flat_map(|folder| [clones.join(folder), clones.join(format!("{folder}.git"))]);
    // `ollama` may be the folder that holds an owner's clones, and no clone itself.
    let mut found =
        places.filter(|place| place.join(".git").exists() || place.join("objects").is_dir());
    found.next().ok_or_else(|| {
        Unavailable(format!(
            "there is no clone; run `git clone --bare https://github.com/{owner}/{name} {}`",
            clones.join(&names[0]).display()
        ))
    })
}
