//! Works out how to take an entry back while keeping the edits that were made since.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::entry::{
    SavedChanges, SavedLocation, SavedVersion, StagedFile, Step, UndoEntry, has_same_content,
    is_same, is_same_in_index,
};
use super::path::FilePath;
use super::stamp::Stamp;
use super::{UndoHistory, summarize};
use crate::{ChangeSet, FileEdit};
use base::path::RepoPath;
use base::store;
use base::text::Text;

/// What to do with a file that has since been changed on the same lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conflicts {
    /// Change nothing at all.
    Refuse,
    /// Give it its saved content. What it had stays in the history.
    Overwrite,
}

/// The result of an undo.
pub struct Undone {
    /// What the undo itself changed. Taking this back makes the original change again.
    pub undoing: UndoEntry,
    /// The part of that which is edits to text files.
    pub edits: ChangeSet,
    /// The files that stay as they are: no copy of them could be saved, or a command moved them
    /// here from a place that is not known.
    pub unsaved: Vec<String>,
}

impl UndoHistory {
    /// Takes back the entry with this id: all of it or, on a conflict, none.
    pub fn undo(&self, id: &str, conflicts: Conflicts) -> Result<Undone> {
        let _lock = self.lock()?;
        self.record_running_commands();
        let entry = self.entry(id)?.with_context(|| format!("`{id}` has just been undone"))?;
        let mut changes = self.with_saved_versions(&entry.changes)?;
        let has_no_copy = |step: &Step<Option<SavedVersion>>| {
            step.before.as_ref().is_some_and(|before| before.object().is_none())
        };
        let unsaved = changes.files.extract_if(.., |_, steps| steps.iter().any(has_no_copy));
        let unsaved = unsaved.map(|(path, _)| path.to_string()).collect();

        let mut plan = SavedChanges::default();
        let mut obstacles = self.plan_files(&changes, conflicts, &mut plan)?;
        obstacles.extend(self.plan_index(&changes, conflicts, &mut plan)?);
        if !obstacles.is_empty() {
            bail!(
                "nothing was changed: {}; `secondlook undo --force {id}` restores the saved \
                 version anyway",
                summarize(&obstacles)
            );
        }
        let label = entry.label.with_new_id();
        let undoing = UndoEntry { label, time: SystemTime::now(), changes: plan };
        self.restore(id, &undoing)?;
        self.skip_own_changes();
        Ok(Undone { edits: self.text_edits(&undoing.changes), undoing, unsaved })
    }

    /// Notes that an editor has taken an entry back with these edits.
    pub fn mark_undone(&self, entry: &UndoEntry, edits: &ChangeSet) -> Result<()> {
        let _lock = self.lock()?;
        let label = entry.label.with_new_id();
        let undoing =
            UndoEntry { label, time: SystemTime::now(), changes: self.save_edits(edits)? };
        self.replace_entry(&entry.label.id, &undoing)
    }

    /// The same changes, with git's versions copied into the history.
    pub(super) fn with_saved_versions(&self, changes: &SavedChanges) -> Result<SavedChanges> {
        let mut changes = changes.clone();
        let mut versions = Vec::new();
        for (path, steps) in &mut changes.files {
            versions
                .extend(steps.iter_mut().filter_map(|step| Some((path, step.before.as_mut()?))));
        }
        self.objects.fetch(&self.top, versions)?;
        Ok(changes)
    }

    /// Adds each file's way back to `plan`, and returns the conflicts.
    fn plan_files(
        &self,
        changes: &SavedChanges,
        conflicts: Conflicts,
        plan: &mut SavedChanges,
    ) -> Result<Vec<String>> {
        let mut obstacles = Vec::new();
        for (path, steps) in &changes.files {
            if let Some(size) = self.unmergeable_size(path, steps)
                && conflicts == Conflicts::Refuse
            {
                obstacles
                    .push(format!("{path} has changed, and has {size} bytes, too many to merge"));
                continue;
            }
            let now = self.current_version(path, steps.last().and_then(|step| step.after.as_ref()));
            let reverted =
                steps.iter().rev().try_fold(now.clone(), |now, step| self.revert(step, now));
            let target = match (reverted, &now) {
                (Ok(target), _) => target,
                (Err(_), Some(SavedVersion { location: SavedLocation::Unsaved(reason), .. })) => {
                    bail!("nothing was changed: {path} has changed, and cannot be saved: {reason}")
                }
                (Err(_), _) if conflicts == Conflicts::Overwrite => steps[0].before.clone(),
                (Err(conflict), _) => {
                    obstacles.push(format!("{path} {conflict}"));
                    continue;
                }
            };
            plan.push(path.clone(), Step { before: now, after: target });
        }
        Ok(obstacles)
    }

    /// The file's size, if that shows that it has changed and is too large to be worth reading.
    fn unmergeable_size(
        &self,
        path: &FilePath,
        steps: &[Step<Option<SavedVersion>>],
    ) -> Option<u64> {
        let size = Stamp::of(&path.under(&self.top))?.size;
        let mut versions = steps.iter().flat_map(|step| step.before.iter().chain(&step.after));
        let is_known = versions.any(|version| version.size == Some(size));
        (size > store::LARGEST_TEXT as u64 && !is_known).then_some(size)
    }

    /// Saves the file as it is now. If `expected` was too large to save, it is compared by its stamp.
    pub(super) fn current_version(
        &self,
        path: &FilePath,
        expected: Option<&SavedVersion>,
    ) -> Option<SavedVersion> {
        if expected.is_some_and(|version| version.object().is_none()) {
            let unread = self.objects.save_path(&self.top, path, 0);
            if has_same_content(unread.as_ref(), expected) {
                return unread;
            }
        }
        let room = self.room().max(expected.and_then(|version| version.size).unwrap_or_default());
        self.objects.save_path(&self.top, path, room)
    }

    /// The file without one step's change. The error says what is in the way.
    fn revert(
        &self,
        step: &Step<Option<SavedVersion>>,
        now: Option<SavedVersion>,
    ) -> Result<Option<SavedVersion>> {
        let Step { before, after } = step;
        if is_same(now.as_ref(), before.as_ref()) {
            return Ok(now);
        }
        let mode =
            |version: &Option<SavedVersion>| version.as_ref().and_then(|version| version.mode);
        let has_own_mode = after.is_some() && mode(&now).is_some() && mode(&now) != mode(after);
        let mode = if has_own_mode { mode(&now) } else { mode(before) };
        let content = if has_same_content(now.as_ref(), after.as_ref()) {
            before.clone()
        } else if has_same_content(before.as_ref(), after.as_ref()) {
            now
        } else {
            let text = |version: &Option<SavedVersion>| {
                let text = version.as_ref().map(|version| self.objects.text(version));
                text.map(|text| text.context("has changed meanwhile")).transpose()
            };
            let edit = FileEdit { before: text(before)?, after: text(after)? };
            let merged = revert_text(&edit, text(&now)?)?;
            merged.map(|text| self.objects.save_text(&text, mode)).transpose()?
        };
        Ok(content
            .map(|content| SavedVersion { mode: mode.filter(|_| !content.is_link), ..content }))
    }

    /// Adds each index entry's way back to `plan`, and returns the conflicts.
    fn plan_index(
        &self,
        changes: &SavedChanges,
        conflicts: Conflicts,
        plan: &mut SavedChanges,
    ) -> Result<Vec<String>> {
        let Some(git) = self.git().filter(|_| !changes.index.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut index = BTreeMap::<_, Vec<_>>::new();
        for row in git.index("")? {
            let entries = index.entry(FilePath::new(row.path)).or_default();
            entries.push(StagedFile { file: row.file, object: None });
        }
        let mut obstacles = Vec::new();
        for (path, step) in &changes.index {
            let now = index.remove(path).unwrap_or_default();
            let held_work = step.before.iter().any(|file| file.object.is_some());
            if is_same_in_index(&now, &step.after) {
                plan.push_index(
                    path.clone(),
                    Step { before: step.after.clone(), after: step.before.clone() },
                );
            } else if held_work && conflicts == Conflicts::Overwrite {
                plan.push_index(path.clone(), Step { before: now, after: step.before.clone() });
            } else if held_work && !is_same_in_index(&now, &step.before) {
                obstacles.push(format!("{path} has been staged anew meanwhile"));
            }
        }
        Ok(obstacles)
    }
}

/// Whether no file still has its edit, as after an editor's own undo.
pub fn is_taken_back(
    edits: &ChangeSet,
    current: impl Fn(&RepoPath) -> Result<Option<Arc<Text>>>,
) -> bool {
    let is_blank = |text: &Text| text.as_str().trim().is_empty();
    let current = |path| current(path).map(|now| now.map(|text| text.stored()));
    edits.files().iter().all(|(path, edit)| match (current(path), &edit.before, &edit.after) {
        // An editor's undo empties a new file, but does not delete it.
        (Ok(Some(now)), None, Some(after)) if is_blank(&now) => !is_blank(after),
        (Ok(now), ..) => revert_text(edit, now.clone()).is_ok_and(|reverted| reverted == now),
        (Err(_), ..) => false,
    })
}

/// The text without the edit. The error says what is in the way, to follow the file's name.
pub(super) fn revert_text(edit: &FileEdit, now: Option<Arc<Text>>) -> Result<Option<Arc<Text>>> {
    if now == edit.after {
        return Ok(edit.before.clone());
    }
    if now == edit.before {
        return Ok(now);
    }
    match edit.inverse().applied_to(now.as_ref()) {
        // An edit that could be made again is not there any more.
        Err(_) if now.is_some() && edit.applied_to(now.as_ref()).is_ok() => Ok(now),
        reverted => reverted,
    }
}
