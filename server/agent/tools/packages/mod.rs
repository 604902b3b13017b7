//! Tools for the project's dependencies.
//!
//! `toolchains::packages` plans a package manager's commands and reads their output; the tools here
//! declare and run them. Upgrades run the same commands, through [`needs`] and [`ask`].

mod read_dependency;
mod read_package_docs;
mod run_package_manager;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};

pub use self::read_dependency::add_dependency_reader;
use crate::dispatch::{ToolContext, ToolEnvironment, ToolRegistry};
use base::policy::Access;
use exec::{DraftView, Task, TaskOutput};
use repo::Content;
use toolchains::packages::{self, PackageCommands, PackageManager, PackageSteps, Project};

/// How many registry queries run together. Each is a process that mostly waits.
const QUERIES_AT_ONCE: usize = 6;

/// Registers the package tools.
pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<run_package_manager::RunPackageManager>()
        .with::<read_package_docs::ReadPackageDocs>()
}

/// What the dispatcher must permit before these steps run.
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

/// Runs registry queries, several at a time, and gives their outputs in order. The dispatcher must
/// have permitted them.
pub async fn ask(
    environment: &ToolEnvironment,
    commands: &PackageCommands<'_>,
    tasks: &[Task],
) -> Result<Vec<TaskOutput>> {
    let project = commands.project;
    let snapshot = commands.snapshot;
    // Even in a dry run, Cargo writes the lock file if there is none.
    let would_write = project.manager == PackageManager::Cargo
        && !project.has_lock(&environment.workspace.repository.root);
    let view = would_write.then(DraftView::default);
    let runs: Vec<_> =
        tasks.iter().map(|task| environment.run_on(view.as_ref(), snapshot, task)).collect();
    let answers = futures::stream::iter(runs).buffered(QUERIES_AT_ONCE);
    answers.try_collect().await
}

/// The projects nearest to `path`, which is a folder or a file in one.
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
