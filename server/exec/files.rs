//! Copying and moving what a command left on disk. Nothing here follows a link.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

use crate::mirror::link;
use base::path::RepoPath;
use base::process::remove_folder;

/// Whether a folder holds installed packages or Cargo's output. These are too large to search, and
/// their `.pem` files are public certificates that programs need.
pub fn is_generated(folder: &Path) -> bool {
    let has = |mark: &str| folder.join(mark).exists();
    match folder.file_name().and_then(OsStr::to_str) {
        Some("node_modules" | "bower_components" | "site-packages") => true,
        Some(".venv" | "venv") => has("pyvenv.cfg"),
        Some("vendor") => has("autoload.php") || has("bundle"),
        Some("target") => has("CACHEDIR.TAG"),
        _ => false,
    }
}

/// The name by which the rules know a path below the root, which need not be UTF-8.
pub fn name_of(relative: &Path) -> RepoPath {
    RepoPath::new(&*relative.to_string_lossy()).unwrap_or_default()
}

/// Whether a `.git` is as `git init` or `git clone` leave it, with nothing that starts a program.
pub fn is_plain_repository(git: &Path) -> bool {
    const PLAIN_LINES: [&str; 18] = [
        "[core]",
        "[extensions]",
        "[remote \"",
        "[branch \"",
        "repositoryformatversion =",
        "filemode =",
        "bare = false",
        "logallrefupdates =",
        "ignorecase =",
        "symlinks =",
        "precomposeunicode =",
        "objectformat =",
        "refstorage =",
        "url =",
        "fetch =",
        "remote =",
        "merge =",
        "tagopt =",
    ];
    let is_plain = |line: &str| {
        let line = line.trim().to_lowercase();
        // A setting may follow a heading on the same line.
        let is_whole = line.find(']').is_none_or(|end| end + 1 == line.len());
        is_whole && PLAIN_LINES.iter().any(|start| line.starts_with(start))
    };
    let config = git.join("config");
    let mut hooks = git.join("hooks").read_dir().into_iter().flatten().flatten();
    is_folder(git)
        && !git.join("commondir").exists()
        && !git.join("modules").exists()
        && hooks.all(|hook| hook.path().extension() == Some("sample".as_ref()))
        && config.symlink_metadata().is_ok_and(|found| found.is_file())
        && fs::read_to_string(config).is_ok_and(|text| text.lines().all(is_plain))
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

/// Copies a file with its mode and its time, which build tools compare. A file that is at `to`
/// keeps its hard links and extended attributes.
pub fn copy_file(from: &Path, found: &Metadata, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    let mut target = File::create(to)?;
    io::copy(&mut source, &mut target)?;
    target.set_modified(found.modified()?)?;
    target.set_permissions(found.permissions())
}
