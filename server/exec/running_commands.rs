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

/// Oldest first.
#[derive(Default)]
pub struct RunningCommands(Mutex<Vec<Arc<RunningCommand>>>);

impl RunningCommands {
    pub fn find(&self, id: &str) -> Result<Arc<RunningCommand>, ToolError> {
        self.0.lock().iter().find(|session| session.id == id).cloned().ok_or_else(|| {
            let message = format!("there is no session `{id}`; start one with exec_command");
            ToolError::new(ErrorCode::SessionNotFound, message)
        })
    }

    /// Whether any of the commands is still running.
    pub fn any_running(&self) -> bool {
        self.0.lock().iter().any(|session| !session.has_ended())
    }

    /// Kills the commands that are still running, and waits until their changes are on the disk.
    pub async fn kill_all(&self) {
        const PATIENCE: Duration = Duration::from_mins(1);
        let mut running = self.0.lock().clone();
        running.retain(|session| !session.has_ended());
        join_all(running.iter().map(|session| session.stop(Signal::Kill, PATIENCE))).await;
    }

    /// Ends the command too, if it still runs.
    pub fn forget(&self, id: &str) {
        self.0.lock().retain(|session| session.id != id);
    }

    pub(crate) fn allow_edit(&self, path: &RepoPath) {
        self.0.lock().iter().for_each(|session| session.allow_edit(path));
    }

    pub(crate) fn check_room(&self) -> Result<(), ToolError> {
        let sessions = self.0.lock();
        let running: Vec<_> =
            sessions.iter().filter(|it| !it.has_ended()).map(|it| it.id.as_str()).collect();
        if running.len() < MOST_RUNNING {
            return Ok(());
        }
        let message = format!(
            "{MOST_RUNNING} commands are running already; end one with kill_session: {}",
            running.join(", ")
        );
        Err(ToolError::new(ErrorCode::Blocked, message).with(json!({"session_ids": running})))
    }

    pub(crate) fn keep(&self, session: RunningCommand) -> Arc<RunningCommand> {
        let (mut sessions, session) = (self.0.lock(), Arc::new(session));
        if sessions.len() >= MOST_KEPT
            && let Some(oldest) = sessions.iter().position(|it| it.has_ended())
        {
            sessions.remove(oldest);
        }
        sessions.push(Arc::clone(&session));
        session
    }
}
