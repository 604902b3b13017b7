//! `secondlook.dismiss`: hides a finding and records why, or takes that back.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use tower_lsp::lsp_types::MessageType;

use super::commands::CommandScope;
use super::editor::Editor;
use super::publisher::{self, RefreshReason};
use super::questions;
use base::config::DISMISSED_FILE;
use base::job::StopReason;
use engine::review::dismissals::{self, DismissalScope, RecordedFinding};
use engine::session::Session;

const WHY: &str = "Why is this no problem? Later reviews learn from it. You may leave it empty.";

/// The arguments of `secondlook.dismiss`.
#[derive(Deserialize)]
pub struct DismissParams {
    id: String,
    reason: Option<String>,
    private: Option<bool>,
    undo: Option<bool>,
}

/// A checked `secondlook.dismiss`, ready to carry out.
pub enum DismissCommand {
    /// Hide a finding.
    Dismiss {
        /// The session that has the finding.
        session: Arc<Session>,
        /// The record to store.
        dismissal: Box<RecordedFinding>,
        /// Why it is no problem. With `None`, the user is asked.
        reason: Option<String>,
        /// Whether it is hidden from the team or only from this user.
        dismissal_scope: DismissalScope,
    },
    /// Show a dismissed finding again.
    Undo {
        /// The sessions to look for the dismissal in.
        sessions: Vec<Arc<Session>>,
        /// The finding's id.
        id: String,
    },
}

impl DismissParams {
    /// Finds what the id names. To dismiss, that is a finding or else an earlier dismissal.
    pub fn into_command(self, editor: &Editor, scope: &CommandScope) -> Result<DismissCommand> {
        if self.undo == Some(true) {
            return Ok(DismissCommand::Undo { sessions: scope.known(editor), id: self.id });
        }
        let shown = scope
            .finding(editor, &self.id)
            .map(|(session, finding)| (session, RecordedFinding::new(&finding)));
        let (session, dismissal) = shown.or_else(|error| {
            let mut sessions = scope.known(editor).into_iter();
            sessions
                .find_map(|session| {
                    dismissals::earlier(&session, &self.id).map(|found| (session, found))
                })
                .ok_or(error)
        })?;
        let dismissal_scope =
            if self.private == Some(true) { DismissalScope::Private } else { DismissalScope::Team };
        Ok(DismissCommand::Dismiss {
            session,
            dismissal: Box::new(dismissal),
            reason: self.reason,
            dismissal_scope,
        })
    }
}

/// Asks for a missing reason, stores the change, refreshes the diagnostics and tells the user.
pub async fn carry_out(editor: &Editor, mut command: DismissCommand) -> Result<()> {
    if let DismissCommand::Dismiss { reason: reason @ None, .. } = &mut command
        && let Some(answers) = questions::text(editor, WHY).await
    {
        *reason = Some(answers.into_iter().next().ok_or(StopReason::Cancelled)?);
    }
    let (session, message) = tokio::task::spawn_blocking(|| write(command)).await??;
    publisher::refresh(editor, vec![RefreshReason::Repository(session.root().to_owned())]).await;
    editor.show_message(MessageType::INFO, &message).await;
    Ok(())
}

/// Stores the change, and returns its session and a message. It may block on another writer.
fn write(command: DismissCommand) -> Result<(Arc<Session>, String)> {
    match command {
        DismissCommand::Dismiss { session, dismissal, reason, dismissal_scope } => {
            let undo = format!("`secondlook dismiss --undo {}` takes it back", dismissal.id);
            dismissals::dismiss(
                &session,
                *dismissal,
                &reason.unwrap_or_default(),
                dismissal_scope,
            )?;
            let place = match dismissal_scope {
                DismissalScope::Team => format!("in {DISMISSED_FILE}"),
                DismissalScope::Private | DismissalScope::Agent => "for you only".to_owned(),
            };
            Ok((session, format!("dismissed {place}; {undo}")))
        }
        DismissCommand::Undo { sessions, id } => {
            let mut failure = anyhow!("no repository is open; open a file in one");
            for session in sessions {
                match dismissals::undo(&session, &id) {
                    Ok(titles) => {
                        return Ok((
                            session,
                            format!("no longer dismissed: {}", titles.join("; ")),
                        ));
                    }
                    Err(error) => failure = error,
                }
            }
            Err(failure)
        }
    }
}
