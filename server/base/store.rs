//! Small files that secondlook keeps between runs.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The most bytes that are read of a file that people write, such as their settings. A larger one
/// is there by mistake.
pub const LARGEST_TEXT: usize = 64 << 20;

/// Stored content, with the version of its format.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    content: T,
}

/// Stores a value as JSON, with the version of its format.
pub fn save(path: &Path, version: u32, content: &impl Serialize) -> Result<()> {
    replace(path, &serde_json::to_vec(&Versioned { version, content })?)
}

/// Like [`save`], but returns only once the file and its name would survive a loss of power.
pub fn save_synced(path: &Path, version: u32, content: &impl Serialize) -> Result<()> {
    replace_after(path, &serde_json::to_vec(&Versioned { version, content })?, File::sync_all)?;
    path.parent().into_iter().for_each(sync_folder);
    Ok(())
}

/// Replaces the file in one step, readable by its owner alone.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_after(path, bytes, |_| Ok(()))
}

fn replace_after(
    path: &Path,
    bytes: &[u8],
    finish: fn(&File) -> std::io::Result<()>,
) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().context("no parent folder")?;
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(bytes)?;
        finish(draft.as_file())?;
        draft.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes the names in a folder to the disk. Windows and some file systems cannot, which is no error.
pub fn sync_folder(folder: &Path) {
    drop(File::open(folder).and_then(|folder| folder.sync_all()));
}

/// Creates a folder and those above it. Only their owner can enter those that are new.
pub fn create_private_folder(path: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Waits until no other process or thread holds this lock. Dropping the file, or dying, frees it.
pub fn lock(path: &Path) -> Result<File> {
    let take = || -> Result<File> {
        std::fs::create_dir_all(path.parent().context("no parent folder")?)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create(true).truncate(true).open(path)?;
        file.lock()?;
        Ok(file)
    };
    take().with_context(|| format!("cannot lock {}", path.display()))
}

/// Reads what [`save`] stored, or `None` if there is no file. Another version is an error.
pub fn load<T: DeserializeOwned>(path: &Path, version: u32) -> Result<Option<T>> {
    let read = || -> Result<Option<T>> {
        let Some(bytes) = read_if_present(path)? else { return Ok(None) };
        let stored: Versioned<serde_json::Value> = serde_json::from_slice(&bytes)?;
        ensure!(stored.version == version, "it was written by another version of secondlook");
        Ok(Some(serde_json::from_value(stored.content)?))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// A file's bytes, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> std::io::Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if is_absent(&error) => Ok(None),
        read => read.map(Some),
    }
}

/// Like [`read_if_present`], but refuses a file larger than [`LARGEST_TEXT`].
pub fn read_small(path: &Path) -> std::io::Result<Option<Vec<u8>>> {
    match path.metadata().map(|metadata| metadata.len()) {
        Ok(size) if size > LARGEST_TEXT as u64 => {
            Err(std::io::Error::other(format!("it has {size} bytes, too many to read")))
        }
        _ => read_if_present(path),
    }
}

/// Whether an error says that there is no such file.
pub fn is_absent(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// A hash that is the same in every release and on every machine.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part);
        hash.update([0]);
    }
    hex::encode(hash.finalize())
}

/// The folder of the user's settings for secondlook.
pub fn user_config_dir() -> Result<PathBuf> {
    Ok(user_dirs()?.config_dir().join("secondlook"))
}

/// The folder of what secondlook keeps for the user, such as the undo history.
pub fn user_data_dir() -> Result<PathBuf> {
    Ok(user_dirs()?.data_dir().join("secondlook"))
}

/// The user's home folder.
pub fn home_dir() -> Result<PathBuf> {
    Ok(user_dirs()?.home_dir().to_owned())
}

fn user_dirs() -> Result<impl BaseStrategy> {
    etcetera::choose_base_strategy().context("cannot find the home folder; set HOME")
}
