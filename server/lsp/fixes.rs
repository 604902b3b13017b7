//! `secondlook.applyFix`, `secondlook.fix` and `secondlook.undoFix`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::{Diagnostic, MessageType, NumberOrString};

use super::commands::Within;
use super::delivery::{self, Delivered};
use super::editor::Editor;
use super::jobs::{Kind, Ticket};
use super::preview;
use super::publisher::{self, Wake};
use crate::base::finding::Finding;
use crate::base::text::{Text, clip};
use crate::jobs::Problem;
use crate::session::{Session, Target};
use crate::workspace::ChangeSet;

const ACCOUNT_CHARACTERS: usize = 400;

#[derive(Deserialize)]
pub struct Arguments {
    id: Option<String>,
    diagnostic: Option<Diagnostic>,
}

/// What to fix, taken from the text as it was when the command came.
pub enum Order {
    Suggestion(Arc<Session>, Finding),
    Finding(Arc<Session>, Finding),
    Diagnostic { file: PathBuf, text: Option<Arc<Text>>, diagnostic: Diagnostic },
}

impl Arguments {
    pub fn into_order(self, editor: &Editor, within: &Within, suggested: bool) -> Result<Order> {
        let ours = self
            .diagnostic
            .as_ref()
            .filter(|it| it.source.as_deref() == Some(super::diagnostics::SOURCE));
        let id = self.id.as_deref().or_else(|| ours?.data.as_ref()?["id"].as_str());
        if let Some(id) = id {
            let (session, finding) = within.finding(editor, id)?;
            return Ok(if suggested {
                Order::Suggestion(session, finding)
            } else {
                Order::Finding(session, finding)
            });
        }
        let (false, Some(file), Some(diagnostic)) = (suggested, within.file(), self.diagnostic)
        else {
            bail!("give the `id` of a finding or, to secondlook.fix, a `uri` and a `diagnostic`");
        };
        let text = editor.documents.get(&file).and_then(|document| document.text);
        Ok(Order::Diagnostic { file, text, diagnostic })
    }
}

pub async fn fix(editor: &Arc<Editor>, order: Order) -> Result<()> {
    let (session, finding, target) = match order {
        Order::Suggestion(session, finding) => {
            (session, Some(finding.clone()), Target::Suggestion(finding))
        }
        Order::Finding(session, finding) => {
            (session, Some(finding.clone()), Target::Finding(finding))
        }
        Order::Diagnostic { file, text, diagnostic } => {
            let (session, path) = editor.roots.find(&file).await?;
            let text = text.map_or_else(|| session.current_text(&path), |text| Ok(Some(text)))?;
            let text = text.with_context(|| format!("{path} does not exist"))?;
            let site = Some(editor.site(path, text, diagnostic.range));
            (session, None, Target::Problem(Problem { report: wording(&diagnostic), site }))
        }
    };
    let ticket =
        Ticket::start(editor, &session, Kind::Fix, "Fixing", &CancellationToken::new()).await;
    let is_suggestion = matches!(target, Target::Suggestion(_));
    let (changes, account) = session.propose(&ticket.job, target).await.context("not fixed")?;
    // This cancels the ticket if the branch was switched and no watcher has said so yet.
    publisher::refresh(editor, vec![Wake::Repository(session.root().to_owned())]).await;

    let (title, summary) = ("Fix", format!("{account}\nNothing was run."));
    if !is_suggestion
        && !preview::is_accepted(editor, &session, &changes, title, &summary, &ticket.cancel)
            .await
            .context("the fix was not applied")?
    {
        editor.say(MessageType::INFO, "rejected; nothing was changed").await;
        return Ok(());
    }
    let turn = editor.courier.take_turn().await;
    let delivered =
        delivery::deliver(editor, &session, &changes, "secondlook fix", &ticket.cancel).await;
    let delivered = delivered.context("the fix was not applied")?;
    session.record_fix(delivered.changes.clone(), finding.as_ref());
    drop(turn);
    if let Some(Finding { id, .. }) = &finding
        && let Err(error) = session.post_fix(std::slice::from_ref(id), &delivered.changes).await
    {
        tracing::warn!("the fixed finding may return after a restart: {error:#}");
    }
    let done =
        format!("changed {}. {}", delivered.changes.names(), clip(&account, ACCOUNT_CHARACTERS));
    conclude(editor, &session, &delivered, finding.as_ref(), &done).await;
    Ok(())
}

pub async fn undo(editor: &Arc<Editor>, within: &Within) -> Result<()> {
    let _turn = editor.courier.take_turn().await;
    let mut sessions = within.known(editor);
    sessions.sort_by_key(|session| !editor.courier.was_last_for(session.root()));
    let mut fixes =
        sessions.into_iter().filter_map(|session| Some((session.fix_to_undo()?, session)));
    let Some((changes, session)): Option<(ChangeSet, _)> = fixes.next() else {
        editor.say(MessageType::INFO, "there is no fix to undo").await;
        return Ok(());
    };
    let cancel = CancellationToken::new();
    let delivered =
        delivery::deliver(editor, &session, &changes.inverse(), "secondlook undo", &cancel).await;
    let delivered = delivered.context("the fix was not undone")?;
    ensure!(!delivered.changes.is_empty(), "there is no fix to undo");
    if delivered.differing.is_empty() {
        session.forget_fix(&changes);
    }
    editor.publisher.wake(Wake::Repository(session.root().to_owned()));
    conclude(editor, &session, &delivered, None, &format!("undid the fix in {}", changes.names()))
        .await;
    Ok(())
}

async fn conclude(
    editor: &Editor,
    session: &Session,
    delivered: &Delivered,
    finding: Option<&Finding>,
    done: &str,
) {
    let paths = delivered.changes.files().keys().chain(finding.map(|finding| &finding.site.path));
    let wakes: Vec<_> = paths.map(|path| Wake::Edited(path.under(session.root()))).collect();
    publisher::refresh(editor, wakes).await;
    if delivered.differing.is_empty() {
        editor.say(MessageType::INFO, done).await;
    } else {
        let warning = format!(
            "the editor's text of {} is not what the edit should have made; look it over",
            delivered.differing.join(", ")
        );
        editor.say(MessageType::WARNING, &warning).await;
    }
}

fn wording(diagnostic: &Diagnostic) -> String {
    let code = match &diagnostic.code {
        Some(NumberOrString::Number(number)) => format!(" ({number})"),
        Some(NumberOrString::String(name)) => format!(" ({name})"),
        None => String::new(),
    };
    let source = diagnostic.source.as_deref().unwrap_or("The editor");
    let related =
        diagnostic.related_information.iter().flatten().map(|it| format!("\n{}", it.message));
    format!(
        "{source}{code} reports: {}{}",
        diagnostic.message,
        related.collect::<Vec<_>>().concat()
    )
}
