//! `secondlook.explain`, and the showing of answers: in a thread, a document or a message.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::{MessageType, Range, ShowDocumentParams, Url};

use super::commands::{CommandScope, DISMISS};
use super::editor::{Editor, detached, escape_markdown};
use super::extensions::Thread;
use super::jobs::{JobHandle, JobKind};
use super::messages::{self, button};
use super::threads::{self, AnswerDocument, Conversation};
use base::finding::Finding;
use base::outcome::describe;
use base::path::canonical;
use base::text::printable;
use engine::explain::{Exchange, ExplainSubject};
use engine::session::Session;

/// What fits in a notification.
const MESSAGE_CHARACTERS: usize = 200;
/// The question that a finding's thread shows when the user gave none.
const USUAL_QUESTION: &str = "Explain this finding.";

/// The arguments of `secondlook.explain`.
#[derive(Deserialize)]
pub struct ExplainParams {
    id: Option<String>,
    range: Option<Range>,
    question: Option<String>,
}

/// A checked `secondlook.explain`.
pub struct ExplainCommand {
    topic: Topic,
    question: Option<String>,
}

/// What the user asks about.
enum Topic {
    Finding(Arc<Session>, Box<Finding>),
    Conversation(Conversation),
    Code(PathBuf, Range),
}

impl ExplainParams {
    /// Looks up the finding or the conversation or, with no id, takes the selection.
    pub fn into_command(self, editor: &Editor, scope: &CommandScope) -> Result<ExplainCommand> {
        let Self { mut id, range, question } = self;
        let mut question = question.filter(|question| !question.trim().is_empty());
        let mut scope = scope;
        let everywhere = CommandScope::default();
        if let Some(document) = scope.file().and_then(|file| editor.conversations.document(&file)) {
            let positions = editor.capabilities().encoding.within(&document.text);
            let selected = &document.text[positions.bytes(range.unwrap_or_default())];
            question.get_or_insert_with(|| format!("Say more about your answer. {selected}"));
            id = Some(id.or(document.id).context("this is about no code; select some and ask")?);
            scope = &everywhere;
        }
        let topic = match (id, scope.file().zip(range)) {
            (Some(id), _) => {
                if let Some(conversation) = editor.conversations.get(&id) {
                    Topic::Conversation(conversation)
                } else {
                    let (session, finding) = scope.finding(editor, &id)?;
                    Topic::Finding(session, Box::new(finding))
                }
            }
            (None, Some((file, range))) => Topic::Code(file, range),
            (None, None) => bail!("give the `id` of a finding, or a `uri` and a `range`"),
        };
        Ok(ExplainCommand { topic, question })
    }
}

/// Asks the model as a job, and shows its answer.
pub async fn explain(editor: &Arc<Editor>, command: ExplainCommand) -> Result<()> {
    let ExplainCommand { topic, question } = command;
    let explained = match topic {
        Topic::Finding(session, finding) => {
            about_finding(editor, &session, *finding, question).await
        }
        Topic::Conversation(conversation) => about_code(editor, conversation, question).await,
        Topic::Code(file, range) => {
            let (session, path) = editor.roots.find(&file).await?;
            let text =
                session.current_text(&path)?.with_context(|| format!("{path} does not exist"))?;
            let site = editor.span(path, text, range);
            let conversation = Conversation::new(&session, &site.location(), Some(site));
            about_code(editor, conversation, question).await
        }
    };
    explained.context("not explained")
}

async fn about_finding(
    editor: &Arc<Editor>,
    session: &Arc<Session>,
    finding: Finding,
    question: Option<String>,
) -> Result<()> {
    let has_threads = editor.capabilities().shows_threads;
    let question = question.or_else(|| has_threads.then(|| USUAL_QUESTION.to_owned()));
    let thread = || threads::of_finding(editor, session, &finding);
    let asking = async |handle: &JobHandle| match &question {
        Some(question) => engine::explain::ask(session, &handle.job, &finding, question).await,
        None => {
            first_answer(handle, session, ExplainSubject::Finding(finding.clone().into())).await
        }
    };
    let handle = begin(editor, session, thread(), question.as_deref()).await;
    let exchange = asking(&handle).await;
    drop(handle);
    let exchange = end(editor, thread(), question.as_deref(), exchange).await?;
    if has_threads {
        thread().send(editor, false).await;
        return Ok(());
    }
    let heading = format!("{}\n\n`{}`", finding.title, finding.site.location());
    show_answer(editor, session, Some(&finding.id), &heading, &exchange.answer).await;
    if let Some(reason) = exchange.refutation {
        let dismiss = button("Dismiss", DISMISS, json!({"id": finding.id, "reason": reason}));
        let advice = format!("the answer finds the finding wrong, so you may dismiss it: {reason}");
        editor.offer(MessageType::INFO, &advice, vec![dismiss]).await;
    }
    Ok(())
}

async fn about_code(
    editor: &Arc<Editor>,
    mut conversation: Conversation,
    question: Option<String>,
) -> Result<()> {
    let session = Arc::clone(&conversation.session);
    let site = conversation.site.clone().context("this is about no code; select some and ask")?;
    editor.conversations.keep(conversation.clone());
    let handle = begin(editor, &session, conversation.thread(editor), question.as_deref()).await;
    let earlier = &conversation.exchanges;
    let exchange = match &question {
        Some(question) => {
            engine::explain::ask_about_code(&session, &handle.job, site, earlier, question).await
        }
        None => first_answer(&handle, &session, ExplainSubject::Code(site)).await,
    };
    drop(handle);
    // Another question may have been answered meanwhile.
    conversation = editor.conversations.get(&conversation.id).unwrap_or(conversation);
    let exchange = end(editor, conversation.thread(editor), question.as_deref(), exchange).await?;
    conclude(editor, conversation, exchange, false).await;
    Ok(())
}

async fn first_answer(
    handle: &JobHandle,
    session: &Session,
    subject: ExplainSubject,
) -> Result<Exchange> {
    let answer = engine::explain::run(session, &handle.job, &subject).await?;
    Ok(Exchange { question: String::new(), answer, refutation: None })
}

/// Shows the question in its thread, and starts the job that answers it.
async fn begin(
    editor: &Arc<Editor>,
    session: &Arc<Session>,
    thread: Thread,
    question: Option<&str>,
) -> JobHandle {
    if editor.capabilities().shows_threads {
        thread.with_open_question(question.unwrap_or_default(), None).send(editor, true).await;
    }
    JobHandle::start(editor, session, JobKind::Other, "Explaining", &CancellationToken::new()).await
}

/// Passes a job's result on. A failure is also written under the question, which stays in view.
async fn end(
    editor: &Editor,
    thread: Thread,
    question: Option<&str>,
    result: Result<Exchange>,
) -> Result<Exchange> {
    if let Some(error) = result.as_ref().err().filter(|_| editor.capabilities().shows_threads) {
        let cause = messages::with_buttons(&describe(error), &mut Vec::new());
        let failed = thread.with_open_question(question.unwrap_or_default(), Some(&cause));
        failed.send(editor, false).await;
    }
    result
}

/// Adds an exchange to a conversation, and shows it. `reveal` is for a thread that is not in view.
pub async fn conclude(
    editor: &Editor,
    mut conversation: Conversation,
    exchange: Exchange,
    reveal: bool,
) {
    let answer = exchange.answer.clone();
    conversation.exchanges.push(exchange);
    editor.conversations.keep(conversation.clone());
    let Conversation { id, session, title, site, .. } = &conversation;
    if editor.capabilities().shows_threads {
        conversation.thread(editor).send(editor, reveal).await;
    } else {
        show_answer(editor, session, site.as_ref().map(|_| id.as_str()), title, &answer).await;
    }
}

/// Shows an answer as a message or, if it is long and the editor can, as a Markdown document.
async fn show_answer(
    editor: &Editor,
    session: &Arc<Session>,
    id: Option<&str>,
    heading: &str,
    answer: &str,
) {
    let is_long = answer.contains('\n') || answer.chars().count() > MESSAGE_CHARACTERS;
    let document = escape_markdown(&format!("# {heading}\n\n{answer}\n"));
    if !(is_long && show(editor, session, id, document).await) {
        editor.show_message(MessageType::INFO, answer).await;
    }
}

/// Shows a program's output so that nothing in it is Markdown. An editor that has no threads and
/// cannot open a document gets a message.
pub async fn tell_verbatim(editor: &Editor, session: &Arc<Session>, heading: &str, output: &str) {
    if editor.capabilities().shows_threads {
        return threads::of_output(session, heading, output).send(editor, true).await;
    }
    let indented = printable(output).replace('\n', "\n    ");
    let document = format!("# {}\n\n    {indented}\n", escape_markdown(heading));
    if !show(editor, session, None, document).await {
        editor.show_message(MessageType::INFO, output).await;
    }
}

/// Opens a Markdown document in the editor, and returns whether it could. `id` names the finding
/// or conversation that a question from there is about.
pub async fn show(editor: &Editor, session: &Arc<Session>, id: Option<&str>, text: String) -> bool {
    if !editor.capabilities().shows_documents {
        return false;
    }
    let saved = engine::explain::save_document(session, &text);
    let Ok(file) = saved.inspect_err(|error| tracing::warn!("{error:#}")) else { return false };
    let document = AnswerDocument { session: Arc::clone(session), id: id.map(str::to_owned), text };
    editor.conversations.note_document(canonical(&file), document);
    open(editor, file).await
}

/// Opens a file in the editor, and returns whether it could.
pub async fn open(editor: &Editor, file: PathBuf) -> bool {
    let Ok(uri) = Url::from_file_path(file) else { return false };
    let params =
        ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
    let client = editor.client.clone();
    detached(async move { client.show_document(params).await }).await == Some(Ok(true))
}
