//! What is in a folder on disk, links and ignored files included. No link is followed.
//!
//! Git decides what is ignored, but is asked only about what it does not track, which is little.
//!
//! [`entries`] walks for the tools, and leaves out protected files; [`measure`] adds sizes and
//! times. `unignored_files` lists the working tree for a snapshot.

mod measuring;

use std::fs::FileType;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, bail};
use rayon::prelude::*;
use tokio::task::spawn_blocking;

pub use self::measuring::{MeasuredEntry, measure};
use crate::Snapshot;
use crate::git::TreeEntries;
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};

/// A file, folder or link that a walk found.
#[derive(Clone)]
pub struct WalkEntry {
    /// Its path from the root.
    pub path: RepoPath,
    /// What it is, without following a link.
    pub kind: FileType,
    /// Whether it is ignored, itself or as part of a folder.
    pub is_ignored: bool,
    depth: usize,
}

/// How deep a walk goes, and what it includes.
#[derive(Clone, Copy)]
pub struct WalkOptions {
    /// How many levels to list; 1 is the folder's own entries.
    pub depth: usize,
    /// Whether to include names that start with a dot.
    pub hidden: bool,
    /// Whether to include what is ignored.
    pub ignored: bool,
}

/// A walk for a tool ends here, having seen the shallowest entries.
const MOST_ENTRIES: usize = 500_000;

/// For tools, these count as ignored even where nothing tells git so.
const TOOL_FOLDERS: &str =
    ".reference node_modules .venv venv .tox .mypy_cache .pytest_cache .ruff_cache __pycache__";
/// So do these, unless git tracks something in them: they are names for source folders too.
const OUTPUT_FOLDERS: [&str; 3] = ["target", "dist", "build"];

/// Lists what is under `start`, in no order, with a warning if there was too much. A `start` that
/// is ignored is walked all the same, and a file yields itself.
pub async fn entries(
    snapshot: &Snapshot,
    start: &RepoPath,
    options: WalkOptions,
) -> Result<(Vec<WalkEntry>, Option<String>)> {
    let walk = Arc::new(Walk { is_for_tool: true, ..Walk::new(snapshot, options).await? });
    let entries = Arc::clone(&walk).from(start).await?;
    let warning = (walk.seen.load(Ordering::Relaxed) > MOST_ENTRIES)
        .then(|| format!("only {MOST_ENTRIES} entries were looked at; narrow the path"));
    Ok((entries, warning))
}

/// Lists every regular file on disk that git does not ignore, sorted.
pub(crate) async fn unignored_files(snapshot: &Snapshot) -> Result<Vec<RepoPath>> {
    let options = WalkOptions { depth: usize::MAX, hidden: true, ignored: false };
    let entries = Arc::new(Walk::new(snapshot, options).await?).from(&RepoPath::default()).await?;
    let files = entries.into_iter().filter(|entry| entry.kind.is_file());
    let mut files: Vec<_> = files.map(|entry| entry.path).collect();
    files.sort_unstable();
    Ok(files)
}

/// One walk in progress, shared by the threads that read folders.
struct Walk {
    snapshot: Snapshot,
    tracked: Arc<TreeEntries>,
    options: WalkOptions,
    is_for_tool: bool,
    seen: AtomicUsize,
}

impl Walk {
    async fn new(snapshot: &Snapshot, options: WalkOptions) -> Result<Self> {
        let tracked = Arc::clone(snapshot.entries().await?);
        let seen = AtomicUsize::new(0);
        Ok(Self { snapshot: snapshot.clone(), tracked, options, is_for_tool: false, seen })
    }

    async fn from(self: Arc<Self>, start: &RepoPath) -> Result<Vec<WalkEntry>> {
        let repository = &self.snapshot.workspace().repository;
        let Ok(metadata) = start.under(&repository.root).symlink_metadata() else {
            bail!(ToolError::new(
                ErrorCode::NotFound,
                format!("{start} does not exist; try list_dir")
            ));
        };
        // Inside a folder that git ignores, it would call everything ignored.
        let is_outside_git = !repository.is_repo()
            || (!self.is_tracked(start) && repository.is_ignored(start).await?);
        let is_ignored = (is_outside_git && *start != RepoPath::default() && repository.is_repo())
            || std::iter::successors(Some(start.clone()), RepoPath::parent)
                .any(|path| self.is_ignored_by_name(&path));
        let start =
            WalkEntry { path: start.clone(), kind: metadata.file_type(), is_ignored, depth: 0 };
        if !metadata.is_dir() {
            return Ok(vec![start]);
        }
        let mut entries = Vec::new();
        let mut folders = vec![start];
        while !folders.is_empty() {
            let walk = Arc::clone(&self);
            let (sure, mut needs_recheck) = spawn_blocking(move || walk.descend(folders)).await?;
            entries.extend(sure);
            if !is_outside_git {
                let paths: Vec<_> = needs_recheck.iter().map(|entry| entry.path.clone()).collect();
                let ignored = repository.ignored_on_disk(&paths).await?;
                needs_recheck.retain_mut(|entry| self.admits(entry, ignored.contains(&entry.path)));
            }
            folders = self.to_enter(&needs_recheck);
            entries.extend(needs_recheck);
        }
        Ok(entries)
    }

    /// Goes as deep as it can without git. Gives what it is sure of, and what git may ignore.
    fn descend(&self, mut folders: Vec<WalkEntry>) -> (Vec<WalkEntry>, Vec<WalkEntry>) {
        let mut all_sure = Vec::new();
        let mut all_doubtful = Vec::new();
        while !folders.is_empty() {
            let children = folders.par_iter().flat_map_iter(|folder| self.children(folder));
            let (sure, needs_recheck): (Vec<_>, Vec<_>) = children.partition(|entry| {
                (entry.is_ignored && self.options.ignored) || self.is_tracked(&entry.path)
            });
            folders = self.to_enter(&sure);
            all_sure.extend(sure);
            all_doubtful.extend(needs_recheck);
        }
        (all_sure, all_doubtful)
    }

    fn children(&self, folder: &WalkEntry) -> impl Iterator<Item = WalkEntry> {
        let place = folder.path.under(&self.snapshot.workspace().repository.root);
        let has_room =
            |_: &_| !self.is_for_tool || self.seen.fetch_add(1, Ordering::Relaxed) < MOST_ENTRIES;
        place.read_dir().into_iter().flatten().flatten().take_while(has_room).filter_map(|child| {
            let path = folder.path.child(&child.file_name())?;
            let kind = child.file_type().ok()?;
            let is_ignored = kind.is_dir() && self.is_ignored_by_name(&path);
            let mut entry = WalkEntry { path, kind, depth: folder.depth + 1, ..*folder };
            (self.shows(&entry) && self.admits(&mut entry, is_ignored)).then_some(entry)
        })
    }

    fn to_enter(&self, entries: &[WalkEntry]) -> Vec<WalkEntry> {
        let folders =
            entries.iter().filter(|entry| entry.kind.is_dir() && entry.depth < self.options.depth);
        folders.cloned().collect()
    }

    fn admits(&self, entry: &mut WalkEntry, is_ignored: bool) -> bool {
        entry.is_ignored |= is_ignored;
        !is_ignored || self.options.ignored
    }

    /// Whether git tracks the path or, for a folder, anything in it.
    fn is_tracked(&self, path: &RepoPath) -> bool {
        self.tracked.contains_key(path) || path.holds_any_of(&self.tracked)
    }

    fn is_ignored_by_name(&self, folder: &RepoPath) -> bool {
        let name = folder.file_name();
        self.is_for_tool
            && (TOOL_FOLDERS.split(' ').any(|known| known == name)
                || (OUTPUT_FOLDERS.contains(&name) && !self.is_tracked(folder)))
    }

    fn shows(&self, WalkEntry { path, kind, .. }: &WalkEntry) -> bool {
        if !self.is_for_tool {
            return path.file_name() != ".git";
        }
        let target = kind.is_symlink().then(|| self.snapshot.resolve(path)).flatten();
        (self.options.hidden || !path.file_name().starts_with('.'))
            && !target.iter().chain([path]).any(|name| self.snapshot.is_protected(name))
    }
}
