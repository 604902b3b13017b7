//! A copy of the user's files for one command to write in, and the changes that it made there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::files::{copy_file, is_folder, is_generated, move_tree, remove_any};
use super::mirror::{link, stamp};
use crate::base::path::RepoPath;
use crate::base::process::unlocked_entries;

/// A larger file is linked to, since copying it for each command would cost too much.
const LARGEST_COPY: u64 = 256 << 20;

/// Some of the user's files in another folder, with how each looked before the command.
pub struct PrivateCopy {
    root: PathBuf,
    folder: PathBuf,
    entries: BTreeMap<RepoPath, Entry>,
}

/// What the copy has in place of one of the user's paths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    /// A file or a link is copied, and a folder is gone through.
    Copy,
    /// A link to the user's own.
    Link,
    /// Nothing.
    Omit,
}

struct Entry {
    kind: Kind,
    /// The stamp of the copy.
    copied: String,
    /// The stamp of the user's file.
    original: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    File,
    Folder,
    LinkedFolder,
}

/// One thing that a command did in a copy.
pub struct FileChange {
    /// The path that it changed.
    pub path: RepoPath,
    action: Action,
    /// The stamp that the user's file had before the command, or nothing if there was none.
    original: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Delete,
    RemoveFolder,
    CreateFolder,
    Write,
    /// A folder of packages, build output or history, which comes back as a whole.
    WriteFolder,
}

impl PrivateCopy {
    /// A copy of nothing yet, of the files in `root`.
    pub fn new(root: &Path, folder: PathBuf) -> Self {
        Self { root: root.to_owned(), folder, entries: BTreeMap::new() }
    }

    /// Where the copy is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Brings `path` and all below it up to date. Files that are right already are left alone.
    pub fn add(
        &mut self,
        path: &RepoPath,
        treat: &mut impl FnMut(&RepoPath, &Metadata) -> Treatment,
    ) -> io::Result<()> {
        let original = path.under(&self.root);
        let copy = path.under(&self.folder);
        let Ok(found) = original.symlink_metadata() else { return remove_any(&copy) };
        let original_stamp = stamp(&original);
        let mut kind = Kind::File;
        match treat(path, &found) {
            Treatment::Omit => return remove_any(&copy),
            Treatment::Copy if found.is_dir() => {
                kind = Kind::Folder;
                self.add_folder(path, treat)?;
            }
            Treatment::Copy if found.is_symlink() => {
                replace_with_link(&copy, &original.read_link()?)?
            }
            Treatment::Copy if found.len() <= LARGEST_COPY => {
                if !copy.symlink_metadata().is_ok_and(|copied| is_same(&copied, &found)) {
                    remove_any(&copy)?;
                    match copy_file(&original, &found, &copy) {
                        // The command could not have read it in its own place either.
                        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                            return Ok(());
                        }
                        copied => copied?,
                    }
                }
            }
            Treatment::Copy | Treatment::Link => {
                kind = if found.is_dir() { Kind::LinkedFolder } else { Kind::File };
                replace_with_link(&copy, &original)?;
            }
        }
        let entry = Entry { kind, copied: stamp(&copy), original: original_stamp };
        self.entries.insert(path.clone(), entry);
        Ok(())
    }

    fn add_folder(
        &mut self,
        path: &RepoPath,
        treat: &mut impl FnMut(&RepoPath, &Metadata) -> Treatment,
    ) -> io::Result<()> {
        let copy = path.under(&self.folder);
        if !is_folder(&copy) {
            remove_any(&copy)?;
            fs::create_dir_all(&copy)?;
        }
        let originals = path.under(&self.root).read_dir().into_iter().flatten().flatten();
        let names: BTreeSet<_> =
            originals.chain(unlocked_entries(&copy)).map(|entry| entry.file_name()).collect();
        for inner in names.iter().filter_map(|name| path.child(name)) {
            self.add(&inner, treat)?;
        }
        Ok(())
    }

    /// What differs from before the command, in an order in which it can be applied.
    pub fn changes(&self) -> Vec<FileChange> {
        let mut written = Vec::new();
        let mut kept = BTreeSet::from([RepoPath::default()]);
        let mut folders = vec![RepoPath::default()];
        while let Some(folder) = folders.pop() {
            for found in unlocked_entries(&folder.under(&self.folder)) {
                let Some(path) = folder.child(&found.file_name()) else { continue };
                let Ok(kind) = found.file_type() else { continue };
                let before = self.entries.get(&path);
                let was = before.map(|entry| entry.kind);
                let action = if !kind.is_dir() {
                    let is_changed =
                        before.is_none_or(|entry| entry.copied != stamp(&found.path()));
                    (is_changed && (kind.is_file() || kind.is_symlink())).then_some(Action::Write)
                } else if was == Some(Kind::Folder) {
                    folders.push(path.clone());
                    None
                } else if was == Some(Kind::LinkedFolder)
                    || path.file_name() == ".git"
                    || is_generated(&found.path())
                {
                    Some(Action::WriteFolder)
                } else {
                    folders.push(path.clone());
                    Some(Action::CreateFolder)
                };
                let has_changed_kind = was.is_some_and(|was| match was {
                    Kind::File => kind.is_dir(),
                    Kind::Folder => !kind.is_dir(),
                    Kind::LinkedFolder => false,
                });
                let original = before.filter(|_| !has_changed_kind).map(|entry| &entry.original);
                let original = original.cloned().unwrap_or_default();
                kept.extend((!has_changed_kind).then(|| path.clone()));
                written.extend(action.map(|action| FileChange { path, action, original }));
            }
        }
        let gone = self.entries.iter().rev().filter(|(path, _)| !kept.contains(*path));
        let removals = gone.filter_map(|(path, entry)| {
            let action = match entry.kind {
                Kind::File => Action::Delete,
                Kind::Folder => Action::RemoveFolder,
                // The link may only have been moved, and what it leads to is in no copy.
                Kind::LinkedFolder => return None,
            };
            Some(FileChange { path: path.clone(), action, original: entry.original.clone() })
        });
        removals.chain(written).collect()
    }

    /// Makes the same change to the user's folder, unless someone else has changed that file since.
    pub fn apply(&self, change: &FileChange) -> Result<()> {
        let FileChange { path, action, original } = change;
        let source = path.under(&self.folder);
        let target = path.under(&self.root);
        let mut above = target.ancestors().skip(1).take_while(|folder| *folder != self.root);
        ensure!(!above.any(Path::is_symlink), "{path} is behind a link");
        if matches!(action, Action::Delete | Action::Write) {
            ensure!(!is_folder(&target), "{path} is a folder");
            ensure!(stamp(&target) == *original, "{path} was changed while the command ran");
        }
        match action {
            Action::Delete => fs::remove_file(target)?,
            // It stays if it holds what the command could not see.
            Action::RemoveFolder => drop(fs::remove_dir(target)),
            Action::CreateFolder => fs::create_dir_all(target)?,
            Action::Write => self.write(&source, &target)?,
            Action::WriteFolder => {
                if is_generated(&source) {
                    self.rename_copy_in(&source)?;
                    remove_any(&target)?;
                }
                move_tree(&source, &target)?;
            }
        }
        Ok(())
    }

    /// Moves what a change wrote to the same path in `folder`. Returns whether it wrote anything.
    pub fn set_aside(&self, change: &FileChange, folder: &Path) -> io::Result<bool> {
        let has_content = matches!(change.action, Action::Write | Action::WriteFolder);
        if has_content {
            move_tree(&change.path.under(&self.folder), &change.path.under(folder))?;
        }
        Ok(has_content)
    }

    fn write(&self, source: &Path, target: &Path) -> io::Result<()> {
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        let found = source.symlink_metadata()?;
        if found.is_symlink() {
            return replace_with_link(target, &self.original_of(source.read_link()?));
        }
        let is_writable = |there: Metadata| there.is_file() && !there.permissions().readonly();
        if !target.symlink_metadata().is_ok_and(is_writable) {
            remove_any(target)?;
        }
        copy_file(source, &found, target)
    }

    /// A new virtual environment names the folder that it was made in, in its scripts and `.pth` files.
    fn rename_copy_in(&self, environment: &Path) -> io::Result<()> {
        let mut folders =
            Vec::from_iter(environment.join("pyvenv.cfg").exists().then(|| environment.to_owned()));
        while let Some(folder) = folders.pop() {
            for entry in unlocked_entries(&folder) {
                let file = entry.path();
                let kind = entry.file_type()?;
                if kind.is_dir() {
                    folders.push(file);
                } else if kind.is_file()
                    && (folder.ends_with("bin") || file.extension() == Some("pth".as_ref()))
                    && let Ok(text) = fs::read_to_string(&file)
                    && let Some((copy, root)) = self.folder.to_str().zip(self.root.to_str())
                    && text.contains(copy)
                {
                    fs::write(file, text.replace(copy, root))?;
                }
            }
        }
        Ok(())
    }

    fn original_of(&self, path: PathBuf) -> PathBuf {
        path.strip_prefix(&self.folder).map(|rest| self.root.join(rest)).unwrap_or(path)
    }
}

impl FileChange {
    /// Whether it only makes or removes a folder, which holds nothing by itself.
    pub fn is_of_folder(&self) -> bool {
        matches!(self.action, Action::CreateFolder | Action::RemoveFolder)
    }
}

fn is_same(copy: &Metadata, original: &Metadata) -> bool {
    copy.is_file()
        && copy.len() == original.len()
        && copy.modified().ok() == original.modified().ok()
        && copy.permissions() == original.permissions()
}

fn replace_with_link(place: &Path, target: &Path) -> io::Result<()> {
    if place.read_link().is_ok_and(|there| there == target) {
        return Ok(());
    }
    remove_any(place)?;
    link(target, place)
}
