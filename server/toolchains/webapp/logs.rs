//! Where an application writes its log.

use std::path::Path;

use super::Application;
use crate::detect::markers::joined;
use base::path::RepoPath;

impl Application {
    /// The folders that may hold logs, from the repository's root, the likeliest first.
    pub fn log_folders(&self) -> Vec<RepoPath> {
        self.framework
            .log_folders
            .iter()
            .filter_map(|folder| joined(&self.folder, folder))
            .collect()
    }
}

/// The `.log` file in `folder` that was written last, and the others, newest first.
pub fn newest_log(root: &Path, folder: &RepoPath) -> Option<(RepoPath, Vec<RepoPath>)> {
    let entries = folder.under(root).read_dir().ok()?.flatten();
    let mut logs: Vec<_> = entries
        .filter_map(|entry| {
            let path = joined(folder, entry.file_name().to_str()?)?;
            let metadata = entry.path().metadata().ok().filter(std::fs::Metadata::is_file)?;
            // An empty file is often only touched at start-up, and a test run says little.
            let matters = metadata.len() > 0 && path.file_name() != "test.log";
            (path.extension() == "log").then(|| (matters, metadata.modified().ok(), path))
        })
        .collect();
    logs.sort();
    let mut paths = logs.into_iter().rev().map(|(_, _, path)| path);
    Some((paths.next()?, paths.collect()))
}
