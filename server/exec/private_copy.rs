//! A copy of the user's files for one command to write in, and the changes that it made there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirEntry, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::files::{copy_file, is_folder, is_generated, move_tree, name_of, remove_any};
use crate::mirror::{link, stamp};
use base::path::RepoPath;
use base::process::unlocked_entries;

/// Some of the user's files in another folder, with how each looked before the command.
pub struct PrivateCopy {
    root: PathBuf,
    folder: PathBuf,
    /// What was copied, by its path below the root.
    entries: BTreeMap<PathBuf, CopiedPath>,
}

/// What the copy has in place of one of the user's paths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CopyRule {
    /// A file or a link is copied, and a folder is gone through.
    Copy,
    /// A link to the user's own.
    Link,
    /// Nothing.
    Omit,
}

/// One path as it was before the command.
struct CopiedPath {
    kind: CopiedKind,
    /// The stamp of the copy.
    copied: String,
    /// The stamp of the user's file.
    original: String,
}

/// What a path in the copy was before the command.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CopiedKind {
    File,
    Folder,
    /// A link that stands for the user's file or folder.
    Linked,
}

/// One thing that a command did in a copy.
#[derive(Clone)]
pub struct CopyChange {
    /// The path that it changed, for the rules and for a person.
    pub path: RepoPath,
    /// The same path exactly, since it need not be UTF-8.
    relative: PathBuf,
    action: CopyAction,
    /// The stamp that the user's file had before the command, or nothing if there was none.
    original: String,
}

/// How one change is carried over to the user's folder.
#[derive(Clone, PartialEq, Eq)]
enum CopyAction {
    /// The link that stood for this other path is now here.
    MoveLinked(PathBuf),
    /// The link that stands for this other path is here too.
    CopyLinked(PathBuf),
    /// The link that stood for this path is gone.
    RemoveLinked,
    Delete,
    RemoveFolder,
    CreateFolder(Permissions),
    Write,
    /// A folder of packages, build output or history, which comes back as a whole.
    WriteFolder,
}

impl PrivateCopy {
    /// An empty copy in `folder`, for the files in `root`.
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
        path: &Path,
        treat: &mut impl FnMut(&Path, &Metadata) -> CopyRule,
    ) -> io::Result<()> {
        let original = self.root.join(path);
        let copy = self.folder.join(path);
        let Ok(found) = original.symlink_metadata() else { return remove_any(&copy) };
        let original_stamp = stamp(&original);
        let mut kind = CopiedKind::File;
        match treat(path, &found) {
            CopyRule::Link => {
                kind = CopiedKind::Linked;
                replace_with_link(&copy, &original)?;
            }
            CopyRule::Copy if found.is_dir() => {
                kind = CopiedKind::Folder;
                self.add_folder(path, treat)?;
            }
            CopyRule::Copy if found.is_symlink() => {
                replace_with_link(&copy, &moved(original.read_link()?, &self.root, &self.folder))?;
            }
            CopyRule::Copy if found.is_file() => {
                if !copy.symlink_metadata().is_ok_and(|copied| is_same(&copied, &found)) {
                    remove_any(&copy)?;
                    match copy_file(&original, &found, &copy) {
                        // The command could not have read it in its own place either.
                        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                            return Ok(());
                        }
                        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                        copied => copied?,
                    }
                }
            }
            CopyRule::Copy | CopyRule::Omit => return remove_any(&copy),
        }
        let entry = CopiedPath { kind, copied: stamp(&copy), original: original_stamp };
        self.entries.insert(path.to_owned(), entry);
        Ok(())
    }

    fn add_folder(
        &mut self,
        path: &Path,
        treat: &mut impl FnMut(&Path, &Metadata) -> CopyRule,
    ) -> io::Result<()> {
        let copy = self.folder.join(path);
        if !is_folder(&copy) {
            remove_any(&copy)?;
            fs::create_dir_all(&copy)?;
        }
        let originals = self.root.join(path).read_dir().into_iter().flatten().flatten();
        let names: BTreeSet<_> =
            originals.chain(unlocked_entries(&copy)).map(|entry| entry.file_name()).collect();
        names.iter().try_for_each(|name| self.add(&path.join(name), treat))
    }

    /// What differs from before the command, in an order in which it can be applied.
    pub fn changes(&self) -> Vec<CopyChange> {
        let mut written = Vec::new();
        let mut kept = BTreeSet::from([PathBuf::new()]);
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for found in unlocked_entries(&self.folder.join(&folder)) {
                let path = folder.join(found.file_name());
                let Ok(now) = found.metadata() else { continue };
                // A file that has become a folder, or the reverse, is one removal and one creation.
                let before = self.entries.get(&path).filter(|before| {
                    before.kind == CopiedKind::Linked
                        || (before.kind == CopiedKind::Folder) == now.is_dir()
                });
                let action = self.action_for(&found, &now, before);
                if now.is_dir() && action != Some(CopyAction::WriteFolder) {
                    folders.push(path.clone());
                }
                written.extend(action.map(|action| CopyChange::new(&path, action, before)));
                kept.extend(before.map(|_| path));
            }
        }
        let (moves, mut written): (Vec<_>, Vec<_>) = written
            .into_iter()
            .partition(|change| matches!(change.action, CopyAction::MoveLinked(_)));
        let was_moved = |path: &Path| {
            moves.iter().any(|change| change.action == CopyAction::MoveLinked(path.to_owned()))
        };
        for change in written.iter_mut().filter(|change| was_moved(&change.relative)) {
            change.original.clear();
        }
        let gone =
            self.entries.iter().rev().filter(|(path, _)| !kept.contains(*path) && !was_moved(path));
        let removals = gone.map(|(path, entry)| {
            let action = match entry.kind {
                CopiedKind::File => CopyAction::Delete,
                CopiedKind::Folder => CopyAction::RemoveFolder,
                CopiedKind::Linked => CopyAction::RemoveLinked,
            };
            CopyChange::new(path, action, Some(entry))
        });
        moves.iter().cloned().chain(removals).chain(written).collect()
    }

    fn action_for(
        &self,
        found: &DirEntry,
        now: &Metadata,
        before: Option<&CopiedPath>,
    ) -> Option<CopyAction> {
        let place = found.path();
        if now.is_dir() {
            return match before.map(|before| before.kind) {
                Some(CopiedKind::Folder) => None,
                None if !place.ends_with(".git") && !is_generated(&place) => {
                    Some(CopyAction::CreateFolder(now.permissions()))
                }
                _ => Some(CopyAction::WriteFolder),
            };
        }
        if before.is_some_and(|before| before.copied == stamp(&place))
            || !(now.is_file() || now.is_symlink())
        {
            return None;
        }
        let target = place.read_link().unwrap_or_default();
        let is_linked = |path: &&Path| {
            self.entries.get(*path).is_some_and(|entry| entry.kind == CopiedKind::Linked)
        };
        let Some(linked) = target.strip_prefix(&self.root).ok().filter(is_linked) else {
            return Some(CopyAction::Write);
        };
        let home = self.folder.join(linked);
        if home == place {
            None
        } else if home.read_link().is_ok_and(|there| there == target) || linked.ends_with(".git") {
            Some(CopyAction::CopyLinked(linked.to_owned()))
        } else {
            Some(CopyAction::MoveLinked(linked.to_owned()))
        }
    }

    /// Makes the same change to the user's folder, unless someone else has changed that file since.
    pub fn apply(&self, change: &CopyChange) -> Result<()> {
        let CopyChange { path, relative, action, original } = change;
        let source = self.folder.join(relative);
        let target = self.root.join(relative);
        let mut above = target.ancestors().skip(1).take_while(|folder| *folder != self.root);
        ensure!(!above.any(Path::is_symlink), "{path} is behind a link");
        if matches!(action, CopyAction::Delete | CopyAction::Write | CopyAction::MoveLinked(_)) {
            ensure!(!is_folder(&target), "{path} is a folder");
            ensure!(stamp(&target) == *original, "{path} was changed while the command ran");
        }
        match action {
            CopyAction::MoveLinked(from) => {
                fs::create_dir_all(target.parent().unwrap_or(&target))?;
                fs::rename(self.root.join(from), target)?;
            }
            CopyAction::CopyLinked(from) => {
                bail!("the command had only a link to {}", from.display())
            }
            // The command may believe that it has packed or copied what it only had a link to.
            CopyAction::RemoveLinked => bail!("the command had only a link to it, so it stays"),
            CopyAction::Delete => fs::remove_file(target)?,
            // It stays if it holds what the command could not see.
            CopyAction::RemoveFolder => drop(fs::remove_dir(target)),
            CopyAction::CreateFolder(_) if target.is_dir() => {}
            CopyAction::CreateFolder(permissions) => {
                fs::create_dir_all(&target)?;
                // What is in it has yet to be written.
                if !permissions.readonly() {
                    fs::set_permissions(target, permissions.clone())?;
                }
            }
            CopyAction::Write => self.write(&source, &target)?,
            CopyAction::WriteFolder => {
                self.rename_copy_in(&source)?;
                // Packages are replaced as a whole. Any other folder, and one that someone else has
                // made or changed meanwhile, is only added to.
                let holds_packages =
                    is_generated(&source) || path.folders().any(|folder| folder == "node_modules");
                if holds_packages && stamp(&target) == *original {
                    remove_any(&target)?;
                }
                move_tree(&source, &target)?;
            }
        }
        Ok(())
    }

    /// Moves what a change wrote to the same path in `folder`. Returns whether it wrote anything.
    pub fn set_aside(&self, change: &CopyChange, folder: &Path) -> io::Result<bool> {
        let has_content = matches!(change.action, CopyAction::Write | CopyAction::WriteFolder);
        if has_content {
            move_tree(&self.folder.join(&change.relative), &folder.join(&change.relative))?;
        }
        Ok(has_content)
    }

    fn write(&self, source: &Path, target: &Path) -> io::Result<()> {
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        let found = source.symlink_metadata()?;
        if found.is_symlink() {
            return replace_with_link(
                target,
                &moved(source.read_link()?, &self.folder, &self.root),
            );
        }
        let is_writable = |there: Metadata| there.is_file() && !there.permissions().readonly();
        if !target.symlink_metadata().is_ok_and(is_writable) {
            remove_any(target)?;
        }
        copy_file(source, &found, target)
    }

    /// Replaces the copy's path with the user's in a new virtual environment, whose scripts and
    /// `.pth` files name the folder that it was made in.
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
}

impl CopyChange {
    fn new(relative: &Path, action: CopyAction, before: Option<&CopiedPath>) -> Self {
        let original = before.map(|before| before.original.clone()).unwrap_or_default();
        Self { path: name_of(relative), relative: relative.to_owned(), action, original }
    }

    /// Whether it only makes or removes a folder, which holds nothing by itself.
    pub fn is_of_folder(&self) -> bool {
        matches!(self.action, CopyAction::CreateFolder(_) | CopyAction::RemoveFolder)
    }
}

/// The same place under `to`, if the path is under `from`.
fn moved(path: PathBuf, from: &Path, to: &Path) -> PathBuf {
    path.strip_prefix(from).map(|rest| to.join(rest)).unwrap_or(path)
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
