//! `secondlook.dismiss`: hides a finding and records why, or takes that back.
//! `secondlook.listDismissed` lists what is hidden.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::lsp_types::{MessageType, Url};

use super::commands::{CommandScope, DISMISS};
use super::editor::Editor;
use super::publisher::{self, RefreshReason};
use super::{messages, questions};
use base::config::DISMISSED_FILE;
use base::job::StopReason;
use base::secrets::redact;
use base::text::{one_line, printable};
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
    let dismissed = match &command {
        DismissCommand::Dismiss { dismissal, .. } => Some(dismissal.id.clone()),
        DismissCommand::Undo { .. } => None,
    };
    let (session, mut message) = tokio::task::spawn_blocking(|| write(command)).await??;
    publisher::refresh(editor, vec![RefreshReason::Repository(session.root().to_owned())]).await;
    let mut buttons = Vec::new();
    if let Some(id) = dismissed {
        if !editor.capabilities().shows_buttons {
            message += &format!("; `secondlook dismiss --undo {id}` takes it back");
        }
        let uri = Url::from_file_path(session.root()).ok();
        buttons.push(messages::button(
            "Undo",
            DISMISS,
            json!({"id": id, "uri": uri, "undo": true}),
        ));
    }
    editor.offer(MessageType::INFO, &message, buttons).await;
    Ok(())
}

/// The dismissals of the repositories in scope, as the result of `secondlook.listDismissed`.
pub async fn list(editor: &Editor, scope: &CommandScope) -> Result<Value> {
    let plain = |text: &str| printable(&one_line(&redact(text)));
    let mut all = Vec::new();
    for session in scope.opened(editor).await {
        for (whom, dismissal) in dismissals::list(&session)? {
            let author = if whom == DismissalScope::Agent { "By an agent: " } else { "" };
            all.push(json!({
                "id": dismissal.id,
                "uri": editor.uri_of(&dismissal.path.under(session.root())),
                "path": plain(dismissal.path.as_str()),
                "title": plain(&dismissal.title),
                "reason": plain(&format!("{author}{}", dismissal.reason)),
                "private": whom != DismissalScope::Team,
            }));
        }
    }
    Ok(all.into())
}

/// Stores the change, and returns its session and a message. It may block on another writer.
fn write(command: DismissCommand) -> Result<(Arc<Session>, String)> {
    match command {
        DismissCommand::Dismiss { session, dismissal, reason, dismissal_scope } => {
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
            Ok((session, format!("dismissed {place}")))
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
