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

/// The most that is read of a notebook. Only its cells count against `limits.file_bytes`.
const LARGEST_NOTEBOOK: usize = 64 << 20;

/// Why a file that should be text is not read.
pub(crate) const HOLDS_NUL: &str = "it should be text but holds a NUL byte";

/// What a snapshot has at a path: a text, or the reason why it has none.
#[derive(Clone, Debug)]
pub enum Content {
    /// A text file, or the cells of a notebook.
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
        /// Whether it starts with `#!`.
        is_script: bool,
    },
    /// A script that is not text or a notebook that is not valid, with the fault.
    Malformed(String),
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
    /// Classifies a file's bytes as text, binary, or text of more than `limit` bytes. They must have
    /// been read up to [`read_limit`].
    pub(crate) fn of_blob(path: &RepoPath, blob: &Blob, limit: usize) -> Self {
        match Self::as_stored(blob, read_limit(path, limit)) {
            Self::Text(text) if path.is_notebook() => Self::of_text(path, &text, limit),
            other => other,
        }
    }

    /// Classifies a text that did not come straight from a file's bytes, such as an editor's.
    pub(crate) fn of_text(path: &RepoPath, text: &Arc<Text>, limit: usize) -> Self {
        let read = if text.is_cells() { Ok(Arc::clone(text)) } else { text.read_at(path) };
        match read {
            Ok(text) if text.as_str().len() > limit => {
                let is_script = text.as_str().starts_with("#!");
                Self::TooLarge { size: text.as_str().len() as u64, limit, is_script }
            }
            Ok(text) if text.as_str().contains('\0') => Self::Binary,
            Ok(text) => Self::Text(text),
            Err(fault) => Self::Malformed(fault.to_string()),
        }
    }

    fn as_stored(blob: &Blob, limit: usize) -> Self {
        match Text::decode(&blob.bytes) {
            None if blob.bytes.starts_with(b"#!") => Self::Malformed(HOLDS_NUL.to_owned()),
            None => Self::Binary,
            Some(text) if blob.size > limit as u64 => Self::TooLarge {
                size: blob.size,
                limit,
                is_script: text.as_str().starts_with("#!"),
            },
            Some(text) => Self::Text(Arc::new(text)),
        }
    }

    /// Reads what is on disk at a path. Never follows a link, which could lead to a protected file
    /// or out of the repository.
    pub fn on_disk(root: &Path, path: &RepoPath, limit: usize) -> Self {
        Self::read(root, path, read_limit(path, limit), |blob| Self::of_blob(path, blob, limit))
    }

    fn read(root: &Path, path: &RepoPath, limit: usize, classify: impl Fn(&Blob) -> Self) -> Self {
        let file = path.under(root);
        if file.ancestors().skip(1).take_while(|folder| *folder != root).any(Path::is_symlink) {
            return Self::Symlink;
        }
        let read = file.symlink_metadata().and_then(|metadata| {
            Ok(match metadata.file_type() {
                kind if kind.is_file() => classify(&read_file(&file, limit)?),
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

    /// The stored text of a file that `limits.file_bytes` does not bind, such as one that is about
    /// to be rewritten. It is refused only if it is far larger than `expected`.
    pub fn whole_on_disk(
        root: &Path,
        path: &RepoPath,
        expected: usize,
    ) -> Result<Option<Arc<Text>>> {
        let limit = expected + store::LARGEST_TEXT;
        match Self::read(root, path, limit, |blob| Self::as_stored(blob, limit)) {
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
            Self::TooLarge { size, limit, .. } => (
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
            Self::Malformed(cause) | Self::Unreadable(cause) => {
                (ErrorCode::InvalidArgument, format!("cannot read {path}: {cause}"))
            }
        };
        bail!(ToolError::new(code, message))
    }
}

/// How many bytes of a file are read, where its text may have `limit`.
pub(crate) fn read_limit(path: &RepoPath, limit: usize) -> usize {
    if path.is_notebook() { limit.max(LARGEST_NOTEBOOK) } else { limit }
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
