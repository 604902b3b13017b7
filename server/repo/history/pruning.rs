//! Keeps the history within its size and age.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::{ENTRIES, UNDONE, UndoHistory, files_in};

/// The age at which an entry is removed.
pub(super) const LONGEST_KEPT: Duration = Duration::from_hours(30 * 24);
const MOST_ENTRIES: usize = 1_000;
/// How often a process prunes while the history is within its size.
const INTERVAL: Duration = Duration::from_mins(10);

impl UndoHistory {
    /// Removes the oldest entries and the objects that nothing needs. The lock must be held.
    pub(super) fn prune_if_due(&self) {
        let mut last_pruned = self.last_pruned.lock();
        let is_due = last_pruned.is_none_or(|time| time.elapsed() > INTERVAL)
            || self.objects.bytes.load(Ordering::Relaxed) > self.limit;
        if !is_due || self.has_interrupted_undo() {
            return;
        }
        *last_pruned = Some(Instant::now());
        if let Err(error) = self.prune() {
            tracing::warn!("cannot prune the undo history: {error:#}");
        }
        self.folder.parent().into_iter().for_each(remove_unused_histories);
    }

    fn prune(&self) -> Result<()> {
        self.record_ended_commands();
        let mut sizes = HashMap::new();
        for object in self.objects.folder.read_dir()?.flatten() {
            sizes.insert(
                object.file_name().to_string_lossy().into_owned(),
                object.metadata()?.len(),
            );
        }
        let size_of = |names: &HashSet<String>| -> u64 {
            names.iter().filter_map(|name| sizes.get(name)).sum()
        };
        let mut needed: HashSet<_> = self.watched_objects()?.into_iter().collect();
        let mut total = size_of(&needed);

        let mut entries = [self.entries_in(ENTRIES), self.entries_in(UNDONE)].concat();
        entries.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.time));
        let mut is_full = false;
        for (position, (file, entry)) in entries.iter().enumerate() {
            let added = entry.changes.objects().filter(|name| !needed.contains(*name));
            let added: HashSet<_> = added.map(str::to_owned).collect();
            // The newest entry always stays: its change was allowed because it had been saved.
            is_full |=
                position >= MOST_ENTRIES || (position > 0 && total + size_of(&added) > self.limit);
            if is_full || is_too_old(entry.time) {
                std::fs::remove_file(file)?;
            } else {
                total += size_of(&added);
                needed.extend(added);
            }
        }
        for name in sizes.keys().filter(|name| !needed.contains(*name)) {
            std::fs::remove_file(self.objects.folder.join(name))?;
        }
        self.objects.bytes.store(total, Ordering::Relaxed);
        Ok(())
    }
}

/// Nothing else would ever prune the history of a folder that was deleted or moved.
fn remove_unused_histories(all: &Path) {
    let is_old = |path: &Path| {
        path.metadata().and_then(|metadata| metadata.modified()).is_ok_and(is_too_old)
    };
    let is_free = |lock: &Path| File::open(lock).is_ok_and(|file| file.try_lock().is_ok());
    for folder in all.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if [ENTRIES, UNDONE, "watches", "lock"].iter().all(|name| is_old(&folder.join(name)))
            && files_in(&folder.join("watches"), "lock").iter().all(|lock| is_free(lock))
        {
            drop(std::fs::remove_dir_all(folder));
        }
    }
}

fn is_too_old(time: SystemTime) -> bool {
    time.elapsed().is_ok_and(|age| age > LONGEST_KEPT)
}
