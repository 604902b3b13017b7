//! Runs a call on the real files so that `secondlook undo` can take it back.

use std::sync::Arc;

use anyhow::Result;

use super::{Caller, ToolContext, ToolDispatcher, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use base::tool_error::{ErrorCode, ToolError};
use repo::history::{ChangeOrigin, IsRunning, NotSaved, Recorder, UndoLabel};

impl ToolDispatcher {
    /// Saves uncommitted work, awaits `run`, writes its edits, and records what has changed.
    pub(super) async fn run_on_disk(
        &self,
        context: &ToolContext,
        desk: &Arc<ToolEnvironment>,
        effect: Effect,
        description: &str,
        run: impl Future<ToolOutput = Result<ToolOutput>>,
    ) -> Result<ToolOutput> {
        let origin =
            if context.caller == Caller::Client { ChangeOrigin::Mcp } else { ChangeOrigin::Run };
        let label = UndoLabel::new(origin, description);
        let recorder = &desk.recorder;
        let begin = || recorder.begin(label.clone(), is_running(desk));
        let call = match effect {
            Effect::Runs => Some(self.saved_or_approved(context, recorder, begin).await?),
            // Committing replaces what was staged, but changes no file, so there is nothing to ask.
            Effect::Publishes => begin().await.ok(),
            Effect::Reads | Effect::Edits | Effect::Asks | Effect::Steers => None,
        };
        let output = run.await;
        if let Some(call) = call {
            drop(call);
            recorder.record(is_running(desk)).await;
        }
        let output = output?;

        let edits = context.snapshot.pending();
        if !edits.is_empty() {
            let land = || recorder.land(label.clone(), edits.clone());
            let landed =
                self.saved_or_approved(context, recorder, land).await.map_err(|error| {
                    let fault = ToolError::of(&error);
                    let is_refusal = fault.code == ErrorCode::PermissionRequired;
                    if is_refusal {
                        fault
                    } else {
                        ToolError { code: ErrorCode::PatchFailed, ..fault }
                    }
                })?;
            for (path, edit) in landed.files() {
                desk.written.lock().entry(path.clone()).or_insert_with(|| edit.before.clone());
            }
        }
        Ok(output)
    }

    /// Makes the attempt again for as long as a person agrees to go on without what it cannot save.
    async fn saved_or_approved<T, F: Future<ToolOutput = Result<T>>>(
        &self,
        context: &ToolContext,
        recorder: &Recorder,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        loop {
            let not_saved = match attempt().await {
                Ok(done) => return Ok(done),
                Err(error) => error.downcast::<NotSaved>()?,
            };
            let asked = self.keeper.permit(context, vec![Access::Destroy(not_saved.question())]);
            asked.await.map_err(|error| error.context(not_saved.to_string()))?;
            recorder.accept(&not_saved);
        }
    }
}

/// Ends the commands that are still running, and records what they have changed.
pub async fn end_commands(desk: &Arc<ToolEnvironment>) {
    desk.runtime.sessions.kill_all().await;
    desk.recorder.record(is_running(desk)).await;
}

/// It must not keep the desk alive, since dropping that is what ends the commands.
fn is_running(desk: &Arc<ToolEnvironment>) -> IsRunning {
    let desk = Arc::downgrade(desk);
    Arc::new(move || desk.upgrade().is_some_and(|desk| desk.runtime.sessions.any_running()))
}
