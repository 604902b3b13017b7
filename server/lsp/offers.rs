//! Takes a proposed edit to the editor: queues it, previews it, sends it and reports the result.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::OwnedMutexGuard;
use tower_lsp::lsp_types::{Command, MessageType, Url};

use super::commands::UNDO_FIX;
use super::edit_sender::{self, SentEdits};
use super::editor::Editor;
use super::jobs::JobHandle;
use super::publisher::{self, RefreshReason};
use super::{messages, preview, status};
use base::finding::Finding;
use base::job::{Event, StopReason};
use base::text::clip;
use engine::findings::FindingState;
use engine::fix::ProposedEdit;
use engine::session::Session;

const ACCOUNT_CHARACTERS: usize = 400;
const SUMMARY_CHARACTERS: usize = 4_000;

/// A queue of fixes for each file, so that each agent starts from what the one before has left.
#[derive(Default)]
pub struct OfferQueues(Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>);

impl OfferQueues {
    /// Waits for the job's turn at `file`, which lasts until the guard is dropped. The place in the
    /// queue is taken when this is first polled.
    pub async fn wait(&self, file: PathBuf, handle: &JobHandle) -> Result<OwnedMutexGuard<()>> {
        let queue = {
            let mut queues = self.0.lock();
            queues.retain(|_, queue| queue.strong_count() > 0);
            let queue = queues.get(&file).and_then(Weak::upgrade).unwrap_or_default();
            queues.insert(file, Arc::downgrade(&queue));
            queue
        };
        if queue.try_lock().is_err() {
            handle.job.emit(Event::Activity("waiting for an earlier fix in this file".to_owned()));
        }
        Ok(handle
            .cancel
            .run_until_cancelled(queue.lock_owned())
            .await
            .ok_or(StopReason::Cancelled)?)
    }
}

/// Applies a proposed edit in the editor, records it for undo and ends the job. With a `title`, an
/// editor that can shows a preview first.
pub async fn make(
    editor: &Editor,
    session: &Session,
    handle: JobHandle,
    proposal: ProposedEdit,
    title: Option<&str>,
) -> Result<()> {
    let ProposedEdit { changes, account, evidence, fixed, seen } = proposal;
    // This cancels the job if the branch was switched and no watcher has said so yet.
    publisher::refresh(editor, vec![RefreshReason::Repository(session.root().to_owned())]).await;
    let evidence = |separator: &str| {
        let is_outdated =
            !evidence.is_empty() && title.is_some() && session.was_edited_since(&seen);
        let caveat = is_outdated.then(|| "That was before your latest edits.".to_owned());
        evidence.iter().cloned().chain(caveat).collect::<Vec<_>>().join(separator)
    };
    if let Some(title) = title.filter(|_| editor.capabilities().previews) {
        handle.job.emit(Event::Activity("waiting for you to accept or reject it".to_owned()));
        let summary = || {
            format!("{}\n{}", clip(&account, SUMMARY_CHARACTERS), evidence("\n")).trim().to_owned()
        };
        let accepted =
            preview::is_accepted(editor, session, &changes, title, summary, &handle.cancel);
        if !accepted.await.context("the fix was not applied")? {
            drop(handle);
            editor.show_message(MessageType::INFO, "rejected; nothing was changed").await;
            return Ok(());
        }
    }

    let turn = editor.edit_sender.take_turn().await;
    let evidence = evidence(" ");
    let delivered =
        edit_sender::deliver(editor, session, &changes, "secondlook fix", &handle.cancel).await;
    let delivered = delivered.context("the fix was not applied")?;
    ensure!(!delivered.changes.is_empty(), "the text has the fix already; nothing was changed");
    // A text that came out wrong may still have the fault.
    let fixed = if delivered.differing.is_empty() { fixed } else { Vec::new() };
    let description = title.or(fixed.first().map(|finding| finding.title.as_str()));
    let recorded = engine::undo::record_editor_fix(
        session,
        description.unwrap_or_default(),
        &delivered.changes,
        &fixed,
    );
    let mut buttons = Vec::new();
    match recorded.await {
        Ok(id) => {
            let argument = json!({"id": id, "uri": Url::from_file_path(session.root()).ok()});
            buttons.push(messages::button("Undo", UNDO_FIX, argument));
        }
        Err(error) => {
            handle.job.warn(format!("only the editor's own undo can take this back: {error:#}"));
        }
    }
    drop(turn);
    let ids: Vec<_> = fixed.iter().map(|finding| finding.id.clone()).collect();
    if let Err(error) = session.findings.mark(&ids, FindingState::Fixed, &delivered.changes).await {
        tracing::warn!("the fixed finding may return after a restart: {error:#}");
    }
    // A status line cuts the message short, so what we know comes before what a model says. With
    // buttons there is no room for what the preview has shown in full.
    let capabilities = editor.capabilities();
    let was_read = title.is_some() && capabilities.previews && capabilities.shows_buttons;
    let account = if was_read { "".into() } else { clip(&account, ACCOUNT_CHARACTERS) };
    let parts = [format!("changed {}.", delivered.changes.names()), evidence, account.into_owned()];
    let done = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
    drop(handle);
    conclude(editor, session, &delivered, &fixed, &done, buttons).await;
    Ok(())
}

/// Refreshes the edited files' diagnostics, then says `done`, or warns if a text came out wrong.
pub async fn conclude(
    editor: &Editor,
    session: &Session,
    delivered: &SentEdits,
    fixed: &[Finding],
    done: &str,
    buttons: Vec<Command>,
) {
    let paths =
        delivered.changes.files().keys().chain(fixed.iter().map(|finding| &finding.site.path));
    let reasons: Vec<_> =
        paths.map(|path| RefreshReason::Edited(path.under(session.root()))).collect();
    publisher::refresh(editor, reasons).await;
    status::describe_workspace(editor);
    if delivered.differing.is_empty() {
        editor.offer(MessageType::INFO, done, buttons).await;
    } else {
        let warning = format!(
            "the editor's text of {} is not what the edit should have made; look it over",
            delivered.differing.join(", ")
        );
        editor.offer(MessageType::WARNING, &warning, buttons).await;
    }
}
