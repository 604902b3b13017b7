//! What is found at a path.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};

use crate::git::Blob;
use base::path::RepoPath;
use base::store;
use base::text::Text;
use base::tool_error::{ErrorCode, ToolError};

/// What a snapshot has at a path: a text, or the reason why it has none.
#[derive(Clone, Debug)]
pub enum Content {
    /// A text file.
    Text(Arc<Text>),
    /// Nothing is there.
    Missing,
    /// A file that is not text.
    Binary,
    /// A text file over the size limit.
    TooLarge {
        /// The file's size in bytes.
        size: u64,
        /// The limit in bytes.
        limit: usize,
    },
    /// A symbolic link, or a path that goes through one.
    Symlink,
    /// A folder or a submodule.
    Folder,
    /// A file that the policy keeps from being read.
    Protected,
    /// A file that git ignores, in a reviewer's view.
    Ignored,
    /// Something that could not be read, with the cause.
    Unreadable(String),
}

impl Content {
    /// Classifies a file's bytes as text, binary, or text of more than `limit` bytes.
    pub(crate) fn of_blob(blob: &Blob, limit: usize) -> Self {
        match Text::decode(&blob.bytes) {
            None => Self::Binary,
            Some(_) if blob.size > limit as u64 => Self::TooLarge { size: blob.size, limit },
            Some(text) => Self::Text(Arc::new(text)),
        }
    }

    /// Reads what is on disk at a path. Never follows a link, which could lead to a protected file
    /// or out of the repository.
    pub fn on_disk(root: &Path, path: &RepoPath, limit: usize) -> Self {
        let file = path.under(root);
        if file.ancestors().skip(1).take_while(|folder| *folder != root).any(Path::is_symlink) {
            return Self::Symlink;
        }
        let read = file.symlink_metadata().and_then(|metadata| {
            Ok(match metadata.file_type() {
                kind if kind.is_file() => Self::of_blob(&read_file(&file, limit)?, limit),
                kind if kind.is_dir() => Self::Folder,
                kind if kind.is_symlink() => Self::Symlink,
                _ => Self::Unreadable("not a regular file".to_owned()),
            })
        });
        match read {
            Ok(content) => content,
            Err(error) if store::is_absent(&error) => Self::Missing,
            Err(error) => Self::Unreadable(error.to_string()),
        }
    }

    /// The text of a file that `limits.file_bytes` does not bind, such as one that is about to be
    /// rewritten. It is refused only if it is far larger than `expected`.
    pub fn whole_on_disk(
        root: &Path,
        path: &RepoPath,
        expected: usize,
    ) -> Result<Option<Arc<Text>>> {
        match Self::on_disk(root, path, expected + store::LARGEST_TEXT) {
            Self::TooLarge { size, .. } => {
                bail!(ToolError::new(
                    ErrorCode::OutputTooLarge,
                    format!("{path} has {size} bytes, too many to read")
                ))
            }
            content => content.into_text(path),
        }
    }

    /// The text, if this is a text file.
    pub fn text(&self) -> Option<&Arc<Text>> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The text, `None` where there is no file, or the reason why there is no text.
    pub fn into_text(self, path: &RepoPath) -> Result<Option<Arc<Text>>> {
        let (code, message) = match self {
            Self::Text(text) => return Ok(Some(text)),
            Self::Missing => return Ok(None),
            Self::Binary => (ErrorCode::BinaryFile, format!("{path} is a binary file")),
            Self::TooLarge { size, limit } => (
                ErrorCode::OutputTooLarge,
                format!("{path} has {size} bytes, and `limits.file_bytes` is {limit}"),
            ),
            Self::Symlink => (
                ErrorCode::SymlinkEscape,
                format!("{path} is behind a symbolic link, which is not followed"),
            ),
            Self::Folder => (ErrorCode::IsDirectory, format!("{path} is a folder")),
            Self::Protected => (ErrorCode::ProtectedPath, format!("{path} is a protected path")),
            Self::Ignored => (
                ErrorCode::ProtectedPath,
                format!("refused: git ignores {path}, so a reviewer may not read it"),
            ),
            Self::Unreadable(cause) => {
                (ErrorCode::InvalidArgument, format!("cannot read {path}: {cause}"))
            }
        };
        bail!(ToolError::new(code, message))
    }
}

/// Reads a file from disk, or only its start if it is over `limit` bytes.
pub(crate) fn read_file(path: &Path, limit: usize) -> std::io::Result<Blob> {
    let file = std::fs::File::open(path)?;
    let size = file.metadata()?.len();
    let wanted = Blob::bytes_to_read(size, limit);
    let mut bytes = Vec::with_capacity(usize::try_from(wanted).unwrap_or_default());
    file.take(wanted).read_to_end(&mut bytes)?;
    Ok(Blob { bytes, size })
}

/// The file on disk, if it is the object with this id. Hashing it is several times quicker than
/// having git unpack the object.
pub(crate) fn read_if_same_blob(path: &Path, id: &str, limit: usize) -> Option<Blob> {
    if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        return None;
    }
    read_file(path, limit).ok().filter(|blob| blob.is_whole() && blob.has_id(id))
}
