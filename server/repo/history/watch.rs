//! The checkpoint that a process keeps on disk for its commands.
//!
//! While a command runs, a `.running` file beside it names the command. Any process can then turn
//! what has changed into an entry, so that `undo` works during the command and after a kill.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::entry::{ChangeOrigin, SavedChanges, SavedLocation, SavedVersion, UndoLabel, new_id};
use super::scanner::Scanner;
use super::stamp::Stamp;
use super::{UndoHistory, VERSION, files_in};
use base::store;

/// How often a process notes that it is still alive while a command runs.
pub const HEARTBEAT: Duration = Duration::from_millis(200);
/// How long after its last heartbeat a killed process, or its command, may have changed files.
const AFTER_LAST_HEARTBEAT: Duration = Duration::from_secs(2);

/// This process's checkpoint.
pub(super) struct Watch {
    /// The path of its files, without their extensions.
    stem: PathBuf,
    /// Locked for as long as the process lives. Its time is the last heartbeat.
    lock: File,
    scanner: Scanner,
}

/// A watch's checkpoint, as it is stored.
#[derive(Serialize, Deserialize)]
struct Record {
    /// The watched folder, from the top of the working tree.
    folder: String,
    checkpoint: Checkpoint,
}

impl Watch {
    /// Starts a watch, which has seen nothing yet.
    pub fn new(history: &UndoHistory) -> Result<Self> {
        let stem = history.folder.join("watches").join(new_id());
        Ok(Self {
            lock: store::lock(&stem.with_extension("lock"))?,
            stem,
            scanner: Scanner::default(),
        })
    }

    /// Saves the uncommitted work, after recording what running commands have changed.
    pub fn update(&mut self, history: &UndoHistory) -> Result<&Checkpoint> {
        let file = self.stem.with_extension("json");
        let record: Option<Record> = store::load(&file, VERSION)?;
        // Another process has moved the checkpoint on, and may have pruned what ours needs.
        if record.as_ref().is_none_or(|record| record.checkpoint != self.scanner.checkpoint) {
            self.scanner = Scanner::default();
        }
        let folder = history.workspace_folder.clone();
        self.scanner.scan(history, &folder)?;
        if let Some(record) = &record {
            record_changes(history, &self.stem, record, &self.scanner, None)?;
        }
        if record.is_none_or(|record| record.checkpoint != self.scanner.checkpoint) {
            let checkpoint = self.scanner.checkpoint.clone();
            store::save_synced(&file, VERSION, &Record { folder, checkpoint })?;
        }
        Ok(&self.scanner.checkpoint)
    }

    /// Counts changes from now on as those of the entry with this label.
    pub fn start(&self, label: &UndoLabel) -> Result<()> {
        self.note_alive();
        store::save_synced(&self.stem.with_extension("running"), VERSION, label)
    }

    /// Counts changes from now on as somebody else's.
    pub fn stop(&self) {
        drop(std::fs::remove_file(self.stem.with_extension("running")));
    }

    /// Records a heartbeat.
    pub fn note_alive(&self) {
        drop(self.lock.set_modified(SystemTime::now()));
    }
}

impl UndoHistory {
    /// Records what the commands of any process have changed so far.
    pub(super) fn record_running_commands(&self) {
        for stem in self.watches() {
            self.record_watch(&stem, ended_at(&stem));
        }
    }

    /// Records what the commands of killed processes have changed.
    pub(super) fn record_ended_commands(&self) {
        for stem in self.watches() {
            if let Some(ended) = ended_at(&stem) {
                self.record_watch(&stem, Some(ended));
            }
        }
    }

    /// If its process has ended, the watch is then removed.
    fn record_watch(&self, stem: &Path, ended: Option<SystemTime>) {
        let compare =
            |record: &Record, scanner: &Scanner| record_changes(self, stem, record, scanner, ended);
        match self.move_checkpoint(stem, compare) {
            Ok(()) if ended.is_some() => remove(stem),
            Ok(()) => {}
            Err(error) => tracing::warn!("cannot tell what a command has changed: {error:#}"),
        }
    }

    /// Keeps what this process has just written from counting as a running command's change.
    pub(super) fn skip_own_changes(&self) {
        for stem in self.watches() {
            if let Err(error) = self.move_checkpoint(&stem, |_, _| Ok(())) {
                tracing::warn!("this change may be listed twice by `undo --list`: {error:#}");
            }
        }
    }

    /// The names of the objects that the checkpoints need.
    pub(super) fn watched_objects(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for stem in self.watches() {
            let record: Option<Record> = store::load(&stem.with_extension("json"), VERSION)?;
            names.extend(
                record.iter().flat_map(|record| record.checkpoint.objects()).map(str::to_owned),
            );
        }
        Ok(names)
    }

    fn watches(&self) -> Vec<PathBuf> {
        let locks = files_in(&self.folder.join("watches"), "lock");
        locks.into_iter().map(|lock| lock.with_extension("")).collect()
    }

    /// If a command runs under this watch, shows `compare` the old and the new state, and keeps the new.
    fn move_checkpoint(
        &self,
        stem: &Path,
        compare: impl FnOnce(&Record, &Scanner) -> Result<()>,
    ) -> Result<()> {
        let file = stem.with_extension("json");
        if stem.with_extension("running").exists()
            && let Some(record) = store::load::<Record>(&file, VERSION)?
        {
            let mut scanner = Scanner::default();
            scanner.scan(self, &record.folder)?;
            compare(&record, &scanner)?;
            if record.checkpoint != scanner.checkpoint {
                store::save_synced(
                    &file,
                    VERSION,
                    &Record { checkpoint: scanner.checkpoint, ..record },
                )?;
            }
        }
        Ok(())
    }
}

/// Adds the changes since `record` to the entry of the command that runs, if one does.
fn record_changes(
    history: &UndoHistory,
    stem: &Path,
    record: &Record,
    scanner: &Scanner,
    ended: Option<SystemTime>,
) -> Result<()> {
    let running = stem.with_extension("running");
    let Some(mut label) = store::load::<UndoLabel>(&running, VERSION)? else { return Ok(()) };
    history.note_newly_ignored(&record.checkpoint, &scanner.checkpoint);
    let started = running.metadata()?.modified()?;
    let mut changes = record.checkpoint.changes_until(scanner, history, started);
    if let Some(ended) = ended {
        drop_later_changes(history, &record.checkpoint, &mut changes, ended + AFTER_LAST_HEARTBEAT);
    }
    if changes.is_empty() {
        return Ok(());
    }
    // What changed while a command ran may be the user's own work. If the command goes on to
    // change the same file, one entry for both would drop the version between them.
    let earlier = history.entry(&label.id)?.map(|entry| entry.changes).unwrap_or_default();
    let discards_version = changes.files.iter().any(|(path, steps)| {
        let size =
            |version: &Option<SavedVersion>| version.as_ref().and_then(|version| version.size);
        earlier.files.contains_key(path) && size(&steps[0].after) <= size(&steps[0].before)
    });
    if label.origin == ChangeOrigin::Mcp && discards_version {
        label = label.with_new_id();
        store::save_synced(&running, VERSION, &label)?;
    }
    history.append(&label, changes, ended.unwrap_or_else(SystemTime::now))
}

/// Leaves out what was changed after the process had ended, and so by somebody else.
///
/// If such a file held saved work, the command may have destroyed that first. It then stays in the
/// entry with no known result, so that only `undo --force` restores it.
fn drop_later_changes(
    history: &UndoHistory,
    before: &Checkpoint,
    changes: &mut SavedChanges,
    end: SystemTime,
) {
    let work = before.uncommitted_among(&history.top, &changes.files.keys().collect());
    let is_later = |file: &Path| Stamp::of(file).is_some_and(|stamp| stamp.changed > end);
    changes.files.retain(|path, steps| {
        if !is_later(&path.under(&history.top)) {
            return true;
        }
        if let Some(after) = &mut steps[0].after {
            after.id.clear();
            after.location = SavedLocation::Unsaved("the command was interrupted".to_owned());
        }
        work.contains(path)
    });
    if history.git().is_some_and(|git| is_later(&git.git_dir.join("index"))) {
        changes.index.retain(|_, step| step.before.iter().any(|file| file.object.is_some()));
    }
}

/// The last heartbeat of the watch's process, if that has ended.
fn ended_at(stem: &Path) -> Option<SystemTime> {
    let lock = File::open(stem.with_extension("lock")).ok()?;
    lock.try_lock().ok()?;
    lock.metadata().ok()?.modified().ok()
}

fn remove(stem: &Path) {
    for extension in ["running", "json", "lock"] {
        drop(std::fs::remove_file(stem.with_extension(extension)));
    }
}
