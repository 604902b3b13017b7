//! The command that surveys an application, and what its output means.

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

pub struct InspectionPlan {
    application: Application,
    task: Task,
}

impl Application {
    pub async fn survey_plan(
        &self,
        snapshot: &Snapshot,
        settings: &Settings,
    ) -> Result<InspectionPlan> {
        let arguments = owned(self.framework.survey_arguments);
        // As input, the script needs no file that another command could replace.
        let task = Task {
            stdin: self.framework.survey_script.to_owned(),
            identity: Some(self.identity()),
            ..self.task(snapshot, &settings.app, arguments).await?
        };
        Ok(InspectionPlan { application: self.clone(), task })
    }
}

impl InspectionPlan {
    /// As a person is asked about it.
    pub fn shown(&self) -> Task {
        let stdin = format!(
            "(secondlook's script, which starts the {} application to list its models and routes)",
            self.application.name()
        );
        Task { stdin, ..self.task.clone() }
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    /// For a start that failed: the task with stand-ins for the variables of `.env`, if it lacks any.
    pub fn second_try(&self, root: &Path, runtime: &CommandRunner) -> Option<Task> {
        let mut task = Task { env: self.application.stand_ins(root, runtime), ..self.task.clone() };
        task.env.extend(self.task.env.clone());
        (task.env != self.task.env).then_some(task)
    }

    /// `root` is where the code was when it ran. `hint` follows the output of a failed start.
    pub fn read(&self, root: &Path, finished: &TaskOutput, hint: &str) -> Result<AppStructure> {
        let Some(line) = finished.stdout.lines().rev().find_map(|it| it.strip_prefix(MARK)) else {
            bail!(self.failure(finished, hint));
        };
        let parsed = serde_json::from_str(line).and_then(|mut report: Value| {
            secrets::redact_strings(&mut report);
            serde_json::from_value(report)
        });
        let mut survey: AppStructure = parsed.map_err(|error| {
            let message = format!("the survey of the application cannot be read: {error}");
            ToolError::new(ErrorCode::CommandFailed, message)
        })?;
        self.application.name().clone_into(&mut survey.framework);
        let folder = self.task.folder.under(root);
        let in_repository = |file: String| {
            let path = RepoPath::within(root, &canonical(&folder.join(file))).ok()?;
            (!is_installed(&path)).then(|| path.as_str().to_owned())
        };
        for model in &mut survey.models {
            model.file = model.file.take().and_then(in_repository);
        }
        for route in &mut survey.routes {
            route.file = route.file.take().and_then(in_repository);
            route.line = route.line.filter(|_| route.file.is_some());
        }
        survey.models.sort_by(|a, b| a.name.cmp(&b.name));
        survey.warnings = shortened(&survey.warnings);
        Ok(survey)
    }

    fn failure(&self, finished: &TaskOutput, hint: &str) -> ToolError {
        let ending = match finished.exit_code {
            _ if finished.timed_out => {
                format!("`limits.analyzer_seconds` is {}", self.task.limit.as_secs())
            }
            Some(code) => format!("exit code {code}"),
            None => "a signal ended it".to_owned(),
        };
        let mut message =
            format!("the {} application did not start ({ending})", self.application.name());
        for (name, stream) in [("stdout", &finished.stdout), ("stderr", &finished.stderr)] {
            let end = end_of(stream, LAST_BYTES);
            if !end.is_empty() {
                message += &format!("\n{name}:\n{end}");
            }
        }
        message += &format!("\n{hint}");
        ToolError::new(ErrorCode::CommandFailed, message)
            .with(json!({"exit_code": finished.exit_code}))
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
