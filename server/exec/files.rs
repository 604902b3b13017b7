//! Copying and moving what a command left on disk. Nothing here follows a link.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

use super::mirror::link;
use crate::base::policy::DEPENDENCY_FOLDERS;
use crate::base::process::remove_folder;

/// Whether a folder holds installed packages or Cargo's output. These are too large to search, and
/// their `.pem` files are public certificates that programs need.
pub fn is_generated(folder: &Path) -> bool {
    DEPENDENCY_FOLDERS.iter().any(|name| folder.ends_with(name))
        || folder.ends_with("target") && folder.join("CACHEDIR.TAG").exists()
}

/// Whether the path is a folder, and not a link to one.
pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Removes a file, a link or a whole folder, if there is one.
pub fn remove_any(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => remove_folder(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// Moves a file, a link or a folder, also to another file system. A folder is merged into one that
/// is there.
pub fn move_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if fs::rename(from, to).is_ok() {
        return Ok(());
    }
    let found = from.symlink_metadata()?;
    if !(found.is_dir() && is_folder(to)) {
        remove_any(to)?;
    }
    if found.is_dir() {
        fs::create_dir_all(to)?;
        for entry in from.read_dir()? {
            let name = entry?.file_name();
            move_tree(&from.join(&name), &to.join(&name))?;
        }
    } else if found.is_symlink() {
        link(&from.read_link()?, to)?;
    } else if found.is_file() {
        copy_file(from, &found, to)?;
    }
    remove_any(from)
}

/// Copies a file with its mode and its time, which build tools compare. A file that is at `to` keeps
/// its hard links and extended attributes.
pub fn copy_file(from: &Path, found: &Metadata, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    let mut target = File::create(to)?;
    io::copy(&mut source, &mut target)?;
    target.set_modified(found.modified()?)?;
    target.set_permissions(found.permissions())
}
