//! Where the commands of agents and clients run.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use crate::base::config::Settings;
use crate::base::path::RepoPath;
use crate::base::process;
use crate::workspace::Workspace;

pub struct Runtime {
    workspace: Arc<Workspace>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approver {
    Client,
    Person,
}

/// A program to run to its end.
pub struct Task {
    /// The program and its arguments, which no shell sees.
    pub words: Vec<String>,
    pub folder: RepoPath,
    pub limit: Duration,
}

pub struct Finished {
    /// `None` if a signal or the time limit ended it.
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Runtime {
    pub async fn new(
        workspace: &Arc<Workspace>,
        _settings: &Settings,
        _approver: Approver,
    ) -> Result<Self> {
        Ok(Self { workspace: Arc::clone(workspace) })
    }

    pub async fn run(&self, task: &Task) -> Result<Finished> {
        let mut command =
            process::command(&task.words[0], &task.folder.under(&self.workspace.repository.root));
        command.args(&task.words[1..]);
        let output = tokio::time::timeout(task.limit, process::group_output(command))
            .await
            .ok()
            .transpose()?;
        let text = |bytes: Option<&Vec<u8>>| {
            bytes.map(|it| String::from_utf8_lossy(it).into_owned()).unwrap_or_default()
        };
        Ok(Finished {
            exit_code: output.as_ref().and_then(|it| it.status.code()),
            timed_out: output.is_none(),
            stdout: text(output.as_ref().map(|it| &it.stdout)),
            stderr: text(output.as_ref().map(|it| &it.stderr)),
        })
    }
}
