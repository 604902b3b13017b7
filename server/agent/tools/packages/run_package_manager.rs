use anyhow::{Result, bail};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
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

/// Of each command. An install's last lines tell how it went.
const CHANGE_BYTES: usize = 4_000;
const LISTING_BYTES: usize = 30_000;
const NOT_INSTALLED: &str = "Only manifests and lock files change here. Nothing was installed, so \
                             tests still see the earlier packages.";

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

#[async_trait]
impl Tool for RunPackageManager {
    const NAME: &'static str = "run_package_manager";
    const DESCRIPTION: &'static str = "Runs the project's package manager, with install scripts off. `update` stays within the manifest's ranges; `add` changes them.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(desk: &ToolEnvironment) -> bool {
        desk.runtime.runs_commands()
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
            if context.desk()?.staging.is_some() {
                notes.push(NOT_INSTALLED.to_owned());
            } else if !commands.runs_scripts() {
                notes.push("Install scripts and builds were off.".to_owned());
            }
        }
        let text = format!("{output}\n{}", notes.join("\n")).trim().to_owned();
        let data = json!({
            "manager": project.manager,
            "folder": project.folder.to_string(),
            "exit_code": finished.exit_code,
            "output": output,
            "changed": changed,
            "warnings": notes,
        });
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
            let names: Vec<_> = found.iter().map(|it| it.manager.name()).collect();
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
        let desk = context.desk()?;
        let runs_scripts = self.scripts && self.action.is_change();
        PackageCommands::new(&context.snapshot, &desk.runtime, project, runs_scripts).await
    }

    fn specs(&self) -> Result<Vec<PackageSpec>, ToolError> {
        self.packages.iter().map(|it| PackageSpec::parse(it)).collect()
    }

    /// What is installed on a stage would be lost with it, and the user would never get it.
    async fn steps(
        &self,
        context: &ToolContext,
        commands: &PackageCommands<'_>,
    ) -> Result<PackageSteps> {
        let (packages, is_on_paper) = (&self.specs()?, context.desk()?.staging.is_some());
        commands
            .steps(&PackageRequest { action: self.action, packages, is_dev: self.dev, is_on_paper })
            .await
    }

    async fn queries(&self, commands: &PackageCommands<'_>) -> Result<Vec<RegistryQuery>> {
        let (project, mut wanted) = (commands.project, Vec::new());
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
        let answers = super::ask(context.desk()?, commands, &tasks).await?;
        let survey = commands.survey(&queries, &answers);
        let mut lines: Vec<_> = survey.outdated.iter().map(Outdated::text).collect();
        lines.push(format!(
            "{} outdated, of {}.",
            lines.len(),
            count(survey.checked, "direct package")
        ));
        lines.extend(survey.skipped.iter().cloned());
        lines.extend(survey.failures.iter().take(5).map(|it| format!("Could not check {it}")));
        let text = printable(&lines.join("\n"));
        let data = json!({"outdated": survey.outdated, "checked": survey.checked, "skipped": survey.skipped});
        if !survey.failures.is_empty() {
            bail!(ToolError::new(ErrorCode::CommandFailed, text).with(data));
        }
        Ok(ToolOutput::new(text, data))
    }

    /// Gives the last command's ending, what they all printed, and the files that they changed.
    async fn carry_out(
        &self,
        context: &ToolContext,
        commands: &PackageCommands<'_>,
        tasks: &[Task],
    ) -> Result<(TaskOutput, String, Vec<RepoPath>)> {
        let (desk, snapshot, project) = (context.desk()?, &context.snapshot, commands.project);
        let mut before = Vec::new();
        for path in project.files() {
            let on_disk = || read_text(&desk.workspace.repository.root, path.as_str());
            before.push((snapshot.read(&path).await?.text().cloned().or_else(on_disk), path));
        }
        // One scene for all, since each command builds on what the one before it wrote.
        let scene = desk.scene(snapshot).await?;
        let place = scene.as_ref().map_or(CodeLocation::Disk, DraftViewGuard::place);
        let room = if self.action.is_change() { CHANGE_BYTES } else { LISTING_BYTES };
        let (mut output, mut last) = (String::new(), None);
        for task in tasks {
            let finished = last.insert(desk.runtime.run(task, place).await?);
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
                _ => read_text(desk.runtime.root_in(place), path.as_str()),
            };
            let Some(new) = new.filter(|new| Some(new) != old.as_ref()) else { continue };
            if scene.is_some() && self.action.is_change() {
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
