//! Untracked files that an agent's change made git ignore. They are still the user's work, so scans
//! go on saving them, in this process and in later ones.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use super::checkpoint::Checkpoint;
use super::entry::has_same_content;
use super::path::FilePath;
use super::pruning::LONGEST_KEPT;
use super::scanner::Scanner;
use super::{ENTRIES, UndoHistory, VERSION};
use base::store;

/// Each such file, with the time since which it is ignored.
type NewlyIgnored = BTreeMap<FilePath, SystemTime>;

impl UndoHistory {
    /// The file that lists them.
    pub(super) fn newly_ignored_file(&self) -> PathBuf {
        self.folder.join("newly-ignored.json")
    }

    /// The listed files. Each is listed for as long as an entry is kept.
    pub(super) fn newly_ignored(&self) -> NewlyIgnored {
        let stored = store::load::<NewlyIgnored>(&self.newly_ignored_file(), VERSION);
        let mut files = stored.ok().flatten().unwrap_or_default();
        files.retain(|_, since| since.elapsed().unwrap_or_default() < LONGEST_KEPT);
        files
    }

    /// Lists the files that were saved in `before` and are ignored in `now`. What an agent made
    /// itself, such as build output, is left out, since its entry has the content.
    pub(super) fn note_newly_ignored(&self, before: &Checkpoint, now: &Checkpoint) {
        let mut added = Vec::new();
        for (path, version) in &before.files {
            if let Some(version) = version
                && version.object().is_some()
                && !now.files.contains_key(path)
                && now.ignores(path)
            {
                added.push((path, version));
            }
        }
        if added.is_empty() {
            return;
        }
        for (_, entry) in self.entries_in(ENTRIES) {
            added.retain(|&(path, version)| {
                let Some(steps) = entry.changes.files.get(path) else { return true };
                let result = steps.last().and_then(|step| step.after.as_ref());
                steps[0].before.is_some() || !has_same_content(result, Some(version))
            });
        }
        let mut files = self.newly_ignored();
        files.extend(added.into_iter().map(|(path, _)| (path.clone(), SystemTime::now())));
        if let Err(error) = store::save_synced(&self.newly_ignored_file(), VERSION, &files) {
            tracing::warn!("files that git now ignores are no longer saved: {error:#}");
        }
    }

    /// The workspace's state now, from a scan of its own. `None` if that fails.
    pub(super) fn fresh_checkpoint(&self) -> Option<Checkpoint> {
        let mut scanner = Scanner::default();
        scanner.scan(self, &self.workspace_folder).ok()?;
        Some(scanner.checkpoint)
    }
}
