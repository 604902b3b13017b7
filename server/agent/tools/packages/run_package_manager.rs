//! The `run_package_manager` tool, which lists, audits and changes a project's packages.

use anyhow::{Result, bail};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::path::RepoPath;
use base::policy::{Access, Effect};
use base::text::{count, printable};
use base::tool_error::{ErrorCode, ToolError};
use exec::{CodeLocation, DraftViewGuard, Task, TaskOutput};
use toolchains::packages::{
    Outdated, PackageAction, PackageCommands, PackageManager, PackageRequest, PackageSpec,
    PackageSteps, Project, RegistryQuery, read_text,
};

/// How much of each command's output is kept. An install's last lines tell how it went.
const CHANGE_BYTES: usize = 4_000;
const LISTING_BYTES: usize = 30_000;
const NOT_INSTALLED: &str = "Only manifests and lock files change here. Nothing was installed, so \
                             tests still see the earlier packages.";

/// The arguments of a call to `run_package_manager`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunPackageManager {
    action: PackageAction,
    /// Names; for `add`, also NAME@VERSION.
    #[serde(default)]
    packages: Vec<String>,
    /// The project's folder.
    path: Option<String>,
    /// For a folder with several.
    manager: Option<PackageManager>,
    /// They are for development only.
    #[serde(default)]
    dev: bool,
    /// Run install scripts and builds, if a person allows it.
    #[serde(default)]
    scripts: bool,
}

/// What the package manager printed and changed, for any action but `outdated`.
#[derive(Serialize)]
struct RunPackageManagerResult<'a> {
    manager: PackageManager,
    folder: String,
    /// That of the last command that ran.
    exit_code: Option<i32>,
    output: &'a str,
    /// The manifests and lock files that changed.
    changed: Vec<RepoPath>,
    warnings: Vec<String>,
}

impl RunPackageManagerResult<'_> {
    fn to_text(&self) -> String {
        format!("{}\n{}", self.output, self.warnings.join("\n")).trim().to_owned()
    }
}

/// The result of the action `outdated`.
#[derive(Serialize)]
struct OutdatedResult<'a> {
    outdated: &'a [Outdated],
    /// How many direct packages were checked.
    checked: usize,
    skipped: &'a [String],
}

#[async_trait]
impl Tool for RunPackageManager {
    const NAME: &'static str = "run_package_manager";
    const DESCRIPTION: &'static str = "Runs the project's package manager, with install scripts off. `update` stays within the manifest's ranges; `add` changes them.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.runner.runs_commands()
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        let project = self.project(context).await?;
        let commands = self.commands(context, &project).await?;
        if self.action == PackageAction::Outdated {
            let tasks = self.queries(&commands).await?.into_iter().map(|query| query.task);
            return Ok(Vec::from_iter(Task::joint_access(tasks)));
        }
        let written = project.files().into_iter().filter(|_| self.action.is_change());
        let steps = self.steps(context, &commands).await?;
        Ok(written.map(Access::Write).chain(super::needs(&commands, &steps)).collect())
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let project = self.project(context).await?;
        let commands = self.commands(context, &project).await?;
        if self.action == PackageAction::Outdated {
            return self.outdated(context, &commands).await;
        }
        let PackageSteps { tasks, mut notes } = self.steps(context, &commands).await?;
        let (finished, output, changed) = self.carry_out(context, &commands, &tasks).await?;
        let is_change = self.action.is_change();
        if is_change {
            let names: Vec<_> = changed.iter().map(RepoPath::as_str).collect();
            notes.push(match &names[..] {
                [] => "No manifest or lock file changed.".to_owned(),
                _ => format!("Changed {}.", names.join(", ")),
            });
        }
        if is_change && project.manager != PackageManager::Cargo {
            if context.environment()?.is_draft() {
                notes.push(NOT_INSTALLED.to_owned());
            } else if !commands.runs_scripts() {
                notes.push("Install scripts and builds were off.".to_owned());
            }
        }
        let result = RunPackageManagerResult {
            manager: project.manager,
            folder: project.folder.to_string(),
            exit_code: finished.exit_code,
            output: &output,
            changed,
            warnings: notes,
        };
        let text = result.to_text();
        let data = json!(result);
        // A reading command's exit code may only mean that it found something. From 126 on,
        // the program did not start.
        let has_failed = match (finished.exit_code, self.action) {
            (Some(0), _) => false,
            (Some(1..126), PackageAction::List | PackageAction::Why) => {
                project.manager.is_python()
                    && (self.action == PackageAction::List || output.contains("No module named"))
            }
            (Some(1..126), PackageAction::Audit) => !output.contains("vulnerabilit"),
            _ => true,
        };
        if has_failed {
            bail!(ToolError::new(ErrorCode::CommandFailed, text).with(data));
        }
        Ok(ToolOutput::new(text, data))
    }
}

impl RunPackageManager {
    async fn project(&self, context: &ToolContext) -> Result<Project> {
        let mut found = super::projects_at(context, self.path.as_deref(), self.manager).await?;
        if found.len() > 1 {
            let names: Vec<_> = found.iter().map(|project| project.manager.name()).collect();
            let message = format!("this folder has {}; name the `manager`", names.join(" and "));
            bail!(ToolError::new(ErrorCode::InvalidArgument, message));
        }
        Ok(found.remove(0))
    }

    async fn commands<'a>(
        &self,
        context: &'a ToolContext,
        project: &'a Project,
    ) -> Result<PackageCommands<'a>> {
        let environment = context.environment()?;
        let runs_scripts = self.scripts && self.action.is_change();
        PackageCommands::new(&context.snapshot, &environment.runner, project, runs_scripts).await
    }

    fn specs(&self) -> Result<Vec<PackageSpec>, ToolError> {
        self.packages.iter().map(|package| PackageSpec::parse(package)).collect()
    }

    /// Plans the commands. In a draft view they change only manifests and lock files: what is
    /// installed there would be lost with it, and the user would never get it.
    async fn steps(
        &self,
        context: &ToolContext,
        commands: &PackageCommands<'_>,
    ) -> Result<PackageSteps> {
        let packages = &self.specs()?;
        let request = PackageRequest {
            action: self.action,
            packages,
            is_dev: self.dev,
            lockfile_only: context.environment()?.is_draft(),
        };
        commands.steps(&request).await
    }

    async fn queries(&self, commands: &PackageCommands<'_>) -> Result<Vec<RegistryQuery>> {
        let project = commands.project;
        let mut wanted = Vec::new();
        for spec in self.specs()? {
            let mentions = project.mentions_of(&spec.name)?;
            if mentions.is_empty() {
                let message = format!("{} is no direct dependency from a registry", spec.name);
                bail!(ToolError::new(ErrorCode::NotFound, message));
            }
            wanted.extend(mentions);
        }
        commands.queries(if wanted.is_empty() { project.dependencies()? } else { wanted }).await
    }

    async fn outdated(
        &self,
        context: &ToolContext,
        commands: &PackageCommands<'_>,
    ) -> Result<ToolOutput> {
        let queries = self.queries(commands).await?;
        let tasks: Vec<_> = queries.iter().map(|query| query.task.clone()).collect();
        let answers = super::ask(context.environment()?, commands, &tasks).await?;
        let report = commands.outdated_report(&queries, &answers);
        let mut lines: Vec<_> = report.outdated.iter().map(Outdated::text).collect();
        lines.push(format!(
            "{} outdated, of {}.",
            lines.len(),
            count(report.checked, "direct package")
        ));
        lines.extend(report.skipped.iter().cloned());
        lines.extend(
            report.failures.iter().take(5).map(|failure| format!("Could not check {failure}")),
        );
        let text = printable(&lines.join("\n"));
        let result = OutdatedResult {
            outdated: &report.outdated,
            checked: report.checked,
            skipped: &report.skipped,
        };
        let data = json!(result);
        if !report.failures.is_empty() {
            bail!(ToolError::new(ErrorCode::CommandFailed, text).with(data));
        }
        Ok(ToolOutput::new(text, data))
    }

    /// Runs the commands until one fails. Gives the last one's ending, what they all printed, and
    /// the files that they changed.
    async fn carry_out(
        &self,
        context: &ToolContext,
        commands: &PackageCommands<'_>,
        tasks: &[Task],
    ) -> Result<(TaskOutput, String, Vec<RepoPath>)> {
        let environment = context.environment()?;
        let snapshot = &context.snapshot;
        let project = commands.project;
        let mut before = Vec::new();
        for path in project.files() {
            let on_disk = || read_text(&environment.workspace.repository.root, path.as_str());
            before.push((snapshot.read(&path).await?.text().cloned().or_else(on_disk), path));
        }
        // One view for all, since each command builds on what the one before it wrote.
        let view = environment.show_draft(snapshot).await?;
        let place = view.as_ref().map_or(CodeLocation::Disk, DraftViewGuard::location);
        let room = if self.action.is_change() { CHANGE_BYTES } else { LISTING_BYTES };
        let mut output = String::new();
        let mut last = None;
        for task in tasks {
            let finished = last.insert(environment.runner.run(task, place).await?);
            output += &format!("{}\n", commands.printed(finished, room.min(context.max_bytes / 2)));
            if finished.exit_code != Some(0) {
                output +=
                    &format!("`{}` exited with {}.\n", task.line(), json!(finished.exit_code));
                break;
            }
        }
        let mut changed = Vec::new();
        for (old, path) in before {
            let new = match place {
                CodeLocation::Overlay { overlay, .. } => {
                    read_text(overlay.written_layer(), path.as_str())
                }
                _ => read_text(environment.runner.root_in(place), path.as_str()),
            };
            let Some(new) = new.filter(|new| Some(new) != old.as_ref()) else { continue };
            if view.is_some() && self.action.is_change() {
                snapshot.edit(&path, new).await?;
            }
            changed.push(path);
        }
        Ok((
            last.ok_or_else(|| anyhow::anyhow!("there was no command"))?,
            output.trim().to_owned(),
            changed,
        ))
    }
}
