//! The language server.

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
mod offers;
mod position;
mod preview;
mod published;
mod publisher;
mod questions;
mod reviews;
mod roots;
mod saves;
mod status;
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

const LAST_WORK: Duration = Duration::from_millis(100);

pub async fn serve(overrides: Overrides) -> ExitCode {
    let ended = async { tokio::task::spawn_blocking(|| run(overrides)).await? }.await;
    ended.unwrap_or_else(|error| {
        tracing::error!("cannot serve the editor: {error:#}");
        ExitCode::FAILURE
    })
}

/// The protocol has this thread to itself. Jobs compute and wait for locks between their awaits,
/// and could hold every worker while an answer is due.
fn run(overrides: Overrides) -> Result<ExitCode> {
    // A fault in the settings is reported once there is an editor to show it.
    let limits = Config::for_user(&overrides).unwrap_or_default().settings.limits;
    let (protocol, workers) = (Builder::new_current_thread().enable_all().build()?, workers()?);
    let (service, socket) = LspService::build(|client| {
        let _among_workers = workers.enter();
        Handlers(Editor::start(client, overrides))
    })
    .custom_method("window/workDoneProgress/cancel", Handlers::cancel_progress)
    .finish();
    let editor = service.inner().0.clone();
    let code = protocol.block_on(transport::run(service, socket, limits.message_bytes));
    // A read of stdin cannot be interrupted.
    protocol.shutdown_background();
    editor.jobs.cancel(|_| true);
    workers.shutdown_timeout(LAST_WORK);
    Ok(code)
}

/// On Linux, where each thread has its own priority, they give way to the protocol and the editor.
fn workers() -> Result<Runtime> {
    let mut builder = Builder::new_multi_thread();
    #[cfg(target_os = "linux")]
    if let Ok(own) = rustix::process::getpriority_process(None) {
        builder.on_thread_start(move || _ = rustix::process::setpriority_process(None, own + 5));
    }
    Ok(builder.enable_all().build()?)
}
