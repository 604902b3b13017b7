//! Tools for the project's dependencies.

mod read_package_docs;
mod run_package_manager;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};

use crate::dispatch::{ToolContext, ToolEnvironment, ToolRegistry};
use base::policy::Access;
use exec::{DraftView, Task, TaskOutput};
use repo::Content;
use toolchains::packages::{self, PackageCommands, PackageManager, PackageSteps, Project};

/// Each is a process that mostly waits for a registry.
const QUERIES_AT_ONCE: usize = 6;

pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<run_package_manager::RunPackageManager>()
        .with::<read_package_docs::ReadPackageDocs>()
}

/// What the gate must permit before these steps run.
pub fn needs(commands: &PackageCommands<'_>, steps: &PackageSteps) -> Vec<Access> {
    let mut needs = Vec::from_iter(Task::joint_access(steps.tasks.clone()));
    if commands.runs_scripts() {
        let opening = format!(
            "Let {} run install scripts, plugins and builds? They are code from the project and \
             from its packages, and have the network.",
            commands.project.title()
        );
        let lines: Vec<_> = steps.tasks.iter().map(Task::line).collect();
        needs.push(Access::consent(&opening, &lines.join("\n")));
    }
    needs
}

/// The gate must have permitted them.
pub async fn ask(
    desk: &ToolEnvironment,
    commands: &PackageCommands<'_>,
    tasks: &[Task],
) -> Result<Vec<TaskOutput>> {
    let (project, snapshot) = (commands.project, commands.snapshot);
    // Even in a dry run, Cargo writes the lock file if there is none.
    let would_write = project.manager == PackageManager::Cargo
        && !project.has_lock(&desk.workspace.repository.root);
    let stage = would_write.then(DraftView::default);
    let runs: Vec<_> =
        tasks.iter().map(|task| desk.run_on(stage.as_ref(), snapshot, task)).collect();
    let answers = futures::stream::iter(runs).buffered(QUERIES_AT_ONCE);
    answers.try_collect().await
}

/// Those nearest to `path`, which is a folder or a file in one.
async fn projects_at(
    context: &ToolContext,
    path: Option<&str>,
    manager: Option<PackageManager>,
) -> Result<Vec<Project>> {
    let path = context.target(&context.path(path.unwrap_or_default())?)?;
    let folder = match context.snapshot.read(&path).await? {
        Content::Folder | Content::Missing => path,
        _ => path.parent().unwrap_or_default(),
    };
    packages::nearest(&context.snapshot, &folder, manager).await
}
