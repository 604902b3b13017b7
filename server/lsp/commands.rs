//! `workspace/executeCommand`. Editors time requests out, so a command answers at once and its
//! work goes on in a task.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{ExecuteCommandParams, MessageType, Url};

use super::editor::Editor;
use super::jobs::{JobKind, shielded};
use super::publisher::{self, RefreshReason};
use super::{dismissals, explanations, fixes, questions, reviews, tools, uri};
use base::config;
use base::finding::Finding;
use base::job::StopReason;
use base::outcome::describe;
use base::path::canonical;
use engine::session::{MODEL_SET_UP, Session};

pub const REVIEW: &str = "secondlook.review";
pub const APPLY_FIX: &str = "secondlook.applyFix";
pub const FIX: &str = "secondlook.fix";
pub const FIX_ALL: &str = "secondlook.fixAll";
pub const WRITE_TEST: &str = "secondlook.writeTest";
pub const RUN: &str = "secondlook.run";
pub const TOOL: &str = "secondlook.tool";
pub const EXPLAIN: &str = "secondlook.explain";
pub const DISMISS: &str = "secondlook.dismiss";
pub const UNDO_FIX: &str = "secondlook.undoFix";
pub const TRUST: &str = "secondlook.trust";
pub const CANCEL: &str = "secondlook.cancel";
pub const CLEAR: &str = "secondlook.clear";
pub const SET_UP: &str = "secondlook.setUp";
pub const ALL: [&str; 14] = [
    REVIEW, APPLY_FIX, FIX, FIX_ALL, WRITE_TEST, RUN, TOOL, EXPLAIN, DISMISS, UNDO_FIX, TRUST,
    CANCEL, CLEAR, SET_UP,
];

/// Any command may name a file, which limits it to that file's repository.
#[derive(Default, Deserialize)]
pub struct CommandScope {
    pub uri: Option<Url>,
}

pub async fn execute(editor: &Arc<Editor>, params: ExecuteCommandParams) -> Result<Option<Value>> {
    let argument =
        params.arguments.into_iter().next().filter(|it| !it.is_null() && *it != json!([]));
    let argument = argument.unwrap_or_else(|| json!({}));
    let within: CommandScope = parse(&argument)?;
    let own = Arc::clone(editor);
    match params.command.as_str() {
        REVIEW => {
            let arguments: reviews::ReviewParams = parse(&argument)?;
            let (wait, cancel) = (arguments.wait, CancellationToken::new());
            let request = arguments.into_request().map_err(invalid)?;
            let review = editor.workers.spawn(reviews::run(own, within, request, cancel.clone()));
            if wait {
                // `$/cancelRequest` drops this future.
                let _cancel_when_dropped = cancel.drop_guard();
                return review.await.map(Some).map_err(|_| Error::internal_error());
            }
        }
        command @ (APPLY_FIX | FIX | FIX_ALL | WRITE_TEST | RUN) => {
            let arguments: fixes::FixParams = parse(&argument)?;
            let order = arguments.into_order(editor, &within, command).map_err(invalid)?;
            start(editor, async move { fixes::carry_out(&own, order).await });
        }
        TOOL => {
            let arguments: tools::RunToolParams = parse(&argument)?;
            start(editor, async move { tools::call(&own, &within, arguments).await });
        }
        EXPLAIN => {
            let arguments: explanations::ExplainParams = parse(&argument)?;
            let order = arguments.into_order(editor, &within).map_err(invalid)?;
            start(editor, async move { explanations::explain(&own, order).await });
        }
        DISMISS => {
            let arguments: dismissals::DismissParams = parse(&argument)?;
            let order = arguments.into_order(editor, &within).map_err(invalid)?;
            start(editor, async move { dismissals::carry_out(&own, order).await });
        }
        UNDO_FIX => start(editor, async move { fixes::undo(&own, &within).await }),
        TRUST => start(editor, async move { offer_trust(&own, &within).await }),
        SET_UP => start(editor, async move { explain_set_up(&own).await }),
        CANCEL => {
            let sessions = within.known(editor);
            editor.jobs.cancel(|job| {
                within.uri.is_none() || sessions.iter().any(|it| it.root() == job.root)
            });
        }
        CLEAR => {
            let sessions = within.known(editor);
            editor.jobs.cancel(|job| {
                job.kind == JobKind::Review && sessions.iter().any(|it| it.root() == job.root)
            });
            let cleared = editor.workers.spawn(async move { clear(&own, &sessions).await });
            cleared.await.map_err(|_| Error::internal_error())?;
        }
        unknown => return Err(Error::invalid_params(format!("there is no command `{unknown}`"))),
    }
    Ok(None)
}

impl CommandScope {
    pub fn file(&self) -> Option<PathBuf> {
        self.uri.as_ref().and_then(uri::to_path).map(|path| canonical(&path))
    }

    pub fn known(&self, editor: &Editor) -> Vec<Arc<Session>> {
        match self.file() {
            Some(file) => {
                editor.roots.known(&file).into_iter().map(|(session, _)| session).collect()
            }
            None => editor.roots.sessions(),
        }
    }

    pub fn finding(&self, editor: &Editor, id: &str) -> anyhow::Result<(Arc<Session>, Finding)> {
        let mut sessions = self.known(editor).into_iter();
        let found = sessions.find_map(|session| session.finding(id).map(|it| (session, it)));
        found.with_context(|| format!("finding `{id}` is gone, or its code has changed"))
    }

    pub async fn sessions(&self, editor: &Editor) -> anyhow::Result<Vec<Arc<Session>>> {
        match self.file() {
            Some(file) => Ok(vec![editor.roots.find(&file).await?.0]),
            None => editor.roots.all().await,
        }
    }
}

fn parse<T: DeserializeOwned>(argument: &Value) -> Result<T> {
    T::deserialize(argument).context("bad arguments").map_err(invalid)
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn invalid(error: anyhow::Error) -> Error {
    Error::invalid_params(describe(&error))
}

fn start(editor: &Arc<Editor>, work: impl Future<Output = anyhow::Result<()>> + Send + 'static) {
    let (workers, editor) = (&editor.workers, Arc::clone(editor));
    workers.spawn(async move {
        match shielded(work).await {
            Err(error) if matches!(error.downcast_ref(), Some(StopReason::Cancelled)) => {
                editor.say(MessageType::INFO, "cancelled; nothing was changed").await;
            }
            Err(error) => editor.say(MessageType::ERROR, &describe(&error)).await,
            Ok(()) => {}
        }
    });
}

async fn clear(editor: &Editor, sessions: &[Arc<Session>]) {
    for session in sessions {
        if let Err(error) = session.clear_reviews().await {
            editor.warn_once(&format!("the findings may return: {}", describe(&error)));
        }
    }
    publisher::refresh(editor, vec![RefreshReason::Everything]).await;
}

async fn offer_trust(editor: &Editor, within: &CommandScope) -> anyhow::Result<()> {
    let mut message = "nothing here is waiting for trust";
    for session in within.sessions(editor).await? {
        let offer = session.trust_offer().await?.without_trusted();
        if offer.is_empty() {
            continue;
        }
        let question = format!(
            "These can send your code elsewhere, run commands or spend more. Trust them in {}?\n{}",
            session.root().display(),
            offer.listing()
        );
        message =
            "not trusted. If your editor showed no question, run `secondlook trust` in a terminal";
        if questions::pick(editor, &question, &["Trust"]).await == Some(0) {
            offer.grant(session.root())?;
            publisher::refresh(editor, vec![RefreshReason::Repository(session.root().to_owned())])
                .await;
            message = "trusted, until a setting changes or you run `secondlook trust --revoke`";
        }
    }
    editor.say(MessageType::INFO, message).await;
    Ok(())
}

async fn explain_set_up(editor: &Editor) -> anyhow::Result<()> {
    let file = config::user_file()?;
    let advice = format!("to use a model, {MODEL_SET_UP}. Your settings are in {}", file.display());
    editor.say(MessageType::INFO, &advice).await;
    Ok(())
}
