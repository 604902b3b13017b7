//! The files below a folder that some globs pick.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::invalid;
use base::config::DISMISSED_FILE;
use base::path::{Globs, RepoPath};
use base::tool_error::{ErrorCode, ToolError};
use repo::Snapshot;
use repo::walk::{self, MeasuredEntry, WalkEntry, WalkOptions};

/// A folder, with the globs that include and exclude files below it.
pub struct FileFilter {
    /// The folder to look in, or a single file.
    pub folder: RepoPath,
    include: Globs,
    exclude: Globs,
    /// Whether a glob such as `.github/**` asks for hidden files by itself.
    pub names_hidden: bool,
}

impl FileFilter {
    /// Compiles the globs. An empty `include` picks every file.
    pub fn new(folder: RepoPath, include: &[String], exclude: &[String]) -> Result<Self> {
        let globs = |written| Globs::new(written).map_err(|error| invalid(format!("{error:#}")));
        let names_hidden = include.iter().any(|glob| is_hidden(glob.trim_start_matches("./")));
        Ok(Self { folder, include: globs(include)?, exclude: globs(exclude)?, names_hidden })
    }

    /// Lists the matching files of a snapshot, which may be a commit's.
    pub async fn in_snapshot(&self, snapshot: &Snapshot) -> Result<Vec<RepoPath>> {
        let mut files = snapshot.files().await?;
        // Dismissals quote code, which would pass for uses of it.
        files.retain(|file| file.below(&self.folder).is_some() && file.as_str() != DISMISSED_FILE);
        let none = format!("there are no files at {} that git does not ignore", self.folder);
        ensure!(!files.is_empty(), ToolError::new(ErrorCode::NotFound, none));
        files.retain(|file| self.picks(file));
        Ok(files)
    }

    /// Lists the matching files and links on disk, in no order, with any warnings.
    pub async fn on_disk(
        &self,
        snapshot: &Snapshot,
        hidden: bool,
        ignored: bool,
    ) -> Result<(Vec<WalkEntry>, Vec<String>)> {
        let options =
            WalkOptions { depth: usize::MAX, hidden: hidden || self.names_hidden, ignored };
        let (mut entries, warning) = walk::entries(snapshot, &self.folder, options).await?;
        entries.retain(|entry| !entry.kind.is_dir() && self.picks(&entry.path));
        Ok((entries, Vec::from_iter(warning)))
    }

    /// Whether the globs pick this file. A glob may be written from the folder or from the root.
    fn picks(&self, file: &RepoPath) -> bool {
        let names = [file.as_str(), file.below(&self.folder).unwrap_or_default()];
        let matched = |globs: &Globs| names.iter().any(|name| globs.matches(name));
        (self.include.is_empty() || matched(&self.include)) && !matched(&self.exclude)
    }
}

/// Whether any part of a path starts with a dot.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.contains("/.")
}

/// What both `list_dir` and `list_files` tell a client of an entry.
#[derive(Serialize)]
pub struct ListedEntry {
    path: RepoPath,
    #[serde(rename = "type")]
    kind: &'static str,
    size_bytes: u64,
    /// In RFC 3339.
    modified: String,
}

impl ListedEntry {
    /// Describes an entry that was found on disk.
    pub fn of(measured: &MeasuredEntry) -> Self {
        Self {
            path: measured.entry.path.clone(),
            kind: measured.kind(),
            size_bytes: measured.bytes,
            modified: humantime::format_rfc3339_seconds(measured.modified).to_string(),
        }
    }
}
