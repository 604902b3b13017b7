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
use super::jobs::{JobKind, catch_panics};
use super::publisher::{self, RefreshReason};
use super::{
    dismissals, explanations, fixes, models, notebooks, proofs, questions, reviews, threads, tools,
    uri,
};
use base::finding::Finding;
use base::job::StopReason;
use base::outcome::describe;
use base::path::canonical;
use engine::session::Session;

/// Reviews a change.
pub const REVIEW: &str = "secondlook.review";
/// Tries to show a finding with a test.
pub const PROVE: &str = "secondlook.prove";
/// Applies the fix that a finding suggests.
pub const APPLY_FIX: &str = "secondlook.applyFix";
/// Has the agent fix a finding, or another program's diagnostic.
pub const FIX: &str = "secondlook.fix";
/// Fixes every finding in a file.
pub const FIX_ALL: &str = "secondlook.fixAll";
/// Writes a test for a finding or a selection.
pub const WRITE_TEST: &str = "secondlook.writeTest";
/// Carries out the user's instruction.
pub const RUN: &str = "secondlook.run";
/// Calls one tool.
pub const TOOL: &str = "secondlook.tool";
/// Explains a finding or a selection.
pub const EXPLAIN: &str = "secondlook.explain";
/// Dismisses a finding, or takes a dismissal back.
pub const DISMISS: &str = "secondlook.dismiss";
/// Takes back the newest change in the undo history.
pub const UNDO_FIX: &str = "secondlook.undoFix";
/// Asks whether to trust the repository's settings and tools.
pub const TRUST: &str = "secondlook.trust";
/// Cancels the running jobs.
pub const CANCEL: &str = "secondlook.cancel";
/// Cancels the running reviews and forgets the findings of earlier ones.
pub const CLEAR: &str = "secondlook.clear";
/// Tests and saves a model, which it is given or lets the user pick.
pub const SET_UP: &str = "secondlook.setUp";
/// Lists the models that this machine and the editor have.
pub const FIND_MODELS: &str = "secondlook.findModels";
/// Sends the configured model a test request.
pub const TEST_MODEL: &str = "secondlook.testModel";
/// Returns a finding's thread.
pub const THREAD: &str = "secondlook.thread";
/// Lists the dismissed findings.
pub const LIST_DISMISSED: &str = "secondlook.listDismissed";
/// Opens the user's settings.
pub const OPEN_SETTINGS: &str = "secondlook.openSettings";
/// Every command, as advertised in the answer to `initialize`.
pub const ALL: [&str; 20] = [
    REVIEW,
    PROVE,
    APPLY_FIX,
    FIX,
    FIX_ALL,
    WRITE_TEST,
    RUN,
    TOOL,
    EXPLAIN,
    DISMISS,
    UNDO_FIX,
    TRUST,
    CANCEL,
    CLEAR,
    SET_UP,
    FIND_MODELS,
    TEST_MODEL,
    THREAD,
    LIST_DISMISSED,
    OPEN_SETTINGS,
];

/// The repositories that a command applies to: that of the file it names, or else all.
#[derive(Default, Deserialize)]
pub struct CommandScope {
    /// The file that the command names.
    pub uri: Option<Url>,
}

/// The argument of a command that takes only a finding.
#[derive(Deserialize)]
struct FindingParams {
    id: String,
}

/// Checks a command's arguments and starts its work. Only `clear`, those with a result and those
/// with `wait` answer when the work is done.
pub async fn execute(editor: &Arc<Editor>, params: ExecuteCommandParams) -> Result<Option<Value>> {
    let argument =
        params.arguments.into_iter().next().filter(|value| !value.is_null() && *value != json!([]));
    let mut argument = argument.unwrap_or_else(|| json!({}));
    notebooks::redirect(editor, &mut argument);
    let scope: CommandScope = parse(&argument)?;
    let own = Arc::clone(editor);
    match params.command.as_str() {
        REVIEW => {
            let arguments: reviews::ReviewParams = parse(&argument)?;
            let wait = arguments.wait;
            let cancel = CancellationToken::new();
            let command = arguments.into_command().map_err(invalid)?;
            let review = editor.workers.spawn(reviews::run(own, scope, command, cancel.clone()));
            if wait {
                // `$/cancelRequest` drops this future.
                let _cancel_when_dropped = cancel.drop_guard();
                return review.await.map(Some).map_err(|_| Error::internal_error());
            }
        }
        name @ (APPLY_FIX | FIX | FIX_ALL | WRITE_TEST | RUN) => {
            let arguments: fixes::FixParams = parse(&argument)?;
            let command = arguments.into_command(editor, &scope, name).map_err(invalid)?;
            start(editor, async move { fixes::carry_out(&own, command).await });
        }
        PROVE => {
            let FindingParams { id } = parse(&argument)?;
            let (session, finding) = scope.finding(editor, &id).map_err(invalid)?;
            start(editor, async move { proofs::prove(&own, &session, finding).await });
        }
        TOOL => {
            let arguments: tools::RunToolParams = parse(&argument)?;
            start(editor, async move { tools::call(&own, &scope, arguments).await });
        }
        EXPLAIN => {
            let arguments: explanations::ExplainParams = parse(&argument)?;
            let command = arguments.into_command(editor, &scope).map_err(invalid)?;
            start(editor, async move { explanations::explain(&own, command).await });
        }
        DISMISS => {
            let arguments: dismissals::DismissParams = parse(&argument)?;
            let command = arguments.into_command(editor, &scope).map_err(invalid)?;
            start(editor, async move { dismissals::carry_out(&own, command).await });
        }
        THREAD => {
            let FindingParams { id } = parse(&argument)?;
            let thread = async move {
                let found = scope.finding(&own, &id).ok();
                Ok(json!(found.map(|(session, it)| threads::of_finding(&own, &session, &it))))
            };
            return finish(editor, thread).await;
        }
        LIST_DISMISSED => {
            return finish(editor, async move { dismissals::list(&own, &scope).await }).await;
        }
        UNDO_FIX => {
            let fixes::UndoParams { id } = parse(&argument)?;
            start(editor, async move { fixes::undo(&own, &scope, id.as_deref()).await });
        }
        OPEN_SETTINGS => start(editor, async move { models::open_settings(&own).await }),
        TRUST => start(editor, async move { offer_trust(&own, &scope).await }),
        SET_UP => match parse::<models::SetUpParams>(&argument)?.model {
            None => start(editor, async move { models::ask_and_save(&own).await }),
            Some(model) => {
                let save = async move {
                    let saved = models::save(&own, &model).await?;
                    Ok(json!({"description": saved.description, "callsTools": saved.calls_tools}))
                };
                return finish(editor, save).await;
            }
        },
        FIND_MODELS => return finish(editor, async move { models::find(&own).await }).await,
        TEST_MODEL => {
            let models::TestParams { wait } = parse(&argument)?;
            let test = editor.workers.spawn(async move { models::test(&own).await });
            if wait {
                test.await.map_err(|_| Error::internal_error())?;
            }
        }
        CANCEL => {
            let sessions = scope.known(editor);
            editor.jobs.cancel(|job| {
                scope.uri.is_none() || sessions.iter().any(|session| session.root() == job.root)
            });
        }
        CLEAR => {
            let sessions = scope.known(editor);
            editor.jobs.cancel(|job| {
                job.kind == JobKind::Review
                    && sessions.iter().any(|session| session.root() == job.root)
            });
            let cleared = editor.workers.spawn(async move { clear(&own, &sessions).await });
            cleared.await.map_err(|_| Error::internal_error())?;
        }
        unknown => return Err(Error::invalid_params(format!("there is no command `{unknown}`"))),
    }
    Ok(None)
}

impl CommandScope {
    /// The canonical path of the file that the command names.
    pub fn file(&self) -> Option<PathBuf> {
        self.uri.as_ref().and_then(uri::to_path).map(|path| canonical(&path))
    }

    /// The sessions in scope that exist already.
    pub fn known(&self, editor: &Editor) -> Vec<Arc<Session>> {
        match self.file() {
            Some(file) => {
                editor.roots.known(&file).into_iter().map(|(session, _)| session).collect()
            }
            None => editor.roots.sessions(),
        }
    }

    /// The same once the workspace folders' sessions are open, which just after a start they are not.
    pub async fn opened(&self, editor: &Editor) -> Vec<Arc<Session>> {
        drop(self.sessions(editor).await);
        self.known(editor)
    }

    /// Looks a finding up by id in the sessions in scope.
    pub fn finding(&self, editor: &Editor, id: &str) -> anyhow::Result<(Arc<Session>, Finding)> {
        let mut sessions = self.known(editor).into_iter();
        let found = sessions.find_map(|session| {
            session.editor_findings().finding(id).map(|finding| (session, finding))
        });
        found.with_context(|| format!("finding `{id}` is gone, or its code has changed"))
    }

    /// The sessions in scope, opening any that do not exist yet.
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

/// Runs `work` on the workers, and tells the user if it fails or is cancelled.
fn start(editor: &Arc<Editor>, work: impl Future<Output = anyhow::Result<()>> + Send + 'static) {
    let workers = &editor.workers;
    let editor = Arc::clone(editor);
    workers.spawn(async move {
        match catch_panics(work).await {
            Err(error) if matches!(error.downcast_ref(), Some(StopReason::Cancelled)) => {
                editor.show_message(MessageType::INFO, "cancelled; nothing was changed").await;
            }
            Err(error) => editor.show_message(MessageType::ERROR, &describe(&error)).await,
            Ok(()) => {}
        }
    });
}

/// Runs `work` on the workers, and answers with its result or its error.
async fn finish(
    editor: &Editor,
    work: impl Future<Output = anyhow::Result<Value>> + Send + 'static,
) -> Result<Option<Value>> {
    editor
        .workers
        .spawn(work)
        .await
        .map_err(|_| Error::internal_error())?
        .map(Some)
        .map_err(invalid)
}

async fn clear(editor: &Editor, sessions: &[Arc<Session>]) {
    for session in sessions {
        if let Err(error) = session.editor_findings().clear_reviews().await {
            editor.warn_once(&format!("the findings may return: {}", describe(&error)));
        }
    }
    editor.status.set_review(None);
    publisher::refresh(editor, vec![RefreshReason::Everything]).await;
}

async fn offer_trust(editor: &Editor, scope: &CommandScope) -> anyhow::Result<()> {
    let mut message = "nothing here is waiting for trust";
    for session in scope.opened(editor).await {
        let offer = session.trust_offer().await?.without_trusted();
        if offer.is_empty() {
            continue;
        }
        let question = format!(
            "These can send your code elsewhere, run commands or spend more. Trust them in {}?\n{}",
            session.root().display(),
            offer.listing()
        );
        message = if editor.capabilities().asks {
            "not trusted"
        } else {
            "not trusted. If your editor showed no question, run `secondlook trust` in a terminal"
        };
        if questions::pick(editor, &question, &["Trust"]).await == Some(0) {
            offer.grant(session.root())?;
            publisher::refresh(editor, vec![RefreshReason::Repository(session.root().to_owned())])
                .await;
            message = "trusted, until a setting changes or you run `secondlook trust --revoke`";
        }
    }
    editor.show_message(MessageType::INFO, message).await;
    Ok(())
}
