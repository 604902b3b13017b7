//! The undo history: what agents and MCP clients changed in a folder, with the work that git could
//! not give back.
//!
//! An edit is known before it is made, so [`UndoHistory::apply`] records it directly. A command may do
//! anything, so a [`Recorder`] saves all uncommitted work before it and compares afterwards. Either
//! way the result is an [`UndoEntry`], which [`UndoHistory::undo`] takes back.
//!
//! Undo deletes the files that a command made, but never the only copy of one that it moved.
//!
//! The history is in the user's data folder. There git cannot push it, and a sandboxed command can
//! neither delete it nor read the protected files in it. Each working tree has a folder with:
//!
//! - `entries/`, the changes, and `undone/`, the undoings, which can be taken back in turn
//! - `objects/`, the saved contents
//! - `watches/`, each process's checkpoint
//! - `newly-ignored.json`, the files that are still saved although an agent had git ignore them
//! - `undoing.json`, while an undo is being written
//!
//! One lock covers all of these. It is taken before the journal's.

mod checkpoint;
mod edits;
mod entry;
mod newly_ignored;
mod objects;
mod path;
mod pruning;
mod recorder;
mod restore;
mod scanner;
pub(crate) mod stamp;
mod undo;
mod version_1;
mod watch;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use self::entry::SavedChanges;
pub use self::entry::{ChangeOrigin, UndoEntry, UndoLabel};
use self::objects::Objects;
use self::path::FilePath;
pub use self::recorder::{IsRunning, Recorder};
pub use self::undo::{Conflicts, Undone, is_taken_back};
pub(crate) use self::version_1::import_version_1;
use crate::git::{BlockingGit, Repository};
use base::path::RepoPath;
use base::store;

const VERSION: u32 = 1;
const ENTRIES: &str = "entries";
const UNDONE: &str = "undone";

/// The history of one working tree, or of a folder that is in no repository. Its methods block.
pub struct UndoHistory {
    folder: PathBuf,
    /// The top of the working tree, where all paths in the history start.
    top: PathBuf,
    /// The workspace, from the top.
    workspace_folder: String,
    git_dir: Option<PathBuf>,
    objects: Objects,
    /// The most bytes that the objects may have.
    limit: u64,
    last_pruned: Mutex<Option<Instant>>,
}

/// The error for work that could not be saved. Nothing has been changed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct NotSaved {
    message: String,
    /// The files without a copy, or the empty path if the history itself is at fault.
    paths: BTreeSet<FilePath>,
}

impl NotSaved {
    /// The question for a person, who may choose to go on.
    pub fn question(&self) -> String {
        format!("`secondlook undo` could not take this back: {self}. Go on anyway?")
    }

    fn because(cause: &anyhow::Error) -> Self {
        let message = format!("the undo history cannot be written: {cause:#}");
        Self { message, paths: [FilePath::default()].into() }
    }
}

impl UndoHistory {
    /// The history of the repository's working tree, which may take `limit` bytes.
    pub fn new(repository: &Repository, limit: u64) -> Result<Self> {
        let top = repository.top().to_owned();
        let folder = folder_for(&top).map_err(|error| NotSaved::because(&error))?;
        let workspace = RepoPath::within(&top, &repository.root)?;
        Ok(Self {
            objects: Objects { folder: folder.join("objects"), bytes: AtomicU64::new(0) },
            folder,
            top,
            workspace_folder: workspace.as_str().to_owned(),
            git_dir: repository.is_repo().then(|| repository.git_dir.clone()),
            limit,
            last_pruned: Mutex::default(),
        })
    }

    /// Whether a history was ever kept for the working tree or folder at `top`.
    pub fn exists(top: &Path) -> bool {
        folder_for(top).is_ok_and(|folder| folder.exists())
    }

    /// Whether the working tree at `top` has an entry. It reads none.
    pub fn has_entries(top: &Path) -> bool {
        let listing = folder_for(top).ok().and_then(|folder| folder.join(ENTRIES).read_dir().ok());
        listing.is_some_and(|mut listing| listing.next().is_some())
    }

    /// The changes that can be taken back, newest first.
    pub fn entries(&self) -> Result<Vec<UndoEntry>> {
        if !self.folder.exists() {
            return Ok(Vec::new());
        }
        let _lock = self.lock()?;
        self.record_running_commands();
        self.prune_if_due();
        Ok(self.entries_in(ENTRIES).into_iter().map(|(_, entry)| entry).collect())
    }

    /// The change or the undoing with this id.
    pub fn entry(&self, id: &str) -> Result<Option<UndoEntry>> {
        if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        match store::load(&self.entry_file(ENTRIES, id), VERSION)? {
            Some(entry) => Ok(Some(entry)),
            None => store::load(&self.entry_file(UNDONE, id), VERSION),
        }
    }

    /// Waits for other processes, and finishes the undo that a killed one began.
    fn lock(&self) -> Result<File> {
        if !self.folder.join("watches").exists() {
            self.create().with_context(|| format!("cannot create {}", self.folder.display()))?;
        }
        let lock = store::lock(&self.folder.join("lock"))?;
        self.finish_interrupted_undo();
        Ok(lock)
    }

    fn create(&self) -> Result<()> {
        for name in ["objects", "git/objects", "git/refs", ENTRIES, UNDONE] {
            store::create_private_folder(&self.folder.join(name))?;
        }
        store::replace(&self.folder.join("git/HEAD"), b"ref: refs/heads/main\n")?;
        Ok(store::create_private_folder(&self.folder.join("watches"))?)
    }

    /// Adds changes to the entry with this label, which need not exist yet.
    fn append(&self, label: &UndoLabel, changes: SavedChanges, time: SystemTime) -> Result<()> {
        let file = self.entry_file(ENTRIES, &label.id);
        let earlier: Option<UndoEntry> = store::load(&file, VERSION)?;
        let mut all = earlier.map(|entry| entry.changes).unwrap_or_default();
        all.extend(changes);
        if all.is_empty() {
            drop(std::fs::remove_file(file));
            return Ok(());
        }
        self.save_entry(&file, &UndoEntry { label: label.clone(), time, changes: all })
    }

    fn save_entry(&self, file: &Path, entry: &UndoEntry) -> Result<()> {
        store::sync_folder(&self.objects.folder);
        store::save_synced(file, VERSION, entry)
    }

    fn entry_file(&self, kind: &str, id: &str) -> PathBuf {
        self.folder.join(kind).join(format!("{id}.json"))
    }

    /// Each entry with its file, newest first. A damaged one does not hide the others.
    fn entries_in(&self, kind: &str) -> Vec<(PathBuf, UndoEntry)> {
        let mut entries = Vec::new();
        for file in files_in(&self.folder.join(kind), "json") {
            match store::load::<UndoEntry>(&file, VERSION) {
                Ok(entry) => entries.extend(entry.map(|entry| (file, entry))),
                Err(error) => tracing::warn!("{error:#}"),
            }
        }
        entries.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.time));
        entries
    }

    /// How many bytes of uncommitted work can be saved. An entry needs two versions of each file.
    fn room(&self) -> u64 {
        self.limit / 2
    }

    fn git(&self) -> Option<BlockingGit> {
        let git_dir = self.git_dir.clone()?;
        Some(BlockingGit { git_dir, work_tree: self.top.clone() })
    }

    /// Git reads `.gitignore` files only for a repository, so a plain folder gets an empty one.
    fn ignore_rules(&self) -> BlockingGit {
        let empty =
            || BlockingGit { git_dir: self.folder.join("git"), work_tree: self.top.clone() };
        self.git().unwrap_or_else(empty)
    }
}

/// The first few names, joined for a sentence.
pub fn summarize(names: &[String]) -> String {
    const SHOWN: usize = 5;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

fn folder_for(top: &Path) -> Result<PathBuf> {
    let name = store::digest([&*top.to_string_lossy()]);
    Ok(store::user_data_dir()?.join("history").join(&name[..16]))
}

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file.extension().is_some_and(|own| own == extension)).collect()
}
