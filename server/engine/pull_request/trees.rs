//! Gets a pull request's two ends into the local repository.

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt};

use super::PullContext;
use base::outcome::describe;
use base::path::RepoPath;
use base::store;
use forge::ChangedFile;
use repo::git::{Repository, StoredFile};

const PARALLEL_DOWNLOADS: usize = 4;

/// The two ends of a pull request, as objects in the local repository.
pub struct PullTrees {
    /// The commit at which the pull request leaves its base branch.
    pub merge_base: String,
    /// The merge base, or a tree that stands in for it.
    pub old: String,
    /// The head, or a tree that stands in for it.
    pub new: String,
    /// Why git could not fetch the commits, if `old` and `new` are stand-ins.
    pub fetch_failure: Option<String>,
}

impl PullContext {
    /// Fetches the two ends, or else rebuilds them through the forge's API.
    pub(super) async fn trees(&self, repository: &Repository) -> Result<PullTrees> {
        let head = &self.request.head;
        let fetched = self.obtain(repository, head, &self.request.head_ref).await;
        let merge_base = self.merge_base(repository).await?;
        let fetched = match fetched {
            Ok(()) => self.obtain(repository, &merge_base, &self.base_ref()).await,
            failed => failed,
        };
        let Err(failure) = fetched.map_err(|error| describe(&error)) else {
            // The review says so if it lacks them.
            if let Err(error) = self.obtain_commits(repository, &merge_base).await {
                tracing::debug!("the pull request's commits were not fetched: {error:#}");
            }
            return Ok(PullTrees {
                old: merge_base.clone(),
                new: head.clone(),
                merge_base,
                fetch_failure: None,
            });
        };
        let rebuilt = self.rebuild(repository, &merge_base).await;
        let (old, new) = rebuilt.with_context(|| {
            format!("git cannot fetch the code ({failure}), and nor can the API give it")
        })?;
        Ok(PullTrees { merge_base, old, new, fetch_failure: Some(failure) })
    }

    /// Gets a shallow clone the pull request's own commits, which are searched for credentials.
    async fn obtain_commits(&self, repository: &Repository, merge_base: &str) -> Result<()> {
        let Some(remote) = &self.location.remote else { return Ok(()) };
        if !repository.is_shallow().await? {
            return Ok(());
        }
        let head = &self.request.head;
        let mut commits = self.forge.commits(&self.request).await?;
        ensure!(commits.contains(head), "the forge does not list all of them");
        if commits.first() == Some(head) {
            commits.reverse();
        }
        repository.obtain_range(remote, merge_base, head, commits).await
    }

    /// Finds the merge base. A forge may still name the one from before the last push, so git is
    /// asked if it can tell.
    pub async fn merge_base(&self, repository: &Repository) -> Result<String> {
        let request = &self.request;
        // Once it is merged, its head may be part of the base.
        if request.state == "open"
            && repository.has_commit(&request.head).await?
            && !repository.is_shallow().await?
            && self.obtain(repository, &request.base, &self.base_ref()).await.is_ok()
        {
            let base = std::slice::from_ref(&request.base);
            return repository.merge_base(&request.head, base, "its base").await;
        }
        self.forge.merge_base(request).await
    }

    /// Whether the head was reached from `commit` by adding commits. If so, `commit` is in the
    /// local repository afterwards.
    pub(super) async fn descends_from(
        &self,
        repository: &Repository,
        commit: &str,
    ) -> Result<bool> {
        if repository.is_shallow().await? {
            return Ok(self.forge.commits(&self.request).await?.iter().any(|id| id == commit)
                && self.obtain(repository, commit, &self.request.head_ref).await.is_ok());
        }
        Ok(repository.has_commit(commit).await?
            && repository.is_ancestor(commit, &self.request.head).await?)
    }

    /// Fetches a commit's files if they are missing. `holder` is a ref of the remote that leads to
    /// it.
    pub async fn obtain(&self, repository: &Repository, commit: &str, holder: &str) -> Result<()> {
        if let Some(remote) = &self.location.remote {
            repository.rely_on(remote);
            return repository.obtain_files(remote, commit, holder).await;
        }
        ensure!(repository.has_commit(commit).await?, "the repository has no remote");
        Ok(())
    }

    /// The full ref of the branch that the pull request is to be merged into.
    pub fn base_ref(&self) -> String {
        format!("refs/heads/{}", self.request.base_branch)
    }

    /// Two trees with the changed files as the forge has them, among whatever else is at hand.
    async fn rebuild(&self, repository: &Repository, merge_base: &str) -> Result<(String, String)> {
        let (files, is_complete) = self.forge.changed_files(&self.request).await?;
        ensure!(is_complete, "it lists only the first {} files", files.len());
        let has_base = repository.has_commit(merge_base).await?;
        let around = match repository.commit_if_any("HEAD").await? {
            _ if has_base => merge_base.to_owned(),
            Some(head) => head,
            None => repository.empty_tree().await?,
        };
        let local = has_base.then_some(repository);
        let sides: Vec<_> = files.iter().map(|file| self.sides(local, merge_base, file)).collect();
        let sides: Vec<_> =
            futures::stream::iter(sides).buffered(PARALLEL_DOWNLOADS).try_collect().await?;
        let executables = repository.executables(Some(&around)).await?;
        let mut old = Vec::new();
        let mut new = Vec::new();
        for (file, (before, after)) in files.iter().zip(sides) {
            let stored = |path: &Option<String>, bytes| -> Result<_> {
                let path = path.as_ref().map(RepoPath::new).transpose()?;
                Ok(path.map(|path| StoredFile {
                    is_executable: executables.contains(&path),
                    is_raw: false,
                    path,
                    bytes,
                }))
            };
            // `put` removes before it adds, so a name that both sides have stays.
            old.extend(
                [stored(&file.new_path, None)?, stored(&file.old_path, before)?]
                    .into_iter()
                    .flatten(),
            );
            new.extend(
                [stored(&file.old_path, None)?, stored(&file.new_path, after)?]
                    .into_iter()
                    .flatten(),
            );
        }
        let index = repository.index_of(&around).await?;
        index.put(&old).await?;
        let old = index.tree().await?;
        index.put(&new).await?;
        Ok((old, index.tree().await?))
    }

    /// A file's content before and after the change. `local` is the repository, if it has the merge
    /// base.
    async fn sides(
        &self,
        local: Option<&Repository>,
        merge_base: &str,
        file: &ChangedFile,
    ) -> Result<(Option<Vec<u8>>, Option<Vec<u8>>)> {
        let download = async |commit: &str, path: &str| {
            self.forge.file(commit, path).await?.with_context(|| format!("it does not have {path}"))
        };
        let before = match (&file.old_path, local) {
            (None, _) => None,
            (Some(path), Some(repository)) => {
                match repository.file_at(merge_base, path, store::LARGEST_TEXT).await? {
                    Some(bytes) => Some(bytes),
                    None => Some(download(merge_base, path).await?),
                }
            }
            (Some(path), None) => Some(download(merge_base, path).await?),
        };
        let Some(path) = &file.new_path else { return Ok((before, None)) };
        let text = str::from_utf8(before.as_deref().unwrap_or_default()).ok();
        let after = match file.patch.as_ref().zip(text).and_then(|(patch, text)| patch.apply(text))
        {
            Some(patched) => patched.into_bytes(),
            None => download(&self.request.head, path).await?,
        };
        Ok((before, Some(after)))
    }
}
