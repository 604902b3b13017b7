//! Runs the failed command in the sandbox, to judge an agent's edits.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use super::failure::without_colours;
use super::weakening;
use crate::fix::AttemptCheck;
use agent::dispatch::{EditTarget, ToolEnvironment};
use base::job::{Event, Job};
use base::path::RepoPath;
use base::secrets::redact_logged;
use exec::{Task, TaskOutput};
use repo::Snapshot;
use toolchains::test_runners::{shell_variables, telling_line};

const OUTPUT_BYTES: usize = 6_000;

/// The command that failed, as it runs in the sandbox.
pub struct JobCheck {
    /// The command. The user typed it, so nobody is asked about it.
    pub task: Task,
    /// The runner and the draft view.
    pub environment: Arc<ToolEnvironment>,
    /// The job that the runs belong to.
    pub job: Job,
}

impl JobCheck {
    /// Runs the command on a version of the code, with nothing that an agent's commands left.
    pub async fn run(&self, snapshot: &Snapshot, activity: &str) -> Result<TaskOutput> {
        self.job.emit(Event::Activity(activity.to_owned()));
        if let EditTarget::Draft(view) = &self.environment.target {
            view.discard_build_output().await?;
        }
        self.job.cancellable(self.environment.run(snapshot, &self.task)).await
    }

    /// Why the command fails on a version of the code, starting with `lead`. `None` if it passes.
    pub async fn fault(&self, snapshot: &Snapshot, lead: &str) -> Result<Option<String>> {
        let output = self.run(snapshot, "running the command with the edit").await?;
        if output.exit_code == Some(0) {
            return Ok(None);
        }
        let printed = redact_logged(&printed(&output));
        let cause =
            if output.timed_out { "it ran out of time".to_owned() } else { telling_line(&printed) };
        let end =
            &printed[printed.ceil_char_boundary(printed.len().saturating_sub(OUTPUT_BYTES))..];
        Ok(Some(format!("{lead}: {cause}\n\n\n\n{end}")))
    }
}

#[async_trait]
impl AttemptCheck for JobCheck {
    async fn faults(&self, draft: &Snapshot) -> Result<Vec<String>> {
        let edits = draft.pending();
        let line = self.task.line();
        let faults = weakening::faults(&edits, &line);
        if !faults.is_empty() {
            return Ok(faults);
        }
        let judges_code =
            |path: &RepoPath| weakening::judges_code(path, &edits.files()[path], &line);
        let fault = if edits.files().keys().any(judges_code) {
            let lead = "With the tests and their settings as they were, the command still fails";
            self.fault(&draft.keeping(|path| !judges_code(path)), lead).await?
        } else {
            None
        };
        Ok(Vec::from_iter(match fault {
            Some(fault) => Some(fault),
            None => self.fault(draft, "The command still fails").await?,
        }))
    }
}

/// The task for a command that was typed in `folder`.
pub fn task(words: &[String], folder: RepoPath, limit: Duration) -> Task {
    let env = shell_variables();
    Task { words: words.to_vec(), folder, limit, env, is_typed: true, ..Task::default() }
}

/// All that a run printed, without colours and not redacted.
pub fn printed(output: &TaskOutput) -> String {
    without_colours(&format!("{}\n{}", output.stdout, output.stderr))
}
