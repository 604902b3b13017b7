//! The state of the working tree when a coding agent began, from which its own change is told.
//!
//! The uncommitted files are kept in a commit that is built in a private index. No ref leads to it,
//! so it is never pushed, and it has no protected or ignored file that HEAD lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::Repository;
use crate::history::stamp::{Stamp, StampKind};
use crate::{Buffers, Revision, Scope, Snapshot, Workspace};
use base::path::RepoPath;

/// The most uncommitted files whose content is kept. Of the others, only a change is noticed.
const MOST_FILES: usize = 2_000;
const MESSAGE: &str = "Uncommitted work before a coding agent began";

/// What was there before a coding agent began.
#[derive(Clone, Serialize, Deserialize)]
pub struct WorkStart {
    /// The working tree as it was.
    pub state: WorkingState,
    /// A commit of `state`. `None` if there was neither a commit nor a file.
    commit: Option<String>,
    /// The branch that was checked out.
    branch: Option<String>,
    /// When it was recorded, in seconds since 1970.
    time: u64,
}

/// Enough about the working tree to tell that nothing in it has changed, with no file read.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkingState {
    head: Option<String>,
    /// The stamp of each uncommitted path. `None` for one that is deleted.
    files: BTreeMap<RepoPath, Option<String>>,
}

impl WorkingState {
    /// Reads the state with one `git status`. If a file has only just changed, it waits until
    /// another change would give that file another stamp.
    pub async fn read(repository: &Repository) -> Result<Self> {
        let status = repository.status().await?;
        let now = SystemTime::now();
        let mut files = BTreeMap::new();
        for (path, is_present) in status.paths {
            let stamp = Stamp::of(&path.under(&repository.root)).filter(|_| is_present);
            // A time in the future comes from another machine's clock, and waiting would not help.
            while stamp.is_some_and(|it| it.changed <= now && it.is_recent(SystemTime::now())) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            let written = stamp.map(|Stamp { size, changed, inode, .. }| {
                format!("{size} {} {inode}", since_1970(changed).as_nanos())
            });
            files.insert(path, written);
        }
        Ok(Self { head: status.head, files })
    }
}

impl WorkStart {
    /// Records `state`, and changes no file, ref or index of the user's.
    pub async fn record(workspace: &Arc<Workspace>, state: WorkingState) -> Result<Self> {
        let repository = &workspace.repository;
        let mut start = Self::at_head(repository, &state).await?;
        if !state.files.is_empty() {
            let old = tree_or_empty(repository, state.head.clone()).await?;
            let snapshot = Snapshot::new(workspace, Revision::WorkingTree, Buffers::new());
            snapshot.protect_renamed_since(&old).await?;
            let (mut kept, mut deleted) = (Vec::new(), Vec::new());
            let fits = |stamp: Stamp| {
                stamp.kind != StampKind::Folder && stamp.size <= workspace.limits.file_bytes as u64
            };
            for (path, stamp) in state.files.iter().filter(|(path, _)| !snapshot.is_protected(path))
            {
                let file = path.under(&repository.root);
                if stamp.is_none() {
                    deleted.push(path.clone());
                } else if kept.len() < MOST_FILES
                    && Stamp::of(&file).is_some_and(fits)
                    && (file.is_symlink() || std::fs::File::open(&file).is_ok())
                {
                    kept.push(path.clone());
                }
            }
            let index = repository.index_of(&old).await?;
            index.remove(&deleted).await?;
            index.add(&kept).await?;
            let (tree, parent) = (index.tree().await?, state.head.as_deref());
            start.commit =
                Some(repository.commit_without_ref(&tree, parent.as_slice(), MESSAGE).await?);
        }
        Ok(Self { state, ..start })
    }

    /// A start at the commit that is checked out in `state`, which counts all uncommitted work as the
    /// agent's.
    pub async fn at_head(repository: &Repository, state: &WorkingState) -> Result<Self> {
        Ok(Self {
            state: WorkingState { head: state.head.clone(), ..WorkingState::default() },
            commit: state.head.clone(),
            branch: repository.head().await?.branch,
            time: since_1970(SystemTime::now()).as_secs(),
        })
    }

    /// What has changed from this start to `now`.
    pub async fn scope(&self, repository: &Repository, now: &WorkingState) -> Result<Scope> {
        let is_untouched = |(path, stamp): &(&RepoPath, _)| now.files.get(*path) == Some(*stamp);
        let untouched: BTreeSet<_> =
            self.state.files.iter().filter(is_untouched).map(|(path, _)| path.clone()).collect();
        let commit = tree_or_empty(repository, self.base(repository, now).await?).await?;
        Ok(Scope::Since { commit, untouched })
    }

    /// The start's commit, with the older commits that a checkout, a merge or a pull has brought in
    /// since. They are not the agent's work.
    async fn base(&self, repository: &Repository, now: &WorkingState) -> Result<Option<String>> {
        let Some(commit) = &self.commit else { return Ok(None) };
        // `git gc` removes a commit that no ref leads to, after two weeks.
        let Some(mut base) = repository.commit_if_any(commit).await? else {
            return Ok(now.head.clone());
        };
        let Some(tip) = &now.head else { return Ok(Some(base)) };
        let first = self.state.head.as_deref();
        let mut older = repository.tips_before(self.time, tip, first).await?;
        if let (Some(first), Some(onto)) = (first, older.first())
            && repository.head().await?.branch != self.branch
            && !repository.is_ancestor(first, tip).await?
        {
            let carried =
                if base == first { None } else { repository.replay(&base, onto).await.ok() };
            base = match carried {
                Some(tree) => repository.commit_without_ref(&tree, &[onto], MESSAGE).await?,
                None => onto.clone(),
            };
        }
        older.extend(repository.incoming_commits()?);
        for other in older {
            if !repository.is_ancestor(&other, &base).await? {
                base = repository.merge_commit(&base, &other).await?.unwrap_or(base);
            }
        }
        Ok(Some(base))
    }
}

async fn tree_or_empty(repository: &Repository, commit: Option<String>) -> Result<String> {
    match commit {
        Some(commit) => Ok(commit),
        None => repository.empty_tree().await,
    }
}

fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}
