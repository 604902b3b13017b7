//! The command that inspects an application, and what its output means.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{AppStructure, Application, end_of, is_installed, owned};
use base::config::Settings;
use base::path::{RepoPath, canonical};
use base::secrets;
use base::text::{clip, one_line, printable};
use base::tool_error::{ErrorCode, ToolError};
use exec::{CommandRunner, Task, TaskOutput};
use repo::Snapshot;

/// Begins the line with the report, which sets it apart from whatever the application prints.
const MARK: &str = "secondlook-survey:";
const MOST_WARNINGS: usize = 20;
const LAST_BYTES: usize = 2_000;

/// The command that starts an application to list its models and routes, and the reader of its
/// output.
pub struct InspectionPlan {
    application: Application,
    task: Task,
}

impl Application {
    /// Builds the command that inspects the application.
    pub async fn inspection_plan(
        &self,
        snapshot: &Snapshot,
        settings: &Settings,
    ) -> Result<InspectionPlan> {
        let arguments = owned(self.framework.inspection_arguments);
        // As input, the script needs no file that another command could replace.
        let task = Task {
            stdin: self.framework.inspection_script.to_owned(),
            identity: Some(self.identity()),
            ..self.task(snapshot, &settings.app, arguments).await?
        };
        Ok(InspectionPlan { application: self.clone(), task })
    }
}

impl InspectionPlan {
    /// The command as it is shown to a person who is asked to allow it.
    pub fn shown(&self) -> Task {
        let stdin = format!(
            "(secondlook's script, which starts the {} application to list its models and routes)",
            self.application.name()
        );
        Task { stdin, ..self.task.clone() }
    }

    /// The command to run.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The command to try after a failed start, with stand-ins for the variables of `.env`. `None`
    /// if it lacked none of them.
    pub fn second_try(&self, root: &Path, runner: &CommandRunner) -> Option<Task> {
        let mut task = Task { env: self.application.stand_ins(root, runner), ..self.task.clone() };
        task.env.extend(self.task.env.clone());
        (task.env != self.task.env).then_some(task)
    }

    /// Reads the application's structure from the command's output, and redacts it. `root` is where
    /// the code was when it ran. `hint` follows the output of a failed start.
    pub fn read(&self, root: &Path, output: &TaskOutput, hint: &str) -> Result<AppStructure> {
        let Some(line) = output.stdout.lines().rev().find_map(|line| line.strip_prefix(MARK))
        else {
            bail!(self.failure(output, hint));
        };
        let parsed = serde_json::from_str(line).and_then(|mut report: Value| {
            secrets::redact_strings(&mut report);
            serde_json::from_value(report)
        });
        let mut structure: AppStructure = parsed.map_err(|error| {
            let message = format!("the survey of the application cannot be read: {error}");
            ToolError::new(ErrorCode::CommandFailed, message)
        })?;
        self.application.name().clone_into(&mut structure.framework);
        let folder = self.task.folder.under(root);
        let in_repository = |file: String| {
            let path = RepoPath::within(root, &canonical(&folder.join(file))).ok()?;
            (!is_installed(&path)).then(|| path.as_str().to_owned())
        };
        for model in &mut structure.models {
            model.file = model.file.take().and_then(in_repository);
        }
        for route in &mut structure.routes {
            route.file = route.file.take().and_then(in_repository);
            route.line = route.line.filter(|_| route.file.is_some());
        }
        structure.models.sort_by(|a, b| a.name.cmp(&b.name));
        structure.warnings = shortened(&structure.warnings);
        Ok(structure)
    }

    fn failure(&self, output: &TaskOutput, hint: &str) -> ToolError {
        let ending = match output.exit_code {
            _ if output.timed_out => {
                format!("`limits.analyzer_seconds` is {}", self.task.limit.as_secs())
            }
            Some(code) => format!("exit code {code}"),
            None => "a signal ended it".to_owned(),
        };
        let mut message =
            format!("the {} application did not start ({ending})", self.application.name());
        for (name, stream) in [("stdout", &output.stdout), ("stderr", &output.stderr)] {
            let end = end_of(stream, LAST_BYTES);
            if !end.is_empty() {
                message += &format!("\n{name}:\n{end}");
            }
        }
        message += &format!("\n{hint}");
        ToolError::new(ErrorCode::CommandFailed, message)
            .with(json!({"exit_code": output.exit_code}))
    }
}

fn shortened(warnings: &[String]) -> Vec<String> {
    let shown = warnings.iter().take(MOST_WARNINGS);
    let rest = warnings.len().saturating_sub(MOST_WARNINGS);
    shown
        .map(|warning| clip(&printable(&one_line(warning)), 400).into_owned())
        .chain((rest > 0).then(|| format!("{rest} more could not be read")))
        .collect()
}
