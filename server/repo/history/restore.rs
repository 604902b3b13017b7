//! Writes an undo to the disk and the index. If the process is killed, the next one finishes it.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::entry::{SavedChanges, SavedVersion, UndoEntry, is_same};
use super::path::FilePath;
use super::stamp::{Stamp, StampKind};
use super::{ENTRIES, UNDONE, UndoHistory, VERSION};
use crate::replacement::{Replacement, remove_drafts_in};
use base::store;

const UNDOING: &str = "undoing.json";

/// An undo that is being written.
#[derive(Serialize, Deserialize)]
struct Undoing {
    /// The id of the entry that it takes back.
    id: String,
    /// What it changes.
    entry: UndoEntry,
}

/// A file's new version, with its draft. A deleted file has none.
type Prepared<'a> = (&'a FilePath, Option<Replacement>);

impl UndoHistory {
    /// Makes the changes of `undoing`, which then replaces the entry with this id.
    pub(super) fn restore(&self, id: &str, undoing: &UndoEntry) -> Result<()> {
        let file = self.folder.join(UNDOING);
        store::sync_folder(&self.objects.folder);
        store::save_synced(&file, VERSION, &Undoing { id: id.to_owned(), entry: undoing.clone() })?;
        // All that is likely to fail, a full disk or a locked index, comes before any file changes.
        let prepared = self.prepare(&undoing.changes).and_then(|prepared| {
            self.write_index(&undoing.changes)?;
            Ok(prepared)
        });
        if prepared.is_err() {
            drop(std::fs::remove_file(&file));
        }
        self.write_files(prepared.context("nothing was changed")?).context(
            "the undo is unfinished; remove the cause, and `secondlook undo --list` finishes it",
        )?;
        self.replace_entry(id, undoing)?;
        Ok(std::fs::remove_file(file)?)
    }

    /// Writes the files that a killed undo had not reached, unless they have changed since.
    pub(super) fn finish_interrupted_undo(&self) {
        let file = self.folder.join(UNDOING);
        let finish = || -> Result<()> {
            let Some(Undoing { id, entry }) = store::load(&file, VERSION)? else { return Ok(()) };
            let folders: BTreeSet<_> =
                entry.changes.files.keys().flat_map(FilePath::parents).collect();
            for folder in folders.iter().chain([&FilePath::default()]) {
                remove_drafts_in(&folder.under(&self.top));
            }
            let mut rest = entry.changes.clone();
            rest.files.retain(|path, steps| {
                let before = steps[0].before.as_ref();
                is_same(self.current_version(path, before).as_ref(), before)
            });
            // The index is written first, so it is done if any file is.
            if rest.files.len() == entry.changes.files.len() {
                self.write_index(&rest)?;
            }
            self.write_files(self.prepare(&rest)?)?;
            self.replace_entry(&id, &entry)?;
            tracing::warn!(
                "an interrupted undo was completed in {}",
                super::summarize(&entry.paths())
            );
            Ok(std::fs::remove_file(&file)?)
        };
        if let Err(error) = finish() {
            tracing::warn!("an interrupted undo cannot be completed: {error:#}");
        }
    }

    /// Whether an undo was begun and not finished.
    pub fn has_interrupted_undo(&self) -> bool {
        self.folder.join(UNDOING).exists()
    }

    /// Keeps `undoing` in place of the entry that it took back. Undoing an undoing gives a change.
    pub(super) fn replace_entry(&self, id: &str, undoing: &UndoEntry) -> Result<()> {
        let was_undoing = self.entry_file(UNDONE, id).exists();
        let (from, to) = if was_undoing { (UNDONE, ENTRIES) } else { (ENTRIES, UNDONE) };
        if !undoing.changes.is_empty() {
            self.save_entry(&self.entry_file(to, &undoing.label.id), undoing)?;
        }
        drop(std::fs::remove_file(self.entry_file(from, id)));
        Ok(())
    }

    fn prepare<'a>(&self, changes: &'a SavedChanges) -> Result<Vec<Prepared<'a>>> {
        let deleted = changes.files.iter().filter(|(_, steps)| steps[0].after.is_none());
        let deleted: BTreeSet<_> = deleted.map(|(path, _)| path.under(&self.top)).collect();
        let mut prepared = Vec::new();
        for (path, steps) in &changes.files {
            let draft = steps[0].after.as_ref().map(|version| self.draft(path, version, &deleted));
            prepared
                .push((path, draft.transpose().with_context(|| format!("cannot write {path}"))?));
        }
        Ok(prepared)
    }

    /// The draft goes in the nearest folder that exists, since a file or link that is about to be
    /// deleted may stand where its own folder belongs.
    fn draft(
        &self,
        path: &FilePath,
        version: &SavedVersion,
        deleted: &BTreeSet<PathBuf>,
    ) -> Result<Replacement> {
        let parents: Vec<_> = path.parents().collect();
        let mut folder = self.top.clone();
        let mut has_own_folder = true;
        for parent in parents.iter().rev() {
            let place = parent.under(&self.top);
            let kind = Stamp::of(&place).map(|stamp| stamp.kind);
            if kind != Some(StampKind::Folder) {
                ensure!(
                    kind.is_none() || deleted.contains(&place),
                    "{parent} is no folder any more"
                );
                has_own_folder = false;
                break;
            }
            folder = place;
        }
        let target = path.under(&self.top);
        let kind = Stamp::of(&target).filter(|_| has_own_folder).map(|stamp| stamp.kind);
        ensure!(
            kind != Some(StampKind::Folder) || holds_only(&target, deleted),
            "it is now a folder with other files"
        );
        let mut content = self.objects.open(&version.id)?;
        if version.is_link {
            let mut link = Vec::new();
            content.read_to_end(&mut link)?;
            return Replacement::link(&folder, Path::new(FilePath::new(link).as_os_str()));
        }
        let original = (kind == Some(StampKind::File)).then_some(target.as_path());
        Replacement::file(&folder, &mut content, original, version.mode)
    }

    fn write_index(&self, changes: &SavedChanges) -> Result<()> {
        let Some(git) = self.git().filter(|_| !changes.index.is_empty()) else { return Ok(()) };
        let mut paths = Vec::new();
        for (path, step) in &changes.index {
            for object in step.after.iter().filter_map(|staged| staged.object.as_ref()) {
                git.write_blob(self.objects.open(object)?)?;
            }
            paths.push((path.as_bytes(), step.after.iter().map(|staged| &staged.file).collect()));
        }
        git.set_index(&paths)
    }

    fn write_files(&self, mut prepared: Vec<Prepared<'_>>) -> Result<()> {
        let deleted: Vec<_> = prepared.extract_if(.., |(_, draft)| draft.is_none()).collect();
        for (path, _) in &deleted {
            std::fs::remove_file(path.under(&self.top))
                .with_context(|| format!("cannot delete {path}"))?;
        }
        for (path, draft) in prepared {
            let target = path.under(&self.top);
            let write = || -> Result<()> {
                std::fs::create_dir_all(target.parent().context("it has no folder")?)?;
                remove_empty_folders(&target);
                // Git takes a folder for a repository only with these two, which may be empty.
                if let Some(git) = path.git_folder().filter(|git| *path == git.join(b"HEAD")) {
                    std::fs::create_dir_all(git.under(&self.top).join("refs"))?;
                    std::fs::create_dir_all(git.under(&self.top).join("objects"))?;
                }
                draft.map_or(Ok(()), |draft| draft.replace(&target))
            };
            write().with_context(|| format!("cannot write {path}"))?;
        }
        let emptied: BTreeSet<_> = deleted.iter().flat_map(|(path, _)| path.parents()).collect();
        let current = std::env::current_dir().unwrap_or_default();
        for folder in emptied.iter().rev() {
            let place = folder.under(&self.top);
            if folder.name() == b".git" {
                remove_empty_folders(&place);
            } else if place != current {
                drop(std::fs::remove_dir(place));
            }
        }
        Ok(())
    }
}

/// Whether all the files below `folder` are among `files`.
fn holds_only(folder: &Path, files: &BTreeSet<PathBuf>) -> bool {
    folder.read_dir().into_iter().flatten().flatten().all(|entry| {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_folder { holds_only(&entry.path(), files) } else { files.contains(&entry.path()) }
    })
}

/// Removes `folder` if there is no file anywhere below it.
fn remove_empty_folders(folder: &Path) {
    if Stamp::of(folder).is_some_and(|stamp| stamp.kind == StampKind::Folder) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            remove_empty_folders(&entry.path());
        }
        drop(std::fs::remove_dir(folder));
    }
}
