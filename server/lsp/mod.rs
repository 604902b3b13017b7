//! The language server: it translates between an editor and the engine's sessions.
//!
//! [`Editor`] holds all the state, with one `Session` for each repository ([`roots`]). Start
//! reading at [`handlers`]. [`transport`] runs each handler up to its first await before it reads
//! on, so [`documents`] sees changes in order. The protocol has a thread of its own, and slow work
//! goes to [`Editor::workers`]. From a handler there are three paths:
//!
//! - **A job.** [`commands`] checks the arguments of `workspace/executeCommand`, answers at once
//!   and spawns the work, such as [`reviews`] or [`fixes`]. That starts a [`jobs::JobHandle`],
//!   which turns the engine's events into progress and questions, and can be cancelled.
//! - **A diagnostic.** Typing, saving, a job's finding or a change on disk ([`watcher`]) sends a
//!   [`publisher::RefreshReason`]. The [`publisher`] batches these, has the session check the files
//!   again, converts its findings ([`diagnostics`]) and sends what has changed. [`hover`] and
//!   [`actions`] only read the copy kept in [`published`].
//! - **An edit.** A fix job returns a `ProposedEdit`. [`offers`] has the user accept its
//!   [`preview`], if the editor can show one. [`edit_sender`] merges it with what was typed
//!   meanwhile, sends `workspace/applyEdit` and confirms the result from `didChange`. Editors drop
//!   or ignore versions, so code actions carry commands, never edits.
//!
//! The user is answered in [`threads`], and told things by [`messages`], which adds their buttons.
//!
//! The engine knows no protocol types: [`position`] converts positions and [`uri`] converts URIs.
//! For a notebook that is open as cells, [`notebooks`] and [`locations`] convert both.
//! How to review or fix is decided in the engine, never here.

mod actions;
mod capabilities;
mod commands;
mod diagnostics;
mod dismissals;
mod documents;
mod edit_sender;
mod editor;
mod explanations;
mod extensions;
mod fixes;
mod handlers;
mod hover;
mod jobs;
mod locations;
mod markdown;
mod messages;
mod model_relay;
mod models;
mod notebooks;
mod offers;
mod position;
mod preview;
mod proofs;
mod published;
mod publisher;
mod questions;
mod reviews;
mod roots;
mod saves;
mod status;
mod threads;
mod tools;
mod transport;
mod uri;
mod watcher;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use tokio::runtime::{Builder, Runtime};
use tower_lsp::LspService;

use self::editor::Editor;
use self::handlers::Handlers;
use base::config::{Config, Overrides};

/// How long the workers get to finish at exit.
const LAST_WORK: Duration = Duration::from_millis(100);

/// Serves one editor on stdin and stdout until it exits or closes the input.
pub async fn serve(overrides: Overrides) -> ExitCode {
    let ended = async { tokio::task::spawn_blocking(|| run(overrides)).await? }.await;
    ended.unwrap_or_else(|error| {
        tracing::error!("cannot serve the editor: {error:#}");
        ExitCode::FAILURE
    })
}

/// Builds the server and runs the protocol. The protocol has this thread to itself. Jobs compute
/// and wait for locks between their awaits, and could hold every worker while an answer is due.
fn run(overrides: Overrides) -> Result<ExitCode> {
    // An error in the settings is reported once there is an editor to show it.
    let limits = Config::for_user(&overrides).unwrap_or_default().settings.limits;
    let protocol = Builder::new_current_thread().enable_all().build()?;
    let workers = workers()?;
    let (service, socket) = LspService::build(|client| {
        let _among_workers = workers.enter();
        Handlers(Editor::start(client, overrides))
    })
    .custom_method("window/workDoneProgress/cancel", Handlers::cancel_progress)
    .custom_method("secondlook/notebook", Handlers::notebook)
    .finish();
    let editor = service.inner().0.clone();
    let code = protocol.block_on(transport::run(service, socket, limits.message_bytes));
    // A read of stdin cannot be interrupted.
    protocol.shutdown_background();
    editor.jobs.cancel(|_| true);
    workers.shutdown_timeout(LAST_WORK);
    Ok(code)
}

/// Builds the runtime for jobs. On Linux, where each thread has its own priority, its threads and
/// the programs that they start are 5 steps nicer, to give way to the protocol and the editor.
fn workers() -> Result<Runtime> {
    let mut builder = Builder::new_multi_thread();
    #[cfg(target_os = "linux")]
    if let Ok(own) = rustix::process::getpriority_process(None) {
        builder.on_thread_start(move || _ = rustix::process::setpriority_process(None, own + 5));
    }
    Ok(builder.enable_all().build()?)
}
