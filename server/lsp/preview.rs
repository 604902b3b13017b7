//! Shows an edit before it is made, in an editor that can.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::editor::Editor;
use super::extensions::{Preview, PreviewFile, put};
use super::{messages, notebooks};
use base::job::StopReason;
use base::text::{Text, printable};
use engine::session::Session;
use repo::ChangeSet;

/// A lock that is held while a preview is on the screen.
#[derive(Default)]
pub struct Previews(tokio::sync::Mutex<()>);

/// Shows a preview, and returns whether the user accepted it. The edits and `summary` are taken as
/// they are when the preview's turn comes.
pub async fn is_accepted(
    editor: &Editor,
    session: &Session,
    changes: &ChangeSet,
    title: &str,
    summary: impl Fn() -> String,
    cancel: &CancellationToken,
) -> Result<bool> {
    let turn = cancel.run_until_cancelled(editor.previews.0.lock()).await;
    let _turn = turn.ok_or(StopReason::Cancelled)?;
    let changes = changes.rebase(|path| session.current_text(path))?;
    let mut files = Vec::new();
    for (path, edit) in changes.files() {
        let uri = editor.uri_of(&path.under(session.root()));
        // An editor that shows a notebook as cells is not shown its JSON here either.
        let plain = |text: &Option<Arc<Text>>| {
            let as_cells = editor.capabilities().syncs_notebooks;
            let text = text.as_ref()?;
            Some(
                if as_cells { notebooks::readable(path, text) } else { Arc::clone(text) }
                    .as_str()
                    .to_owned(),
            )
        };
        files.push(PreviewFile {
            uri: uri.with_context(|| format!("{path} has no URI"))?,
            path: path.to_string(),
            before: plain(&edit.before),
            after: plain(&edit.after),
        });
    }
    let title = printable(title);
    let mut summary = printable(&summary());
    let mut buttons = Vec::new();
    if editor.capabilities().shows_buttons {
        summary = messages::with_buttons(&summary, &mut buttons);
    }
    let patch = changes.patch()?;
    let shown = put(&editor.client, |id| Preview { id, title, summary, patch, files, buttons });
    let response = cancel.run_until_cancelled(shown).await.ok_or(StopReason::Cancelled)?;
    Ok(response.context("the editor could not show it")?.accepted)
}
