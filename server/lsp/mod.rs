//! The language server.

mod abilities;
mod actions;
mod commands;
mod delivery;
mod diagnostics;
mod dismissals;
mod documents;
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
mod publisher;
mod questions;
mod reviews;
mod roots;
mod saves;
mod shown;
mod status;
mod tools;
mod transport;
mod uri;
mod watcher;

use std::process::ExitCode;

use tower_lsp::LspService;

use self::editor::Editor;
use self::handlers::Handlers;
use crate::base::config::{Config, Overrides};

pub async fn serve(overrides: Overrides) -> ExitCode {
    // A fault in the settings is reported once there is an editor to show it.
    let limits = Config::for_user(&overrides).unwrap_or_default().settings.limits;
    let (service, socket) = LspService::build(|client| Handlers(Editor::start(client, overrides)))
        .custom_method("window/workDoneProgress/cancel", Handlers::cancel_progress)
        .finish();
    let editor = service.inner().0.clone();
    let code = apart(transport::run(service, socket, limits.message_bytes)).await;
    editor.jobs.cancel(|_| true);
    code
}

/// Gives the protocol a thread of its own. Jobs compute and wait for locks between their awaits,
/// and could hold every worker while an answer is due.
async fn apart(protocol: impl Future<Output = ExitCode> + Send + 'static) -> ExitCode {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let code = runtime.block_on(protocol);
        // A read of stdin cannot be interrupted.
        runtime.shutdown_background();
        anyhow::Ok(code)
    };
    let ended = async { tokio::task::spawn_blocking(run).await? }.await;
    ended.unwrap_or_else(|error| {
        tracing::error!("cannot serve the editor: {error:#}");
        ExitCode::FAILURE
    })
}
