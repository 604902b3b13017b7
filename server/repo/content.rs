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

#[derive(Clone, Debug)]
pub enum Content {
    Text(Arc<Text>),
    Missing,
    Binary,
    TooLarge {
        size: u64,
        limit: usize,
    },
    Symlink,
    /// A submodule too.
    Folder,
    Protected,
    /// A file that git ignores, in a reviewer's view.
    Ignored,
    Unreadable(String),
}

impl Content {
    pub(crate) fn of_blob(blob: &Blob, limit: usize) -> Self {
        match Text::decode(&blob.bytes) {
            None => Self::Binary,
            Some(_) if blob.size > limit as u64 => Self::TooLarge { size: blob.size, limit },
            Some(text) => Self::Text(Arc::new(text)),
        }
    }

    /// Never follows a link, which could lead to a protected file or out of the repository.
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
pub(crate) fn read_twin(path: &Path, id: &str, limit: usize) -> Option<Blob> {
    let is_file = path.symlink_metadata().is_ok_and(|it| it.is_file());
    is_file.then(|| read_file(path, limit).ok())?.filter(|it| it.is_whole() && it.has_id(id))
}
