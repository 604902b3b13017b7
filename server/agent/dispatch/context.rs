//! What a tool is given besides its arguments.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::Value;

use super::Hosting;
use super::ToolConfig;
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

/// What one call of a tool works with.
pub struct ToolContext {
    /// The job that the call belongs to.
    pub job: Job,
    /// The code as the call sees it. Edits go here, and never to the disk.
    pub snapshot: Snapshot,
    /// The guards, the hooks and the database.
    pub config: Arc<ToolConfig>,
    /// The commit or tree that the change under discussion starts from.
    pub base_commit: String,
    /// The size at which an agent's text is cut; a tool that can stop more gracefully should.
    pub max_bytes: usize,
    /// Who is calling.
    pub caller: Caller,
    /// The shared state, if this caller can run commands.
    pub(super) environment: Option<Arc<ToolEnvironment>>,
    /// What its commands wrote in a draft, which has yet to be permitted as edits.
    pub(super) written: Mutex<WrittenFiles>,
}

/// Who makes a call, which decides the form of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// One of our agents, which reads `ToolOutput::text`.
    Agent,
    /// Another program, which reads `ToolOutput::data`.
    Client,
}

/// What lasts from call to call for those who can run commands.
pub struct ToolEnvironment {
    /// The repository.
    pub workspace: Arc<Workspace>,
    /// The settings, read once.
    pub settings: Settings,
    /// The guards, the hooks and the database.
    pub config: Arc<ToolConfig>,
    /// What starts commands, and knows what a person has allowed.
    pub runner: CommandRunner,
    /// Where the tools' edits go, and so what their commands see.
    pub target: EditTarget,
    /// The forge and the tracker.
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
    /// What the front end says of itself in `server_info`, once it has started.
    pub front_end_facts: OnceLock<Value>,
}

/// The code that the tools of an environment work on.
pub enum EditTarget {
    /// The user's files. Each call sees a new snapshot, and its edits are written when it returns.
    Disk,
    /// A snapshot in which edits stay pending, and which commands see through this view.
    Draft(Box<DraftView>),
}

impl ToolEnvironment {
    /// Whether edits stay pending, and never reach the user's files.
    pub fn is_draft(&self) -> bool {
        matches!(self.target, EditTarget::Draft(_))
    }

    /// Shows the snapshot to the next command. `None` if commands run on the disk.
    pub async fn show_draft(&self, snapshot: &Snapshot) -> Result<Option<DraftViewGuard<'_>>> {
        match &self.target {
            EditTarget::Draft(view) => view.set(&self.runner, snapshot).await.map(Some),
            EditTarget::Disk => Ok(None),
        }
    }

    /// Runs a task that has been permitted. In a draft, what it does to source files is discarded.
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
        let place = shown_draft.as_ref().map_or(CodeLocation::Disk, DraftViewGuard::location);
        self.runner.run(task, place).await
    }
}

impl ToolContext {
    /// Asks the dispatcher to make edits of what a command wrote in this view.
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

    /// The shared state, or an error for an agent that has none.
    pub fn environment(&self) -> Result<&Arc<ToolEnvironment>> {
        self.environment.as_ref().context("this agent cannot run commands")
    }

    /// The note for a result that was cut at this size.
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
