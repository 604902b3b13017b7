//! A record of the edits that are being written, from which the next process can end what a killed
//! one began.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::Repository;
use crate::{ChangeSet, Content};
use base::path::RepoPath;
use base::store;

const VERSION: u32 = 2;
/// The earlier format. It has the same fields, but its edit is in no undo history.
const VERSION_1: u32 = 1;

/// The journal of one workspace. No other process writes edits there while it is held.
pub struct Journal {
    file: PathBuf,
    _lock: File,
}

/// An edit that has been begun.
#[derive(Serialize, Deserialize)]
pub struct JournalEntry {
    /// What is being written.
    pub changes: ChangeSet,
    /// Each file's time before the edit. A file that was written and then put back has the old
    /// text, but not the old time.
    modified: BTreeMap<RepoPath, Option<SystemTime>>,
}

/// How far an interrupted edit got. Each of its files is in one of these parts.
#[derive(Default)]
pub struct JournalProgress {
    /// The files that are still untouched.
    pub waiting: ChangeSet,
    /// The files that have their new text.
    pub written: ChangeSet,
    /// The files that something else has changed.
    pub changed_since: Vec<RepoPath>,
}

impl Journal {
    /// Whether an edit was begun and not ended. It takes no lock.
    pub fn has_entry(repository: &Repository) -> bool {
        file(repository).exists()
    }

    /// Locks the journal, after waiting for any other writer.
    pub fn open(repository: &Repository) -> Result<Self> {
        let file = file(repository);
        Ok(Self { _lock: store::lock(&file.with_file_name("landing.lock"))?, file })
    }

    /// The edit that was begun and not ended, if there is one.
    pub fn entry(&self) -> Result<Option<JournalEntry>> {
        store::load(&self.file, VERSION_1).or_else(|_| store::load(&self.file, VERSION))
    }

    /// The journal's file and its edit, if it has one of version 1.
    pub fn version_1_edit(repository: &Repository) -> Option<(PathBuf, ChangeSet)> {
        let file = file(repository);
        let entry: JournalEntry = store::load(&file, VERSION_1).ok()??;
        Some((file, entry.changes))
    }

    /// Records, durably, that these edits are about to be written.
    pub fn begin(&self, root: &Path, changes: &ChangeSet) -> Result<()> {
        let modified =
            changes.files().keys().map(|path| (path.clone(), modified(root, path))).collect();
        store::save_synced(
            &self.file,
            VERSION,
            &JournalEntry { changes: changes.clone(), modified },
        )
    }

    /// Keeps the record of an edit that could be neither completed nor undone, and warns. It may
    /// hold a file's only copy.
    pub fn set_aside(&self, cause: &anyhow::Error) {
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let aside = self.file.with_extension(format!("{seconds}.json"));
        let kept = if std::fs::rename(&self.file, &aside).is_ok() { &aside } else { &self.file };
        tracing::warn!(
            "an edit may be half made: {cause:#}; its files' old and new texts are in {}",
            kept.display()
        );
    }

    /// Removes the record of an edit that is over.
    pub fn end(&self) {
        if std::fs::remove_file(&self.file).is_ok() {
            self.file.parent().into_iter().for_each(store::sync_folder);
        }
    }
}

impl JournalEntry {
    /// Compares its files with what is on disk.
    pub fn progress(&self, root: &Path) -> Result<JournalProgress> {
        let mut progress = JournalProgress::default();
        for (path, edit) in self.changes.files() {
            let now = Content::whole_on_disk(root, path, edit.size()).ok();
            let is_untouched = self.modified.get(path) == Some(&modified(root, path));
            let part = if now.as_ref() == Some(&edit.before) && is_untouched {
                &mut progress.waiting
            } else if now.as_ref() == Some(&edit.after) {
                &mut progress.written
            } else {
                progress.changed_since.push(path.clone());
                continue;
            };
            part.record(path, edit.before.clone(), edit.after.clone())?;
            part.modes.extend(self.changes.mode_of(path).map(|mode| (path.clone(), mode)));
        }
        Ok(progress)
    }
}

/// The journal's file. It is named after the root, since a subfolder can be one, and a copy of the
/// repository is another.
fn file(repository: &Repository) -> PathBuf {
    let root = store::digest([&*repository.root.to_string_lossy()]);
    repository.git_dir.join(format!("secondlook/state/landing-{root:.16}.json"))
}

fn modified(root: &Path, path: &RepoPath) -> Option<SystemTime> {
    path.under(root).symlink_metadata().ok()?.modified().ok()
}
