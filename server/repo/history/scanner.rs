//! Finds the uncommitted work in a folder, and saves it.
//!
//! The first scan asks git which tracked files differ from HEAD. Later scans only compare each
//! file's and folder's stamp, which is several times quicker, until the index, HEAD or an ignore
//! rule changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use rayon::prelude::*;

use super::UndoHistory;
use super::checkpoint::{BaseCommit, Checkpoint};
use super::entry::{SavedLocation, StagedFile};
use super::objects::no_room;
use super::path::FilePath;
use super::stamp::{Stamp, StampKind};
use crate::git::{BlockingGit, TrackedFile};
use base::path::canonical;

/// What was seen in one folder, from scan to scan.
#[derive(Default)]
pub struct Scanner {
    /// The result of the last scan.
    pub(super) checkpoint: Checkpoint,
    /// The stamps that changed paths had before the last scan. Git keeps no exact mode or size.
    pub(super) earlier: HashMap<FilePath, Stamp>,
    /// Every file and folder that git does not ignore.
    seen: HashMap<FilePath, Seen>,
    /// The files, mostly in git directories, whose change calls for asking git again.
    git_files: Vec<(PathBuf, Seen)>,
}

/// What a scan saw at one path.
#[derive(Clone, Copy)]
struct Seen {
    stamp: Option<Stamp>,
    /// Whether an equal stamp will prove that nothing has changed.
    is_reliable: bool,
}

/// One scan's surroundings, and the files that it has to read.
struct Scan<'a> {
    history: &'a UndoHistory,
    started: SystemTime,
    unread: BTreeSet<FilePath>,
}

impl Scanner {
    /// Brings `checkpoint` up to date. `folder` is from the top of the working tree.
    pub(super) fn scan(&mut self, history: &UndoHistory, folder: &str) -> Result<()> {
        let scanned = self.update(history, folder);
        if scanned.is_err() {
            *self = Self::default();
        }
        scanned
    }

    fn update(&mut self, history: &UndoHistory, folder: &str) -> Result<()> {
        let mut scan = Scan { history, started: SystemTime::now(), unread: BTreeSet::new() };
        let mut changed: Vec<_> = (self.seen.par_iter())
            .filter(|(path, seen)| seen.has_changed(&path.under(&history.top)))
            .map(|(path, _)| path.clone())
            .collect();
        // Through a link to their folder's new place, files would seem unchanged.
        let mut swapped = changed.clone();
        swapped.retain(|path| self.has_swapped_link_and_folder(&history.top, path));
        for folder in &swapped {
            changed.extend(self.seen.keys().filter(|path| path.below(folder).is_some()).cloned());
        }
        self.earlier.clear();
        for path in &changed {
            self.earlier.extend(self.seen[path].stamp.map(|stamp| (path.clone(), stamp)));
            self.checkpoint.files.remove(path);
        }
        let mut needs_git = self.seen.is_empty()
            || self.git_files.iter().any(|(file, seen)| seen.has_changed(file))
            || !swapped.is_empty();
        if !needs_git {
            self.visit(&mut scan, changed)?;
            needs_git =
                scan.unread.iter().any(|path| matches!(path.name(), b".gitignore" | b".git"));
        }
        if needs_git {
            self.start_over(&mut scan, folder)?;
        }
        self.save(scan);
        self.checkpoint.ignored_inodes = (self.checkpoint.ignored.par_iter())
            .filter_map(|path| Some((Stamp::of(&path.under(&history.top))?.inode, path.clone())))
            .filter(|(inode, _)| *inode != 0)
            .collect();
        Ok(())
    }

    fn has_swapped_link_and_folder(&self, top: &Path, path: &FilePath) -> bool {
        let kinds = [self.seen[path].stamp, Stamp::of(&path.under(top))];
        let kinds = kinds.map(|stamp| stamp.map(|stamp| stamp.kind));
        kinds.contains(&Some(StampKind::Link)) && kinds.contains(&Some(StampKind::Folder))
    }

    fn start_over(&mut self, scan: &mut Scan<'_>, folder: &str) -> Result<()> {
        let mut saved = std::mem::take(&mut self.checkpoint).files;
        // A file whose deletion is staged has no stamp to show that it is still gone.
        saved.retain(|path, _| self.seen.contains_key(path));
        self.seen.clear();
        self.git_files.clear();
        scan.unread.clear();
        let start = FilePath::new(folder);
        let mut folders = BTreeSet::from([start.clone()]);
        if let Some(git) = scan.history.git() {
            self.add_repository(scan, &git, &FilePath::default(), folder, &mut folders)?;
        }
        folders.retain(|path| *path == start || path.below(&start).is_some());
        self.visit(scan, folders.into_iter().collect())?;
        self.visit_newly_ignored(scan)?;
        saved.retain(|path, _| scan.unread.remove(path));
        self.checkpoint.files = saved;
        Ok(())
    }

    /// Goes on watching the files that an agent had git ignore.
    fn visit_newly_ignored(&mut self, scan: &mut Scan<'_>) -> Result<()> {
        let list = scan.history.newly_ignored_file();
        self.git_files.push((list.clone(), Seen::now(&list, scan.started)));
        let mut paths: Vec<_> = scan.history.newly_ignored().into_keys().collect();
        paths.retain(|path| self.checkpoint.ignores(path) && !self.seen.contains_key(path));
        self.visit(scan, paths)
    }

    /// Notes the tracked files of the repository at `place`, and adds their folders to `folders`.
    fn add_repository(
        &mut self,
        scan: &mut Scan<'_>,
        git: &BlockingGit,
        place: &FilePath,
        folder: &str,
        folders: &mut BTreeSet<FilePath>,
    ) -> Result<()> {
        let top = &scan.history.top;
        let started = scan.started;
        for name in ["HEAD", "logs/HEAD", "index", "info/exclude"] {
            let file = git.git_dir.join(name);
            self.git_files.push((file.clone(), Seen::now(&file, started)));
        }
        let (status, (index, filtered)) =
            rayon::join(|| git.status(folder), || (git.index(folder), git.filtered_files(folder)));
        let (status, index) = (status?, index?);
        let git_dir = FilePath::new(git.git_dir.as_os_str().as_encoded_bytes());
        self.checkpoint.commits.insert(place.clone(), BaseCommit { git_dir, id: status.head });
        scan.unread.extend(status.changed.iter().chain(&filtered?).map(|path| place.join(path)));
        if place.as_bytes().is_empty() {
            self.save_staged(scan.history, git, status.staged)?;
        }

        let tracked: Vec<_> = (index.into_par_iter())
            .map(|row| {
                let path = place.join(&row.path);
                (Seen::now(&path.under(top), started), path, row)
            })
            .collect();
        self.seen.reserve(tracked.len());
        for (seen, path, row) in tracked {
            for parent in path.parents() {
                if !folders.insert(parent) {
                    break;
                }
            }
            if seen.is(StampKind::Folder) {
                if let Some(git) =
                    submodule(scan.history, &path).filter(|_| row.file.is_submodule())
                {
                    self.add_repository(scan, &git, &path, "", folders)?;
                }
                folders.insert(path);
                continue;
            }
            // A recent change may have come after git looked.
            if !seen.is_reliable || (row.is_unchecked && seen.stamp.is_some()) {
                scan.unread.insert(path.clone());
            }
            self.seen.insert(path, seen);
        }
        Ok(())
    }

    fn save_staged(
        &mut self,
        history: &UndoHistory,
        git: &BlockingGit,
        staged: Vec<(Vec<u8>, Vec<TrackedFile>)>,
    ) -> Result<()> {
        let objects = &history.objects;
        let ids = staged.iter().flat_map(|(_, files)| files).map(|file| file.id.as_str());
        let missing: Vec<_> = ids.filter(|id| !objects.has(id)).collect();
        let mut room = history.room();
        let mut copies = BTreeMap::new();
        git.read_blobs(&missing, |id, size, content| {
            let copy = match room.checked_sub(size) {
                Some(left) => {
                    room = left;
                    objects.save_stream(size, content)
                }
                None => Err(no_room(size)),
            };
            copies.insert(id.to_owned(), copy);
        })?;
        for (path, files) in staged {
            let path = FilePath::new(path);
            let mut entries = Vec::new();
            for file in files {
                let object = match copies.get(&file.id) {
                    Some(Ok(name)) => Some(name.clone()),
                    Some(Err(error)) => {
                        self.checkpoint.unsaved_staged.insert(path.clone(), error.to_string());
                        None
                    }
                    None => objects.has(&file.id).then(|| file.id.clone()),
                };
                entries.push(StagedFile { file, object });
            }
            self.checkpoint.staged.insert(path, entries);
        }
        Ok(())
    }

    /// Stamps these paths, and whatever is new and not ignored in those that are folders.
    fn visit(&mut self, scan: &mut Scan<'_>, mut paths: Vec<FilePath>) -> Result<()> {
        let top = &scan.history.top;
        let started = scan.started;
        while !paths.is_empty() {
            let stamped: Vec<_> = paths
                .into_par_iter()
                .map(|path| (Seen::now(&path.under(top), started), path))
                .collect();
            let mut folders = Vec::new();
            for (seen, path) in stamped {
                let earlier = self.seen.insert(path.clone(), seen);
                let was_file = earlier.is_some_and(|earlier| !earlier.is(StampKind::Folder));
                if was_file || !seen.is(StampKind::Folder) {
                    scan.unread.insert(path.clone());
                }
                if seen.is(StampKind::Folder) {
                    folders.push(path);
                }
            }
            paths = folders.par_iter().flat_map_iter(|folder| self.new_in(top, folder)).collect();
            // Ignore rules are not meant for the files of a nested `.git`.
            let ordinary = paths.iter().filter(|path| path.git_folder().is_none());
            let ignored = scan.history.ignore_rules().ignored(ordinary.map(FilePath::as_bytes))?;
            self.checkpoint.ignored.extend(ignored.into_iter().map(FilePath::new));
            paths.retain(|path| !self.checkpoint.ignored.contains(path));
        }
        Ok(())
    }

    fn new_in(&self, top: &Path, folder: &FilePath) -> Vec<FilePath> {
        if folder
            .parents()
            .any(|parent| self.seen.get(&parent).is_some_and(|seen| seen.is(StampKind::Link)))
        {
            return Vec::new();
        }
        let listing = folder.under(top).read_dir().into_iter().flatten().flatten();
        let paths = listing.map(|entry| folder.join(entry.file_name().as_encoded_bytes()));
        let is_known = |path: &FilePath| {
            self.seen.contains_key(path)
                || self.checkpoint.ignored.contains(path)
                || path.as_bytes() == b".git"
        };
        paths.filter(|path| !is_known(path)).collect()
    }

    /// Small files go first, so that one large file cannot crowd out the rest.
    fn save(&mut self, scan: Scan<'_>) {
        let UndoHistory { top, objects, .. } = scan.history;
        let kept =
            self.checkpoint.files.values().flatten().filter(|version| version.object().is_some());
        let mut room =
            scan.history.room().saturating_sub(kept.filter_map(|version| version.size).sum());
        let size_of = |path: &FilePath| Stamp::of(&path.under(top)).map_or(0, |stamp| stamp.size);
        let mut unread: Vec<_> =
            scan.unread.into_iter().map(|path| (size_of(&path), path)).collect();
        unread.sort();
        let mut allowances = Vec::new();
        for (size, path) in unread {
            allowances.push((path, room));
            room = room.saturating_sub(size);
        }
        let versions: Vec<_> = (allowances.into_par_iter())
            .map(|(path, room)| (objects.save_path(top, &path, room), path))
            .collect();
        for (version, path) in versions {
            let is_unsaved = version
                .as_ref()
                .is_some_and(|version| matches!(version.location, SavedLocation::Unsaved(_)));
            // A file that git ignores is saved only while there is room, and stops no command.
            if is_unsaved && self.checkpoint.ignores(&path) {
                self.seen.remove(&path);
                continue;
            }
            // The next scan tries again, since there may be room by then.
            if let Some(seen) = self.seen.get_mut(&path).filter(|_| is_unsaved) {
                seen.is_reliable = false;
            }
            self.checkpoint.files.insert(path, version);
        }
    }
}

impl Seen {
    fn now(path: &Path, scan_start: SystemTime) -> Self {
        let stamp = Stamp::of(path);
        Self { stamp, is_reliable: stamp.is_none_or(|stamp| !stamp.is_recent(scan_start)) }
    }

    fn has_changed(&self, path: &Path) -> bool {
        !self.is_reliable || Stamp::of(path) != self.stamp
    }

    fn is(&self, kind: StampKind) -> bool {
        self.stamp.is_some_and(|stamp| stamp.kind == kind)
    }
}

/// The submodule at `path`, if its git directory is inside the main one.
///
/// Any other nested repository is saved whole. A command can delete its commits along with its
/// files, and can give it settings that would make `git status` run a program.
fn submodule(history: &UndoHistory, path: &FilePath) -> Option<BlockingGit> {
    let work_tree = path.under(&history.top);
    let pointer = work_tree.join(".git");
    Stamp::of(&pointer).filter(|stamp| stamp.kind == StampKind::File && stamp.size < 4096)?;
    let pointer = std::fs::read_to_string(pointer).ok()?;
    let git_dir = canonical(&work_tree.join(pointer.strip_prefix("gitdir:")?.trim()));
    let is_inside = git_dir.starts_with(history.git()?.git_dir.join("modules"));
    (is_inside && git_dir.join("HEAD").exists()).then_some(BlockingGit { git_dir, work_tree })
}
