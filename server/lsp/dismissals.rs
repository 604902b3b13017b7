//! `secondlook.dismiss`.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use tower_lsp::lsp_types::MessageType;

use super::commands::Within;
use super::editor::Editor;
use super::publisher::{self, Wake};
use super::questions;
use crate::base::config::DISMISSED_FILE;
use crate::base::task::Stop;
use crate::review::dismissals::Dismissal;
use crate::session::{Audience, Session};

const WHY: &str = "Why is this no problem? Later reviews learn from it. You may leave it empty.";

#[derive(Deserialize)]
pub struct Arguments {
    id: String,
    reason: Option<String>,
    private: Option<bool>,
    undo: Option<bool>,
}

pub enum Order {
    Dismiss {
        session: Arc<Session>,
        dismissal: Box<Dismissal>,
        reason: Option<String>,
        audience: Audience,
    },
    Undo {
        sessions: Vec<Arc<Session>>,
        id: String,
    },
}

impl Arguments {
    pub fn into_order(self, editor: &Editor, within: &Within) -> Result<Order> {
        if self.undo == Some(true) {
            return Ok(Order::Undo { sessions: within.known(editor), id: self.id });
        }
        let shown =
            within.finding(editor, &self.id).map(|(it, finding)| (it, Dismissal::new(&finding)));
        let (session, dismissal) = shown.or_else(|error| {
            let mut sessions = within.known(editor).into_iter();
            sessions
                .find_map(|it| it.earlier_dismissal(&self.id).map(|found| (it, found)))
                .ok_or(error)
        })?;
        let audience = if self.private == Some(true) { Audience::Private } else { Audience::Team };
        Ok(Order::Dismiss {
            session,
            dismissal: Box::new(dismissal),
            reason: self.reason,
            audience,
        })
    }
}

pub async fn carry_out(editor: &Editor, mut order: Order) -> Result<()> {
    if let Order::Dismiss { reason: reason @ None, .. } = &mut order
        && let Some(answers) = questions::text(editor, WHY).await
    {
        *reason = Some(answers.into_iter().next().ok_or(Stop::Cancelled)?);
    }
    let (session, message) = tokio::task::spawn_blocking(|| write(order)).await??;
    publisher::refresh(editor, vec![Wake::Repository(session.root().to_owned())]).await;
    editor.say(MessageType::INFO, &message).await;
    Ok(())
}

/// It may have to wait for another writer.
fn write(order: Order) -> Result<(Arc<Session>, String)> {
    match order {
        Order::Dismiss { session, dismissal, reason, audience } => {
            let undo = format!("`secondlook dismiss --undo {}` takes it back", dismissal.id);
            session.dismiss(*dismissal, &reason.unwrap_or_default(), audience)?;
            let place = match audience {
                Audience::Team => format!("in {DISMISSED_FILE}"),
                Audience::Private => "for you only".to_owned(),
            };
            Ok((session, format!("dismissed {place}; {undo}")))
        }
        Order::Undo { sessions, id } => {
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
