//! A tree of files in memory, read from the disk or from the binary.

use std::collections::BTreeMap;
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, DirEntry};

use base::path::RepoPath;

/// A tree of a case's files, held in memory.
#[derive(Clone, Default)]
pub struct CaseFiles(BTreeMap<RepoPath, CaseFile>);

/// The content and mode of one file.
#[derive(Clone)]
struct CaseFile {
    bytes: Vec<u8>,
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has the bit"))]
    is_executable: bool,
}

impl CaseFiles {
    /// Reads a folder, refusing links, devices and `.git`. A folder that does not exist has no
    /// files.
    pub fn on_disk(folder: &Path) -> Result<Self> {
        let mut files = Self::default();
        let mut unread = Vec::from_iter(folder.symlink_metadata().map(|_| folder.to_owned()));
        while let Some(path) = unread.pop() {
            let unreadable = || format!("cannot read {}", path.display());
            let metadata = path.symlink_metadata().with_context(unreadable)?;
            ensure!(
                !path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git")),
                "{} would replace the temporary repository's own; remove it",
                path.display()
            );
            if metadata.is_dir() {
                for entry in fs::read_dir(&path).with_context(unreadable)? {
                    unread.push(entry?.path());
                }
                continue;
            }
            ensure!(
                metadata.is_file(),
                "{} is a link or a device, which could lead out of the case; use a plain file",
                path.display()
            );
            ensure!(path != folder, "{} is a file; make it a folder", path.display());
            let bytes = fs::read(&path).with_context(unreadable)?;
            let file = CaseFile { bytes, is_executable: is_executable(&metadata) };
            files.0.insert(RepoPath::within(folder, &path)?, file);
        }
        Ok(files)
    }

    /// Reads a folder that is compiled into the binary.
    pub fn embedded(folder: &Dir) -> Result<Self> {
        let mut files = Self::default();
        let mut unread = Vec::from_iter(folder.entries());
        while let Some(entry) = unread.pop() {
            unread.extend(entry.children());
            if let DirEntry::File(embedded) = entry {
                let file = CaseFile { bytes: embedded.contents().to_vec(), is_executable: false };
                files.0.insert(RepoPath::within(folder.path(), embedded.path())?, file);
            }
        }
        Ok(files)
    }

    /// Whether there is no file.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The content of a file, if the tree has it.
    pub fn get(&self, path: &RepoPath) -> Option<&[u8]> {
        self.0.get(path).map(|file| file.bytes.as_slice())
    }

    /// Takes a file out of the tree, and returns whether it was there.
    pub fn remove(&mut self, path: &RepoPath) -> bool {
        self.0.remove(path).is_some()
    }

    /// Adds the files of `upper`, which replace those with the same path.
    pub fn overlay(&mut self, upper: Self) {
        self.0.extend(upper.0);
    }

    /// Writes every file under `root`.
    pub fn write_to(&self, root: &Path) -> Result<()> {
        for (path, file) in &self.0 {
            file.write(&path.under(root)).with_context(|| format!("cannot write {path}"))?;
        }
        Ok(())
    }

    /// Deletes this tree's files under `root`.
    pub fn remove_from(&self, root: &Path) -> Result<()> {
        Ok(self.0.keys().try_for_each(|path| fs::remove_file(path.under(root)))?)
    }
}

impl CaseFile {
    fn write(&self, path: &Path) -> Result<()> {
        fs::create_dir_all(path.parent().context("it has no folder")?)?;
        fs::write(path, &self.bytes)?;
        #[cfg(unix)]
        if self.is_executable {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
        }
        Ok(())
    }
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    metadata.permissions().mode() & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_metadata: &fs::Metadata) -> bool {
    false
}
