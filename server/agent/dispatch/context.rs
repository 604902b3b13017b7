//! What a tool is given besides its arguments.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::Value;

use super::Hosting;
use base::config::Settings;
use base::job::Job;
use base::path::RepoPath;
use base::text::Text;
use base::tool_error::{ErrorCode, ToolError};
use exec::{
    CodeLocation, CommandRunner, DraftView, DraftViewGuard, Task, TaskOutput, WrittenFiles,
};
use repo::history::Recorder;
use repo::{Snapshot, Workspace};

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
    pub(super) environment: Option<Arc<ToolEnvironment>>,
    /// What its commands wrote on a stage, which the gate has yet to permit as edits.
    pub(super) written: Mutex<WrittenFiles>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// One of ours, which reads `Output::text`.
    Agent,
    /// Another program, which reads `Output::data`.
    Client,
}

/// What lasts from call to call for those who can run commands. With no `draft`, they work on the
/// files on disk: each call sees a new snapshot, and its edits land when it returns.
pub struct ToolEnvironment {
    pub workspace: Arc<Workspace>,
    pub settings: Settings,
    pub runner: CommandRunner,
    pub draft: Option<DraftExecution>,
    pub hosting: Hosting,
    /// The folder of the web application, if its framework is known.
    pub application: Option<RepoPath>,
    /// What relative paths start from.
    pub folder: Mutex<RepoPath>,
    /// Whether a person can be asked to choose.
    pub has_person: bool,
    /// Each file that a tool has written, as it was before.
    pub written: Mutex<BTreeMap<RepoPath, Option<Arc<Text>>>>,
    /// Saves uncommitted work before tools change the files on disk.
    pub recorder: Arc<Recorder>,
    /// An object with what the door says of itself in `server_info`.
    pub about: Mutex<Value>,
}

/// For work on a snapshot, in which edits stay pending and commands see them.
pub struct DraftExecution {
    pub view: DraftView,
}

impl ToolEnvironment {
    /// `None` at a desk whose commands run on the disk.
    pub async fn show_draft(&self, snapshot: &Snapshot) -> Result<Option<DraftViewGuard<'_>>> {
        match &self.draft {
            Some(draft) => draft.view.set(&self.runner, snapshot).await.map(Some),
            None => Ok(None),
        }
    }

    /// Runs a task that has been permitted. On a stage, what it does to source files is discarded.
    pub async fn run(&self, snapshot: &Snapshot, task: &Task) -> Result<TaskOutput> {
        self.run_on(None, snapshot, task).await
    }

    /// The same on `view`, if one is given.
    pub async fn run_on(
        &self,
        view: Option<&DraftView>,
        snapshot: &Snapshot,
        task: &Task,
    ) -> Result<TaskOutput> {
        let shown_draft = match view {
            Some(view) => Some(view.set(&self.runner, snapshot).await?),
            None => self.show_draft(snapshot).await?,
        };
        let place = shown_draft.as_ref().map_or(CodeLocation::Disk, DraftViewGuard::place);
        self.runner.run(task, place).await
    }
}

impl ToolContext {
    /// Asks the gate to make edits of what a command wrote in this scene.
    pub async fn keep_written(&self, shown_draft: Option<DraftViewGuard<'_>>) -> Result<()> {
        if let Some(shown_draft) = shown_draft {
            let written = shown_draft.written(&self.snapshot).await?;
            *self.written.lock() = written;
        }
        Ok(())
    }

    /// The files that `keep_written` found, each with its new text, or `None` if it was deleted.
    pub fn kept_files(&self) -> BTreeMap<RepoPath, Option<Arc<Text>>> {
        self.written.lock().files.clone()
    }

    pub fn environment(&self) -> Result<&Arc<ToolEnvironment>> {
        self.environment.as_ref().context("this agent cannot run commands")
    }

    /// For a result that was cut at this size.
    pub fn cut_notice(&self, bytes: usize) -> String {
        let is_setting = bytes == self.snapshot.workspace().limits.read_bytes;
        let setting = if is_setting { ", which is `limits.read_bytes`" } else { "" };
        format!("cut at {bytes} bytes{setting}; ask for less at a time")
    }

    /// How long a question waits.
    pub fn approval_timeout(&self) -> Duration {
        Duration::from_secs(self.snapshot.workspace().limits.approval_seconds)
    }

    /// A path as the caller wrote it, from the default folder.
    pub fn path(&self, written: &str) -> Result<RepoPath> {
        let folder = self
            .environment
            .as_ref()
            .map(|environment| environment.folder.lock().clone())
            .unwrap_or_default();
        Ok(RepoPath::new(Path::new(folder.as_str()).join(RepoPath::new(written)?.as_str()))?)
    }

    /// The file that `path` really names.
    pub fn target(&self, path: &RepoPath) -> Result<RepoPath> {
        let escape = || {
            let message = format!("refused: {path} links to a place outside the repository");
            ToolError::new(ErrorCode::SymlinkEscape, message).into()
        };
        self.snapshot.resolve(path).ok_or_else(escape)
    }
}
