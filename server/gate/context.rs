//! What a tool is given besides its arguments.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::Value;

use crate::base::config::Settings;
use crate::base::fault::{Code, Fault};
use crate::base::path::RepoPath;
use crate::base::task::Job;
use crate::base::text::Text;
use crate::exec::Runtime;
use crate::workspace::{Snapshot, Workspace};

/// For one call.
pub struct ToolContext {
    pub job: Job,
    /// Edits go here, and never to the disk.
    pub snapshot: Snapshot,
    /// The commit or tree that the change under discussion starts from.
    pub old: String,
    /// The gate cuts an agent's text here; a tool that can stop more gracefully should.
    pub max_bytes: usize,
    pub caller: Caller,
    pub(super) desk: Option<Arc<Desk>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// One of ours, which reads `Output::text`.
    Agent,
    /// Another program, which reads `Output::data`.
    Client,
}

/// What lasts from call to call for those who work on the files as they are on disk. Each call there
/// sees a new snapshot, since commands change files, and its edits land when it returns.
pub struct Desk {
    pub workspace: Arc<Workspace>,
    pub settings: Settings,
    pub runtime: Runtime,
    /// What relative paths start from.
    pub folder: Mutex<RepoPath>,
    /// Whether a person can be asked to choose.
    pub has_person: bool,
    /// Each file that a tool has written, as it was before.
    pub written: Mutex<BTreeMap<RepoPath, Option<Arc<Text>>>>,
    /// An object with what the door says of itself in `server_info`.
    pub about: Mutex<Value>,
}

impl ToolContext {
    pub fn desk(&self) -> Result<&Arc<Desk>> {
        self.desk.as_ref().context("this tool works only on the files on disk")
    }

    /// How long a question waits.
    pub fn patience(&self) -> Duration {
        Duration::from_secs(self.snapshot.workspace().limits.approval_seconds)
    }

    /// A path as the caller wrote it, from the default folder.
    pub fn path(&self, written: &str) -> Result<RepoPath> {
        let folder = self.desk.as_ref().map(|desk| desk.folder.lock().clone()).unwrap_or_default();
        Ok(RepoPath::new(
            std::path::Path::new(folder.as_str()).join(RepoPath::new(written)?.as_str()),
        )?)
    }

    /// The file that `path` really names.
    pub fn target(&self, path: &RepoPath) -> Result<RepoPath> {
        let escape = || {
            let message = format!("refused: {path} links to a place outside the repository");
            Fault::new(Code::SymlinkEscape, message).into()
        };
        self.snapshot.resolve(path).ok_or_else(escape)
    }
}
