//! The commands that a caller can come back to.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use serde_json::json;

use crate::Signal;
use crate::running_command::RunningCommand;
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};

const MOST_RUNNING: usize = 16;
/// Beyond this, the oldest that has ended is forgotten.
const MOST_KEPT: usize = 64;

/// The running and recently ended shell commands of one runner, oldest first.
#[derive(Default)]
pub struct RunningCommands(Mutex<Vec<Arc<RunningCommand>>>);

impl RunningCommands {
    /// The command with this session id.
    pub fn find(&self, id: &str) -> Result<Arc<RunningCommand>, ToolError> {
        self.0.lock().iter().find(|command| command.id == id).cloned().ok_or_else(|| {
            let message = format!("there is no session `{id}`; start one with exec_command");
            ToolError::new(ErrorCode::SessionNotFound, message)
        })
    }

    /// Whether any of the commands is still running.
    pub fn any_running(&self) -> bool {
        self.0.lock().iter().any(|command| !command.has_ended())
    }

    /// Kills the commands that are still running, and waits until their changes are on the disk.
    pub async fn kill_all(&self) {
        const WAIT_LIMIT: Duration = Duration::from_mins(1);
        let mut running = self.0.lock().clone();
        running.retain(|command| !command.has_ended());
        join_all(running.iter().map(|command| command.stop(Signal::Kill, WAIT_LIMIT))).await;
    }

    /// Removes the command with this session id, which ends it if it still runs.
    pub fn forget(&self, id: &str) {
        self.0.lock().retain(|command| command.id != id);
    }

    /// Tells each command's watcher that a person has agreed to an edit of this file.
    pub(crate) fn allow_edit(&self, path: &RepoPath) {
        self.0.lock().iter().for_each(|command| command.allow_edit(path));
    }

    /// Fails if too many commands are running to start another.
    pub(crate) fn check_room(&self) -> Result<(), ToolError> {
        let commands = self.0.lock();
        let running: Vec<_> = commands
            .iter()
            .filter(|command| !command.has_ended())
            .map(|command| command.id.as_str())
            .collect();
        if running.len() < MOST_RUNNING {
            return Ok(());
        }
        let message = format!(
            "{MOST_RUNNING} commands are running already; end one with kill_session: {}",
            running.join(", ")
        );
        Err(ToolError::new(ErrorCode::Blocked, message).with(json!({"session_ids": running})))
    }

    /// Adds a command. If the list is full, the oldest that has ended is forgotten.
    pub(crate) fn keep(&self, command: RunningCommand) -> Arc<RunningCommand> {
        let mut commands = self.0.lock();
        let command = Arc::new(command);
        if commands.len() >= MOST_KEPT
            && let Some(oldest) = commands.iter().position(|command| command.has_ended())
        {
            commands.remove(oldest);
        }
        commands.push(Arc::clone(&command));
        command
    }
}
