//! A snapshot as real files, for programs to read.
//!
//! A checkout is always a copy, so a program that writes cannot touch the user's sources. Ignored
//! folders are linked where a sandbox keeps them read-only, and copied elsewhere. Each repository
//! has one checkout, and a second for the code before a change. Each is brought up to date file by
//! file and outlives the process. Paths and timestamps therefore stay put, and tools with a cache
//! redo only what changed.

mod digests;

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use crate::layout::{self, CheckoutLayout, FileSource};
use crate::mirror::Mirror;
use crate::runner::CommandRunner;
use crate::sandbox::{CodeLocation, SpecialPaths};
use base::path::{RepoPath, canonical};
use base::store;
use repo::Snapshot;

/// Names the repository that a folder in the cache belongs to.
const OWNER: &str = "repository";
/// The prefix of the second copy.
const SECOND: &str = "old-";
const LOCK_POLL: Duration = Duration::from_millis(100);

/// A copy of a snapshot's files in the user's cache folder. While one exists, no other job or
/// process can use the repository's copy.
pub struct Checkout {
    mirror: Arc<Mirror>,
    snapshot: Snapshot,
    layout: CheckoutLayout,
    scratch: PathBuf,
    /// The special paths of the user's folder, or `None` where there is no sandbox.
    special_paths: Option<SpecialPaths>,
}

impl Checkout {
    /// Waits for the repository's copy to be free, and brings it up to date with the snapshot.
    /// `in_memory` are the files to take from the snapshot itself, since the disk may differ.
    pub async fn of(
        runner: &CommandRunner,
        snapshot: &Snapshot,
        in_memory: &[RepoPath],
    ) -> Result<Self> {
        let checkout = Self::unfilled(runner, snapshot, in_memory, "").await?;
        checkout.fill().await?;
        Ok(checkout)
    }

    /// Like [`Self::of`] and then [`Self::rewind`], but in the repository's second copy. Both have
    /// the same [`Self::scratch`].
    pub async fn before(
        runner: &CommandRunner,
        snapshot: &Snapshot,
        in_memory: &[RepoPath],
        old: &str,
    ) -> Result<Self> {
        Self::unfilled(runner, snapshot, in_memory, SECOND).await?.rewind(old).await
    }

    /// Like [`Self::of`], or with `old` like [`Self::rewind`], and with `files` put in. It is for
    /// code that an agent wrote, so its [`Self::scratch`] is not the analyzers'.
    pub async fn with_files(
        runner: &CommandRunner,
        snapshot: &Snapshot,
        in_memory: &[RepoPath],
        old: Option<&str>,
        files: &BTreeMap<RepoPath, Vec<u8>>,
    ) -> Result<Self> {
        let mut checkout = Self::unfilled(runner, snapshot, in_memory, "").await?;
        checkout.scratch = Self::output_for_commands(&snapshot.workspace().repository.root).await?;
        if let Some(old) = old {
            checkout.layout = checkout.layout.rewound(snapshot, old).await?;
        }
        for (path, bytes) in files {
            checkout.layout.replace(path, Some(bytes));
        }
        checkout.fill().await?;
        Ok(checkout)
    }

    /// `prefix` starts the names of the copy's folder and records.
    async fn unfilled(
        runner: &CommandRunner,
        snapshot: &Snapshot,
        in_memory: &[RepoPath],
        prefix: &'static str,
    ) -> Result<Self> {
        let root = snapshot.workspace().repository.root.clone();
        let home = tokio::task::spawn_blocking({
            let root = root.clone();
            move || prepare_home(&root)
        })
        .await??;
        let own = |name: &str| home.join(format!("{prefix}{name}"));
        let lock = lock(&own("lock")).await?;
        if !prefix.is_empty() {
            store::create_private_folder(&own("beside"))?;
            link_neighbours(&root, &own("beside"));
        }
        let folder = own("beside").join(root.file_name().unwrap_or("root".as_ref()));
        let mirror = Arc::new(Mirror::new(folder, own("files.json"), lock));
        let layout = CheckoutLayout::of(snapshot, in_memory).await?;
        let special_paths = runner.sandbox.special_paths(snapshot.workspace()).await?;
        let special_paths = runner.sandbox.level.is_enforced().then_some(special_paths);
        let scratch = home.join("scratch");
        Ok(Self { mirror, snapshot: snapshot.clone(), layout, scratch, special_paths })
    }

    /// The folder for commands' build output. It is apart from the analyzers' output, so that no
    /// agent's command can change what a review finds.
    pub(crate) async fn output_for_commands(root: &Path) -> Result<PathBuf> {
        lasting_folder(root, "commands").await
    }

    /// The folder for package managers' caches. It is apart from all other output, so that no other
    /// command can change what gets installed.
    pub(crate) async fn cache_for_packages(root: &Path) -> Result<PathBuf> {
        lasting_folder(root, "packages").await
    }

    /// The same folder with these files rewritten, or removed where they have no content. A file is
    /// executable if it is so in the commit `modes`.
    pub async fn with_contents(
        mut self,
        contents: &BTreeMap<RepoPath, Option<Vec<u8>>>,
        modes: &str,
    ) -> Result<Self> {
        if !contents.is_empty() {
            let executables = self.snapshot.workspace().repository.executables(Some(modes)).await?;
            for (path, bytes) in contents {
                self.layout.set(path, bytes.as_deref(), executables.contains(path));
            }
            self.fill().await?;
        }
        Ok(self)
    }

    /// The same folder, holding the commit `old` instead.
    pub async fn rewind(mut self, old: &str) -> Result<Self> {
        self.layout = self.layout.rewound(&self.snapshot, old).await?;
        self.fill().await?;
        Ok(self)
    }

    /// The folder that holds the copy.
    pub fn root(&self) -> &Path {
        self.mirror.folder()
    }

    /// Whether this is one of the snapshot's files, and not an ignored one that was added for
    /// tools.
    pub fn holds(&self, path: &RepoPath) -> bool {
        self.layout.holds(path)
    }

    /// A folder for caches and build output, which is kept between runs.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// The location to give to commands that are to see this copy.
    pub fn location(&self) -> CodeLocation<'_> {
        CodeLocation::Copy { code: self.root(), output: &self.scratch }
    }

    async fn fill(&self) -> Result<()> {
        let workspace = self.snapshot.workspace();
        let root = workspace.repository.root.clone();
        let mut sources = self.layout.with_dependencies(workspace, self.root()).await?;
        if let Some(special_paths) = &self.special_paths {
            // Only the text on disk has been found harmless, so no other version goes in.
            sources.retain(|path, source| {
                let is_protected = workspace.policy.is_protected(path);
                if is_protected {
                    *source = FileSource::Disk;
                }
                !is_protected || special_paths.read_only.contains(&path.under(&root))
            });
        } else {
            let checkout = self.root().to_owned();
            let unlink = move || layout::without_links_to(&root, &checkout, sources);
            sources = tokio::task::spawn_blocking(unlink).await?;
        }
        let filled = self.mirror.update(&workspace.repository, sources).await;
        filled.with_context(|| format!("cannot copy the code to {}", self.root().display()))
    }
}

/// A folder for one command's copy of the workspace that no other is using, and the lock on it.
pub(crate) fn free_folder_for_command(root: &Path) -> Result<(PathBuf, File)> {
    let home = prepare_home(root)?;
    for number in 0..u16::MAX {
        let beside = home.join("copies").join(number.to_string());
        store::create_private_folder(&beside)?;
        let lock = File::create(beside.with_extension("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => continue,
            locked => locked?,
        }
        link_neighbours(root, &beside);
        return Ok((beside.join(root.file_name().unwrap_or("root".as_ref())), lock));
    }
    anyhow::bail!("too many commands are running")
}

async fn lasting_folder(root: &Path, name: &str) -> Result<PathBuf> {
    let root = root.to_owned();
    let folder = tokio::task::spawn_blocking(move || prepare_home(&root)).await??.join(name);
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// The repository's folder in the user's cache.
fn prepare_home(root: &Path) -> Result<PathBuf> {
    let all = etcetera::choose_base_strategy()?.cache_dir().join("secondlook").join("checkouts");
    let name = root.to_string_lossy();
    let home = all.join(&store::digest([name.as_ref()])[..16]);
    let create = || {
        store::create_private_folder(&home.join("scratch"))?;
        store::create_private_folder(&home.join("beside"))?;
        store::save(&home.join(OWNER), 1, &name)
    };
    create().with_context(|| {
        format!("cannot create {}; mend that, or set XDG_CACHE_HOME", home.display())
    })?;
    link_neighbours(root, &home.join("beside"));

    // Build output is large, and must not outlive its repository for long.
    for other in fs::read_dir(&all)?.flatten().map(|entry| entry.path()) {
        let owner = store::load::<PathBuf>(&other.join(OWNER), 1).ok().flatten();
        if other != home && owner.is_some_and(|owner| matches!(owner.try_exists(), Ok(false))) {
            drop(fs::remove_dir_all(other));
        }
    }
    Ok(canonical(&home))
}

/// A manifest may name a dependency such as `../library`, in a repository next to this one.
fn link_neighbours(root: &Path, beside: &Path) {
    let entries = root.parent().and_then(|parent| fs::read_dir(parent).ok());
    for entry in entries.into_iter().flatten().flatten() {
        if Some(&*entry.file_name()) != root.file_name() && entry.path().join(".git").exists() {
            // It is there already, or the analyzer that needs it will say what is missing.
            drop(crate::mirror::link(&entry.path(), &beside.join(entry.file_name())));
        }
    }
}

/// Polls, because a thread that is blocked on a lock could not be cancelled.
async fn lock(path: &Path) -> Result<File> {
    let file = File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL).await,
            locked => return Ok(locked.map(|()| file)?),
        }
    }
}
