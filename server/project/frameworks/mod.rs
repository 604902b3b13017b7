//! Web frameworks, each behind one adapter.

use std::path::Path;

use crate::base::config::AppSettings;
use crate::base::path::RepoPath;

pub struct Application {
    pub folder: RepoPath,
}

impl Application {
    /// It looks at a few files on disk, and starts nothing.
    pub fn find(_root: &Path, _settings: &AppSettings) -> Option<Self> {
        None
    }
}
