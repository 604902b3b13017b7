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
        environment: &Arc<ToolEnvironment>,
        effect: Effect,
        description: &str,
        run: impl Future<Output = Result<ToolOutput>>,
    ) -> Result<ToolOutput> {
        let origin =
            if context.caller == Caller::Client { ChangeOrigin::Mcp } else { ChangeOrigin::Run };
        let label = UndoLabel::new(origin, description);
        let recorder = &environment.recorder;
        let begin = || recorder.begin(label.clone(), is_running(environment));
        let call = match effect {
            Effect::Runs => Some(self.saved_or_approved(context, recorder, begin).await?),
            // Committing replaces what was staged, but changes no file, so there is nothing to ask.
            Effect::Publishes => begin().await.ok(),
            Effect::Reads | Effect::Edits | Effect::Asks | Effect::Steers => None,
        };
        let output = run.await;
        if let Some(call) = call {
            drop(call);
            recorder.record(is_running(environment)).await;
        }
        let output = output?;

        let edits = context.snapshot.pending();
        if !edits.is_empty() {
            let apply = || recorder.apply(label.clone(), edits.clone());
            let landed =
                self.saved_or_approved(context, recorder, apply).await.map_err(|error| {
                    let fault = ToolError::of(&error);
                    let is_refusal = fault.code == ErrorCode::PermissionRequired;
                    if is_refusal {
                        fault
                    } else {
                        ToolError { code: ErrorCode::PatchFailed, ..fault }
                    }
                })?;
            for (path, edit) in landed.files() {
                environment
                    .written
                    .lock()
                    .entry(path.clone())
                    .or_insert_with(|| edit.before.clone());
            }
        }
        Ok(output)
    }

    /// Makes the attempt again for as long as a person agrees to go on without what it cannot save.
    async fn saved_or_approved<T, F: Future<Output = Result<T>>>(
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
            let asked =
                self.permissions.permit(context, vec![Access::Destroy(not_saved.question())]);
            asked.await.map_err(|error| error.context(not_saved.to_string()))?;
            recorder.accept(&not_saved);
        }
    }
}

/// Ends the commands that are still running, and records what they have changed.
pub async fn end_commands(environment: &Arc<ToolEnvironment>) {
    environment.runner.sessions.kill_all().await;
    environment.recorder.record(is_running(environment)).await;
}

/// It must not keep the environment alive, since dropping that is what ends the commands.
fn is_running(environment: &Arc<ToolEnvironment>) -> IsRunning {
    let environment = Arc::downgrade(environment);
    Arc::new(move || {
        environment.upgrade().is_some_and(|environment| environment.runner.sessions.any_running())
    })
}
