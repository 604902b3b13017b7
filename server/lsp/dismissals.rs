//! `secondlook.dismiss`.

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
use engine::review::DismissalScope;
use engine::review::dismissals::Dismissal;
use engine::session::Session;

const WHY: &str = "Why is this no problem? Later reviews learn from it. You may leave it empty.";

#[derive(Deserialize)]
pub struct DismissParams {
    id: String,
    reason: Option<String>,
    private: Option<bool>,
    undo: Option<bool>,
}

pub enum DismissCommand {
    Dismiss {
        session: Arc<Session>,
        dismissal: Box<Dismissal>,
        reason: Option<String>,
        audience: DismissalScope,
    },
    Undo {
        sessions: Vec<Arc<Session>>,
        id: String,
    },
}

impl DismissParams {
    pub fn into_order(self, editor: &Editor, within: &CommandScope) -> Result<DismissCommand> {
        if self.undo == Some(true) {
            return Ok(DismissCommand::Undo { sessions: within.known(editor), id: self.id });
        }
        let shown =
            within.finding(editor, &self.id).map(|(it, finding)| (it, Dismissal::new(&finding)));
        let (session, dismissal) = shown.or_else(|error| {
            let mut sessions = within.known(editor).into_iter();
            sessions
                .find_map(|it| it.earlier_dismissal(&self.id).map(|found| (it, found)))
                .ok_or(error)
        })?;
        let audience =
            if self.private == Some(true) { DismissalScope::Private } else { DismissalScope::Team };
        Ok(DismissCommand::Dismiss {
            session,
            dismissal: Box::new(dismissal),
            reason: self.reason,
            audience,
        })
    }
}

pub async fn carry_out(editor: &Editor, mut order: DismissCommand) -> Result<()> {
    if let DismissCommand::Dismiss { reason: reason @ None, .. } = &mut order
        && let Some(answers) = questions::text(editor, WHY).await
    {
        *reason = Some(answers.into_iter().next().ok_or(StopReason::Cancelled)?);
    }
    let (session, message) = tokio::task::spawn_blocking(|| write(order)).await??;
    publisher::refresh(editor, vec![RefreshReason::Repository(session.root().to_owned())]).await;
    editor.say(MessageType::INFO, &message).await;
    Ok(())
}

/// It may have to wait for another writer.
fn write(order: DismissCommand) -> Result<(Arc<Session>, String)> {
    match order {
        DismissCommand::Dismiss { session, dismissal, reason, audience } => {
            let undo = format!("`secondlook dismiss --undo {}` takes it back", dismissal.id);
            session.dismiss(*dismissal, &reason.unwrap_or_default(), audience)?;
            let place = match audience {
                DismissalScope::Team => format!("in {DISMISSED_FILE}"),
                DismissalScope::Private => "for you only".to_owned(),
            };
            Ok((session, format!("dismissed {place}; {undo}")))
        }
        DismissCommand::Undo { sessions, id } => {
            let mut failure = anyhow!("no repository is open; open a file in one");
            for session in sessions {
                match session.undo_dismissal(&id) {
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
