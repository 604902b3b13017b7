//! `secondlook.explain`.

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

#[derive(Deserialize)]
pub struct ExplainParams {
    id: Option<String>,
    range: Option<Range>,
}

pub enum ExplainCommand {
    Finding(Arc<Session>, Box<Finding>),
    Code(PathBuf, Range),
}

impl ExplainParams {
    pub fn into_order(self, editor: &Editor, within: &CommandScope) -> Result<ExplainCommand> {
        match (self.id, within.file().zip(self.range)) {
            (Some(id), _) => {
                let (session, finding) = within.finding(editor, &id)?;
                Ok(ExplainCommand::Finding(session, Box::new(finding)))
            }
            (None, Some((file, range))) => Ok(ExplainCommand::Code(file, range)),
            (None, None) => bail!("give the `id` of a finding, or a `uri` and a `range`"),
        }
    }
}

pub async fn explain(editor: &Arc<Editor>, order: ExplainCommand) -> Result<()> {
    let (session, heading, subject) = match order {
        ExplainCommand::Finding(session, finding) => {
            let heading = format!("{}\n\n`{}`", finding.title, finding.site.location());
            (session, heading, ExplainSubject::Finding(finding))
        }
        ExplainCommand::Code(file, range) => {
            let (session, path) = editor.roots.find(&file).await?;
            let text =
                session.current_text(&path)?.with_context(|| format!("{path} does not exist"))?;
            let site = editor.site(path, text, range);
            (session, format!("`{}`", site.location()), ExplainSubject::Code(site))
        }
    };
    let ticket =
        JobHandle::start(editor, &session, JobKind::Other, "Explaining", &CancellationToken::new())
            .await;
    let answer = session.explain(&ticket.job, &subject).await.context("not explained")?;
    drop(ticket);
    tell(editor, &session, &heading, &answer).await;
    Ok(())
}

/// A long answer opens as a Markdown document, in an editor that can open one.
pub async fn tell(editor: &Editor, session: &Session, heading: &str, answer: &str) {
    let is_long = answer.contains('\n') || answer.chars().count() > MESSAGE_CHARACTERS;
    let document = escape_markdown(&format!("# {heading}\n\n{answer}\n"));
    if !(is_long && show(editor, session, &document).await) {
        editor.say(MessageType::INFO, answer).await;
    }
}

/// The same for a program's output, which is indented so that nothing in it is Markdown.
pub async fn tell_verbatim(editor: &Editor, session: &Session, heading: &str, output: &str) {
    let indented = printable(output).replace('\n', "\n    ");
    if !show(editor, session, &format!("# {}\n\n    {indented}\n", escape_markdown(heading))).await
    {
        editor.say(MessageType::INFO, output).await;
    }
}

async fn show(editor: &Editor, session: &Session, document: &str) -> bool {
    if !editor.abilities().shows_documents {
        return false;
    }
    let file = session.save_document(document).inspect_err(|error| tracing::warn!("{error:#}"));
    let Some(uri) = file.ok().and_then(|file| Url::from_file_path(file).ok()) else { return false };
    let params =
        ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
    let client = editor.client.clone();
    detached(async move { client.show_document(params).await }).await == Some(Ok(true))
}
