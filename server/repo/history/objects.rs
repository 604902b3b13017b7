//! The saved contents of files. Each is one private file, named by its git blob id.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use sha1::{Digest, Sha1};

use super::entry::{SavedLocation, SavedVersion};
use super::path::FilePath;
use super::stamp::{Stamp, StampKind};
use crate::git::BlockingGit;
use base::store;
use base::text::Text;

/// A smaller file is read in one go, so that it cannot change between hashing and copying.
const LARGEST_IN_MEMORY: u64 = 8 << 20;

/// The folder of saved contents.
pub struct Objects {
    /// Where they are.
    pub folder: PathBuf,
    /// Their total size: as measured by the last pruning, plus what this process has added.
    pub bytes: AtomicU64,
}

impl Objects {
    /// Whether there is an object with this name.
    pub fn has(&self, id: &str) -> bool {
        self.folder.join(id).exists()
    }

    /// Opens an object for reading.
    pub fn open(&self, id: &str) -> Result<File> {
        let file = self.folder.join(id);
        File::open(&file).with_context(|| format!("cannot read the saved copy {}", file.display()))
    }

    /// Saves a text as the version of a regular file.
    pub(super) fn save_text(&self, text: &Text, mode: Option<u32>) -> Result<SavedVersion> {
        let bytes = text.encode().context("it is not UTF-8")?;
        let id = self.save_bytes(&bytes)?;
        let size = Some(bytes.len() as u64);
        Ok(SavedVersion { id, size, mode, is_link: false, location: SavedLocation::Saved })
    }

    /// A saved version's text, if it is a UTF-8 file of a size that can be merged.
    pub(super) fn text(&self, version: &SavedVersion) -> Option<Arc<Text>> {
        if version.is_link || version.size? > store::LARGEST_TEXT as u64 {
            return None;
        }
        let bytes = std::fs::read(self.folder.join(version.object()?)).ok()?;
        Text::decode(&bytes).filter(Text::is_utf8).map(Arc::new)
    }

    /// Saves what is at `path`, if it has at most `room` bytes. `None` if it is no file or link.
    pub(super) fn save_path(&self, top: &Path, path: &FilePath, room: u64) -> Option<SavedVersion> {
        if path.parents().any(|folder| folder.under(top).is_symlink()) {
            return None;
        }
        let file = path.under(top);
        let stamp = Stamp::of(&file).filter(|stamp| stamp.kind != StampKind::Folder)?;
        let is_link = stamp.kind == StampKind::Link;
        let saved = if is_link {
            self.save_link(&file)
        } else if stamp.size > room {
            Err(no_room(stamp.size))
        } else {
            File::open(&file).and_then(|file| self.save_file(file))
        };
        let (id, size, location) = match saved {
            Ok((id, size)) => (id, size, SavedLocation::Saved),
            Err(error) if store::is_absent(&error) && !file.exists() => return None,
            Err(error) => {
                let id = store::digest([format!("{stamp:?}").as_str()]);
                (id, stamp.size, SavedLocation::Unsaved(error.to_string()))
            }
        };
        Some(SavedVersion { id, size: Some(size), mode: stamp.mode, is_link, location })
    }

    /// Saves `size` bytes, and returns the object's name.
    pub fn save_stream(&self, size: u64, content: &mut dyn Read) -> io::Result<String> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        let id = copy_and_hash(size, content, draft.as_file_mut())?;
        if !self.has(&id) {
            draft.as_file().sync_data()?;
            draft.persist(self.folder.join(&id))?;
            self.bytes.fetch_add(size, Ordering::Relaxed);
        }
        Ok(id)
    }

    /// Turns each committed version into a saved one, with the bytes that the file had on disk.
    pub(super) fn fetch(
        &self,
        top: &Path,
        versions: Vec<(&FilePath, &mut SavedVersion)>,
    ) -> Result<()> {
        let mut by_repository = BTreeMap::<_, Vec<_>>::new();
        for (path, version) in versions {
            if let SavedLocation::Committed(git_dir) = &version.location {
                by_repository.entry(git_dir.under(top)).or_default().push((path, version));
            }
        }
        for (git_dir, versions) in by_repository {
            let git = BlockingGit { git_dir, work_tree: top.to_owned() };
            let ids: Vec<_> = versions.iter().map(|(_, version)| version.id.as_str()).collect();
            let mut blobs = HashMap::new();
            git.read_blobs(&ids, |id, size, content| {
                blobs.insert(
                    id.to_owned(),
                    self.save_stream(size, content).map(|name| (name, size)),
                );
            })?;
            for (path, version) in versions {
                let (id, size) = match blobs.get(&version.id) {
                    Some(Ok(blob)) if version.is_link || version.size == Some(blob.1) => {
                        blob.clone()
                    }
                    Some(Ok(_)) => self.save_checked_out(&git, path, version)?,
                    Some(Err(error)) => anyhow::bail!("cannot copy {path} from git: {error}"),
                    None => anyhow::bail!("git no longer has the committed version of {path}"),
                };
                *version = SavedVersion {
                    id,
                    size: Some(size),
                    location: SavedLocation::Saved,
                    ..*version
                };
            }
        }
        Ok(())
    }

    /// For a file that differed from its blob, through a filter or in its line endings.
    fn save_checked_out(
        &self,
        git: &BlockingGit,
        path: &FilePath,
        version: &SavedVersion,
    ) -> Result<(String, u64)> {
        let (id, size) = self.save_file(git.check_out(&version.id, path.as_os_str())?)?;
        if version.size.is_some_and(|was| was > size) && size <= LARGEST_IN_MEMORY {
            // Git takes a file with CRLF for clean even where it would check it out with LF.
            let bytes = std::fs::read(self.folder.join(&id))?;
            let with_crlf =
                bytes.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
            if version.size == Some(with_crlf.len() as u64) {
                return Ok((self.save_bytes(&with_crlf)?, with_crlf.len() as u64));
            }
        }
        Ok((id, size))
    }

    fn save_link(&self, link: &Path) -> io::Result<(String, u64)> {
        let target = link.read_link()?.into_os_string().into_encoded_bytes();
        Ok((self.save_bytes(&target)?, target.len() as u64))
    }

    fn save_file(&self, mut file: File) -> io::Result<(String, u64)> {
        let size = file.metadata()?.len();
        if size <= LARGEST_IN_MEMORY {
            let mut bytes = Vec::new();
            file.take(LARGEST_IN_MEMORY).read_to_end(&mut bytes)?;
            return Ok((self.save_bytes(&bytes)?, bytes.len() as u64));
        }
        let id = copy_and_hash(size, &mut file, &mut io::sink())?;
        if self.has(&id) {
            return Ok((id, size));
        }
        file.rewind()?;
        Ok((self.save_stream(size, &mut file)?, size))
    }

    fn save_bytes(&self, bytes: &[u8]) -> io::Result<String> {
        let size = bytes.len() as u64;
        let id = copy_and_hash(size, &mut &*bytes, &mut io::sink())?;
        if self.has(&id) { Ok(id) } else { self.save_stream(size, &mut &*bytes) }
    }
}

/// The error for content that does not fit in the history.
pub fn no_room(size: u64) -> io::Error {
    io::Error::other(format!("its {size} bytes do not fit in `limits.undo_bytes`"))
}

fn copy_and_hash(size: u64, content: &mut dyn Read, copy: &mut dyn Write) -> io::Result<String> {
    const CHUNK: u64 = 1 << 20;
    let mut hash = Sha1::new_with_prefix(format!("blob {size}\0"));
    let mut chunk = Vec::new();
    let mut left = size;
    while left > 0 {
        chunk.clear();
        if content.take(left.min(CHUNK)).read_to_end(&mut chunk)? == 0 {
            return Err(io::Error::other("it changed while it was being read"));
        }
        hash.update(&chunk);
        copy.write_all(&chunk)?;
        left -= chunk.len() as u64;
    }
    Ok(hex::encode(hash.finalize()))
}
