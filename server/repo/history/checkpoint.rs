//! The state of a folder at one time, and what has changed between two such states.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::UndoHistory;
use super::entry::{SavedChanges, SavedLocation, SavedVersion, StagedFile, Step};
use super::path::FilePath;
use super::scanner::Scanner;
use super::stamp::{Stamp, was_made_before};
use crate::git::{BlockingGit, TrackedFile};

/// A folder, described by how it differs from its commits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// HEAD of the repository and of each submodule, by its folder.
    pub commits: BTreeMap<FilePath, BaseCommit>,
    /// Every file that may differ from those commits. `None` for one that is not there.
    pub files: BTreeMap<FilePath, Option<SavedVersion>>,
    /// The index entries that differ from HEAD.
    pub staged: BTreeMap<FilePath, Vec<StagedFile>>,
    /// The staged files whose blobs could not be copied, each with the reason.
    pub unsaved_staged: BTreeMap<FilePath, String>,
    /// The ignored files and folders.
    pub ignored: BTreeSet<FilePath>,
    /// Those by their inodes, so that one can be recognised after a move.
    #[serde(default)]
    pub ignored_inodes: BTreeMap<u64, FilePath>,
}

/// The commit that a repository or submodule had checked out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct BaseCommit {
    /// The git directory that has the commit.
    pub git_dir: FilePath,
    /// The commit's id. `None` before the first commit.
    pub id: Option<String>,
}

/// Committed files, each with the git directory that has it.
type Committed = BTreeMap<FilePath, (FilePath, TrackedFile)>;

impl Checkpoint {
    /// The files that could not be saved, each with the reason.
    pub fn unsaved(&self) -> BTreeMap<FilePath, String> {
        let mut unsaved = self.unsaved_staged.clone();
        for (path, version) in &self.files {
            if let Some(SavedVersion { location: SavedLocation::Unsaved(reason), .. }) = version {
                unsaved.insert(path.clone(), reason.clone());
            }
        }
        unsaved
    }

    /// The names of the objects that it needs.
    pub fn objects(&self) -> impl Iterator<Item = &str> {
        let staged = self.staged.values().flatten().filter_map(|file| file.object.as_deref());
        self.files.values().flatten().filter_map(SavedVersion::object).chain(staged)
    }

    /// What has changed between this checkpoint and the scanner's.
    ///
    /// A file that is clean in both is left out even if HEAD has moved, since git has both versions.
    /// `started` is when the command began.
    pub fn changes_until(
        &self,
        scanner: &Scanner,
        history: &UndoHistory,
        started: SystemTime,
    ) -> SavedChanges {
        let now = &scanner.checkpoint;
        let top = &history.top;
        let newly_changed: BTreeSet<_> = (now.files.keys())
            .filter(|path| !self.files.contains_key(path) && !self.ignores(path))
            .collect();
        let mut before = self.files.clone();
        before.retain(|path, version| now.files.get(path) != Some(version));
        // Without the commits, an old file cannot be told from a new one, which undo would delete.
        match self.committed_before(now, top, &newly_changed) {
            Ok(committed) => {
                before.extend(newly_changed.into_iter().map(|path| (path.clone(), None)));
                for (path, (git_dir, file)) in committed {
                    let now = now.files.get(&path).and_then(Option::as_ref);
                    let version = committed_version(git_dir, file, scanner.earlier.get(&path), now);
                    before.insert(path, Some(version));
                }
            }
            Err(error) => tracing::warn!("changes to committed files cannot be undone: {error:#}"),
        }

        let mut changes = SavedChanges::default();
        for (path, mut before) in before {
            let read = || history.objects.save_path(top, &path, history.room());
            let after = now.files.get(&path).cloned().unwrap_or_else(read);
            // With CRLF or SHA-256, the same content has another id in git than here.
            if let Some((before, after)) = before.as_mut().zip(after.as_ref())
                && before.id != after.id
                && before.size.is_none_or(|size| after.size == Some(size))
            {
                drop(history.objects.fetch(top, vec![(&path, before)]));
            }
            changes.push(path, Step { before, after });
        }
        self.keep_moved_files(scanner, top, started, &mut changes);
        drop_git_internals(&mut changes, now);
        if let Err(error) = self.add_index_changes(now, top, &mut changes) {
            tracing::warn!("changes to the index cannot be undone: {error:#}");
        }
        changes
    }

    /// Keeps undo from deleting a file that the command only moved here, and of which it restores
    /// no other copy. One that was ignored goes back to its place. Any other gets an earlier version
    /// that was not saved, so that undo leaves it and names it.
    fn keep_moved_files(
        &self,
        scanner: &Scanner,
        top: &Path,
        started: SystemTime,
        changes: &mut SavedChanges,
    ) {
        let mut restored_ids = BTreeSet::new();
        let mut restored_inodes = BTreeSet::new();
        for (path, steps) in &changes.files {
            if let Some(before) = &steps[0].before
                && !matches!(before.location, SavedLocation::Unsaved(_))
            {
                restored_ids.insert(before.id.clone());
                restored_inodes.extend(scanner.earlier.get(path).map(|stamp| stamp.inode));
            }
        }
        restored_inodes.remove(&0);

        let mut moved_back = Vec::new();
        for (path, steps) in &mut changes.files {
            let file = path.under(top);
            let Some(after) = steps[0].after.clone() else { continue };
            if !was_made_before(&file, started) {
                continue;
            }
            let is_restored = restored_ids.contains(&after.id)
                || Stamp::of(&file).is_some_and(|stamp| restored_inodes.contains(&stamp.inode));
            if let Some(origin) = self.ignored_origin(top, path, started)
                && after.object().is_some()
            {
                moved_back.push((origin, after));
            } else if steps[0].before.is_none() && !is_restored {
                let location = SavedLocation::Unsaved("it was moved here".to_owned());
                steps[0].before = Some(SavedVersion { id: String::new(), location, ..after });
            }
        }
        for (origin, version) in moved_back {
            changes.push(origin, Step { before: Some(version), after: None });
        }
    }

    /// The ignored path from which this file came, alone or with its folder, if that is vacant.
    fn ignored_origin(&self, top: &Path, path: &FilePath, started: SystemTime) -> Option<FilePath> {
        let origin = std::iter::once(path.clone()).chain(path.parents()).find_map(|moved| {
            let place = moved.under(top);
            let origin = self.ignored_inodes.get(&Stamp::of(&place)?.inode)?;
            let inner = path.below(&moved).unwrap_or_default();
            // A new folder may have been given the inode of a deleted one.
            was_made_before(&place, started).then(|| origin.join(inner.as_bytes()))
        })?;
        Stamp::of(&origin.under(top)).is_none().then_some(origin)
    }

    /// Those of `paths` whose content was in no commit.
    pub fn uncommitted_among(&self, top: &Path, paths: &BTreeSet<&FilePath>) -> BTreeSet<FilePath> {
        let mut committed = Committed::new();
        for (place, commit) in &self.commits {
            committed.extend(commit.files_at(top, place, paths).unwrap_or_default());
        }
        let is_uncommitted = |path: &&FilePath| match self.files.get(path) {
            Some(Some(version)) => {
                committed.get(path).is_none_or(|(_, file)| file.id != version.id)
            }
            _ => false,
        };
        paths.iter().copied().filter(is_uncommitted).cloned().collect()
    }

    /// Whether git ignores this path, or a folder above it.
    pub fn ignores(&self, path: &FilePath) -> bool {
        self.ignored.contains(path) || path.parents().any(|folder| self.ignored.contains(&folder))
    }

    /// The committed files at `paths`, and all clean files of the submodules that have gone.
    fn committed_before(
        &self,
        now: &Self,
        top: &Path,
        paths: &BTreeSet<&FilePath>,
    ) -> Result<Committed> {
        let mut committed = Committed::new();
        for (place, commit) in &self.commits {
            if now.commits.contains_key(place) {
                committed.extend(commit.files_at(top, place, paths)?);
            } else {
                committed.extend(commit.files(top, place, &[])?);
            }
        }
        committed.retain(|path, _| !self.files.contains_key(path));
        Ok(committed)
    }

    fn add_index_changes(&self, now: &Self, top: &Path, changes: &mut SavedChanges) -> Result<()> {
        let place = FilePath::default();
        let Some((old, new)) = self.commits.get(&place).zip(now.commits.get(&place)) else {
            return Ok(());
        };
        let mut paths: BTreeSet<_> = self.staged.keys().collect();
        if old == new {
            paths.extend(now.staged.keys());
        }
        paths.retain(|path| self.staged.get(path) != now.staged.get(path));
        let old_files = old.files_at(top, &place, &paths)?;
        let new_files = new.files_at(top, &place, &paths)?;
        for path in paths {
            let before = self.index_entries(path, &old_files);
            let after = now.index_entries(path, &new_files);
            changes.push_index(path.clone(), Step { before, after });
        }
        Ok(())
    }

    fn index_entries(&self, path: &FilePath, head: &Committed) -> Vec<StagedFile> {
        let committed =
            head.get(path).map(|(_, file)| StagedFile { file: file.clone(), object: None });
        self.staged.get(path).cloned().unwrap_or_else(|| Vec::from_iter(committed))
    }
}

impl BaseCommit {
    /// Its files at `paths`. `place` is the repository's folder.
    fn files_at(
        &self,
        top: &Path,
        place: &FilePath,
        paths: &BTreeSet<&FilePath>,
    ) -> Result<Committed> {
        let inside: Vec<_> = paths.iter().filter_map(|path| path.below(place)).collect();
        if inside.is_empty() {
            return Ok(Committed::new());
        }
        let mut files = self.files(top, place, &inside)?;
        files.retain(|path, _| paths.contains(path));
        Ok(files)
    }

    fn files(&self, top: &Path, place: &FilePath, paths: &[FilePath]) -> Result<Committed> {
        let Some(id) = &self.id else { return Ok(Committed::new()) };
        let git = BlockingGit { git_dir: self.git_dir.under(top), work_tree: top.to_owned() };
        let paths: Vec<_> = paths.iter().map(FilePath::as_os_str).collect();
        let files = git.tree(id, &paths)?.into_iter().filter(|(_, file)| !file.is_submodule());
        Ok(files.map(|(path, file)| (place.join(&path), (self.git_dir.clone(), file))).collect())
    }
}

/// `stamp` is the file's from before the change, if that is known.
fn committed_version(
    git_dir: FilePath,
    file: TrackedFile,
    stamp: Option<&Stamp>,
    now: Option<&SavedVersion>,
) -> SavedVersion {
    let is_link = file.mode == "120000";
    let usual_mode = if file.mode == "100755" { 0o755 } else { 0o644 };
    let guess = now.and_then(|now| now.mode).filter(|mode| mode & 0o100 == usual_mode & 0o100);
    let guess = (cfg!(unix) && !is_link).then_some(guess.unwrap_or(usual_mode));
    SavedVersion {
        id: file.id,
        size: stamp.map(|stamp| stamp.size),
        mode: stamp.map_or(guess, |stamp| stamp.mode),
        is_link,
        location: SavedLocation::Committed(git_dir),
    }
}

/// A nested `.git` is restored or removed whole. Taking back part of one would damage it.
fn drop_git_internals(changes: &mut SavedChanges, now: &Checkpoint) {
    let mut whole = BTreeSet::new();
    for (path, steps) in &changes.files {
        let Some(folder) = path.git_folder() else { continue };
        let is_submodule =
            folder.parents().next().is_some_and(|place| now.commits.contains_key(&place));
        let came_or_went = steps[0].after.is_none() || (steps[0].before.is_none() && !is_submodule);
        if came_or_went && (*path == folder || *path == folder.join(b"HEAD")) {
            whole.insert(folder);
        }
    }
    changes.files.retain(|path, _| path.git_folder().is_none_or(|folder| whole.contains(&folder)));
}
