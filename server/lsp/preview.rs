//! Shows an edit before it is made, in an editor that can.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use tokio_util::sync::CancellationToken;

use super::editor::{Editor, detached};
use super::extensions::{ClosePreview, Preview, PreviewFile};
use crate::base::task::Stop;
use crate::base::text::{Text, printable};
use crate::session::Session;
use crate::workspace::ChangeSet;

/// The number of the latest, locked while it is on the screen.
#[derive(Default)]
pub struct Previews(tokio::sync::Mutex<u64>);

/// `summary` is given the edits as merged with what has been typed meanwhile.
pub async fn is_accepted(
    editor: &Editor,
    session: &Session,
    changes: &ChangeSet,
    title: &str,
    summary: impl Fn(&ChangeSet) -> String,
    cancel: &CancellationToken,
) -> Result<bool> {
    let turn = cancel.run_until_cancelled(editor.previews.0.lock()).await;
    let mut id = turn.ok_or(Stop::Cancelled)?;
    *id += 1;
    let changes = changes.rebase(|path| session.current_text(path))?;
    let mut files = Vec::new();
    for (path, edit) in changes.files() {
        let uri = editor.uri_of(&path.under(session.root()));
        let plain = |text: &Option<Arc<Text>>| text.as_ref().map(|it| it.as_str().to_owned());
        files.push(PreviewFile {
            uri: uri.with_context(|| format!("{path} has no URI"))?,
            path: path.to_string(),
            before: plain(&edit.before),
            after: plain(&edit.after),
        });
    }
    let (title, summary) = (printable(title), printable(&summary(&changes)));
    let preview = Preview { id: *id, title, summary, patch: changes.patch()?, files };
    let client = editor.client.clone();
    let response = detached(async move { client.send_request::<Preview>(preview).await });
    let Some(response) = cancel.run_until_cancelled(response).await else {
        editor.client.send_notification::<ClosePreview>(ClosePreview { id: *id }).await;
        bail!(Stop::Cancelled);
    };
    Ok(response.and_then(Result::ok).context("the editor could not show it")?.accepted)
}
