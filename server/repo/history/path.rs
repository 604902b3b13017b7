//! File names as bytes. `RepoPath` is UTF-8, and a file with any other name must be saved too.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// A path from the top of the working tree, with `/` between its parts. The top itself is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct FilePath(Vec<u8>);

impl FilePath {
    /// The path with these bytes, as git prints it.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    /// The path's bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The path as the operating system takes it.
    pub fn as_os_str(&self) -> &OsStr {
        #[cfg(unix)]
        return std::os::unix::ffi::OsStrExt::from_bytes(&self.0);
        #[cfg(not(unix))]
        OsStr::new(str::from_utf8(&self.0).unwrap_or("?"))
    }

    /// The absolute path, in a working tree that starts at `top`.
    pub fn under(&self, top: &Path) -> PathBuf {
        top.join(self.as_os_str())
    }

    /// The path of something in this folder.
    pub fn join(&self, name: &[u8]) -> Self {
        let slash: &[u8] = if self.0.is_empty() || name.is_empty() { b"" } else { b"/" };
        Self([&self.0, slash, name].concat())
    }

    /// The last part.
    pub fn name(&self) -> &[u8] {
        self.0.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }

    /// The folders that hold it, nearest first and without the top.
    pub fn parents(&self) -> impl Iterator<Item = Self> {
        let slashes = (0..self.0.len()).rev().filter(|&index| self.0[index] == b'/');
        slashes.map(|end| Self::new(&self.0[..end]))
    }

    /// What follows `folder`, if this path lies in it.
    pub fn below(&self, folder: &Self) -> Option<Self> {
        let rest = self.0.strip_prefix(folder.as_bytes())?;
        Some(Self::new(if folder.0.is_empty() { rest } else { rest.strip_prefix(b"/")? }))
    }

    /// The `.git` of a nested repository, if this path is that or lies in it.
    pub fn git_folder(&self) -> Option<Self> {
        std::iter::once(self.clone())
            .chain(self.parents())
            .filter(|path| path.name() == b".git")
            .last()
    }
}

impl From<String> for FilePath {
    fn from(escaped: String) -> Self {
        Self(percent_decode_str(&escaped).collect())
    }
}

impl From<FilePath> for String {
    fn from(path: FilePath) -> Self {
        percent_encode(&path.0, ESCAPED).to_string()
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&String::from_utf8_lossy(&self.0))
    }
}
