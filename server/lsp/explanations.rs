//! `secondlook.explain`, and the showing of answers that are too long for a message.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::{MessageType, Range, ShowDocumentParams, Url};

use super::commands::CommandScope;
use super::editor::{Editor, detached, escape_markdown};
use super::jobs::{JobHandle, JobKind};
use base::finding::Finding;
use base::text::printable;
use engine::explain::ExplainSubject;
use engine::session::Session;

/// What fits in a notification.
const MESSAGE_CHARACTERS: usize = 200;

/// The arguments of `secondlook.explain`.
#[derive(Deserialize)]
pub struct ExplainParams {
    id: Option<String>,
    range: Option<Range>,
}

/// What a checked `secondlook.explain` asks about.
pub enum ExplainCommand {
    /// A finding, with the session that has it.
    Finding(Arc<Session>, Box<Finding>),
    /// A range of a file.
    Code(PathBuf, Range),
}

impl ExplainParams {
    /// Looks up the finding or, with no id, takes the selection.
    pub fn into_command(self, editor: &Editor, scope: &CommandScope) -> Result<ExplainCommand> {
        match (self.id, scope.file().zip(self.range)) {
            (Some(id), _) => {
                let (session, finding) = scope.finding(editor, &id)?;
                Ok(ExplainCommand::Finding(session, Box::new(finding)))
            }
            (None, Some((file, range))) => Ok(ExplainCommand::Code(file, range)),
            (None, None) => bail!("give the `id` of a finding, or a `uri` and a `range`"),
        }
    }
}

/// Asks the model as a job, and shows its answer.
pub async fn explain(editor: &Arc<Editor>, command: ExplainCommand) -> Result<()> {
    let (session, heading, subject) = match command {
        ExplainCommand::Finding(session, finding) => {
            let heading = format!("{}\n\n`{}`", finding.title, finding.site.location());
            (session, heading, ExplainSubject::Finding(finding))
        }
        ExplainCommand::Code(file, range) => {
            let (session, path) = editor.roots.find(&file).await?;
            let text =
                session.current_text(&path)?.with_context(|| format!("{path} does not exist"))?;
            let site = editor.span(path, text, range);
            (session, format!("`{}`", site.location()), ExplainSubject::Code(site))
        }
    };
    let handle =
        JobHandle::start(editor, &session, JobKind::Other, "Explaining", &CancellationToken::new())
            .await;
    let answer =
        engine::explain::run(&session, &handle.job, &subject).await.context("not explained")?;
    drop(handle);
    show_answer(editor, &session, &heading, &answer).await;
    Ok(())
}

/// Shows an answer as a message or, if it is long and the editor can, as a Markdown document.
pub async fn show_answer(editor: &Editor, session: &Session, heading: &str, answer: &str) {
    let is_long = answer.contains('\n') || answer.chars().count() > MESSAGE_CHARACTERS;
    let document = escape_markdown(&format!("# {heading}\n\n{answer}\n"));
    if !(is_long && show(editor, session, &document).await) {
        editor.show_message(MessageType::INFO, answer).await;
    }
}

/// Shows a program's output as a document, indented so that nothing in it is Markdown. An editor
/// that cannot open one gets a message.
pub async fn tell_verbatim(editor: &Editor, session: &Session, heading: &str, output: &str) {
    let indented = printable(output).replace('\n', "\n    ");
    if !show(editor, session, &format!("# {}\n\n    {indented}\n", escape_markdown(heading))).await
    {
        editor.show_message(MessageType::INFO, output).await;
    }
}

/// Opens a Markdown document in the editor. Returns whether it could.
pub async fn show(editor: &Editor, session: &Session, document: &str) -> bool {
    if !editor.capabilities().shows_documents {
        return false;
    }
    let file = engine::explain::save_document(session, document)
        .inspect_err(|error| tracing::warn!("{error:#}"));
    let Some(uri) = file.ok().and_then(|file| Url::from_file_path(file).ok()) else { return false };
    let params =
        ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
    let client = editor.client.clone();
    detached(async move { client.show_document(params).await }).await == Some(Ok(true))
}
