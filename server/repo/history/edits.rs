//! Text edits as entries, and entries as text edits.

use std::time::SystemTime;

use anyhow::{Result, ensure};

use super::entry::{SavedChanges, SavedVersion, Step, UndoEntry, UndoLabel};
use super::objects::no_room;
use super::path::FilePath;
use super::undo::revert_text;
use super::{ENTRIES, NotSaved, UndoHistory};
use crate::disk_writer::{apply_after, is_half_made, mode_of};
use crate::git::Repository;
use crate::{ChangeSet, FileEdit};
use base::path::RepoPath;

impl UndoHistory {
    /// Writes edits to the disk, and returns them as they were merged. The entry is written first,
    /// so that it is there after a kill. If it cannot be, this fails with [`NotSaved`].
    pub fn apply(
        &self,
        repository: &Repository,
        label: &UndoLabel,
        changes: &ChangeSet,
    ) -> Result<ChangeSet> {
        let failed = |error: anyhow::Error| NotSaved::because(&error);
        let _lock = self.lock().map_err(failed)?;
        self.record_running_commands();
        let file = self.entry_file(ENTRIES, &label.id);
        let earlier = self.entry(&label.id).map_err(failed)?;
        let edits_ignore_rules =
            changes.files().keys().any(|path| path.file_name() == ".gitignore");
        let before = if edits_ignore_rules { self.fresh_checkpoint() } else { None };
        let written = apply_after(repository, changes, |merged| {
            let changes = self.save_edits(merged).map_err(failed)?;
            Ok(self.append(label, changes, SystemTime::now()).map_err(failed)?)
        });
        match (&written, earlier) {
            (Err(error), _) if is_half_made(error) => {}
            (Err(_), Some(earlier)) => drop(self.save_entry(&file, &earlier)),
            (Err(_), None) => drop(std::fs::remove_file(file)),
            (Ok(_), _) => self.skip_own_changes(),
        }
        if let Some(before) = before
            && let Some(now) = self.fresh_checkpoint()
        {
            self.note_newly_ignored(&before, &now);
        }
        self.prune_if_due();
        written
    }

    /// Records edits that something else writes, such as an editor.
    pub fn record(&self, label: &UndoLabel, changes: &ChangeSet) -> Result<()> {
        let _lock = self.lock()?;
        self.append(label, self.save_edits(changes)?, SystemTime::now())?;
        self.prune_if_due();
        Ok(())
    }

    /// The entry as text edits. `None` if it changed anything else, such as a binary file, a mode or
    /// the index.
    pub fn as_edits(&self, entry: &UndoEntry) -> Result<Option<ChangeSet>> {
        let _lock = self.lock()?;
        let changes = self.with_saved_versions(&entry.changes)?;
        Ok(changes.index.is_empty().then(|| self.text_edits(&changes)).filter(|edits| {
            let has_mode_change = changes.files.values().flatten().any(|step| match step {
                Step { before: Some(before), after: Some(after) } => before.mode != after.mode,
                // An editor would bring a deleted file back with the usual mode.
                Step { before: Some(before), after: None } => {
                    before.mode.is_some_and(|mode| mode & 0o144 != 0o044)
                }
                Step { before: None, .. } => false,
            });
            edits.files().len() == changes.files.len() && !has_mode_change
        }))
    }

    /// Those changes that are edits to text files in the workspace.
    pub(super) fn text_edits(&self, changes: &SavedChanges) -> ChangeSet {
        let text = |version: &Option<SavedVersion>| match version {
            Some(version) => self.objects.text(version).map(Some),
            None => Some(None),
        };
        let workspace = FilePath::new(self.workspace_folder.as_str());
        let edits = changes.files.iter().filter_map(|(path, steps)| {
            let path = RepoPath::new(path.below(&workspace)?.as_os_str()).ok()?;
            let after = text(&steps.last()?.after)?;
            let mut before = after.clone();
            for step in steps.iter().rev() {
                let edit = FileEdit { before: text(&step.before)?, after: text(&step.after)? };
                before = revert_text(&edit, before).ok()?;
            }
            Some((path, FileEdit { before, after }))
        });
        ChangeSet::observed(edits.collect())
    }

    /// Saves the old and new texts of these edits, and returns them as an entry's changes.
    pub(super) fn save_edits(&self, edits: &ChangeSet) -> Result<SavedChanges> {
        let size: u64 = edits.files().values().map(|edit| edit.size() as u64).sum();
        ensure!(size <= self.room(), no_room(size));
        let workspace = FilePath::new(self.workspace_folder.as_str());
        let mut changes = SavedChanges::default();
        for (name, edit) in edits.files() {
            let path = workspace.join(name.as_str().as_bytes());
            let mode = mode_of(&path.under(&self.top));
            let before = edit.before.as_ref().map(|text| self.objects.save_text(text, mode));
            let mode = edits.mode_of(name).or(mode);
            let after = edit.after.as_ref().map(|text| self.objects.save_text(text, mode));
            changes.push(path, Step { before: before.transpose()?, after: after.transpose()? });
        }
        Ok(changes)
    }
}
