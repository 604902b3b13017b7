//! Tools that start the web application, or read its log.
//!
//! `app_info`, `list_routes` and `describe_route` each inspect the application in a new process, so
//! they see the code as it is now. An inspection never uses the database, so the application can
//! start with no credential and no network. `generated` finds the files that `run_console` wrote,
//! and `log_tail` reads a log backwards for `read_log`.

mod app_info;
mod describe_route;
mod generated;
mod list_routes;
mod log_tail;
mod read_log;
mod run_console;

use anyhow::Result;

use crate::dispatch::{ToolContext, ToolEnvironment, ToolRegistry};
use base::policy::{Access, Permission};
use base::tool_error::{ErrorCode, ToolError};
use exec::CommandRunner;
use repo::Snapshot;
use toolchains::webapp::{AppStructure, Application, InspectionPlan};

const STAND_INS: &str = "It failed without the variables of `.env`, and was started again with \
    example values and placeholders for them.";

/// Registers the web application's tools.
pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<app_info::AppInfo>()
        .with::<list_routes::ListRoutes>()
        .with::<describe_route::DescribeRoute>()
        .with::<run_console::RunConsole>()
        .with::<read_log::ReadLog>()
}

/// Starts the application in a new process, and reads its routes, models and packages. The
/// dispatcher must have permitted `plan.shown()`.
pub async fn inspect(
    environment: &ToolEnvironment,
    snapshot: &Snapshot,
    plan: &InspectionPlan,
) -> Result<AppStructure> {
    let finished = environment.run(snapshot, plan.task()).await?;
    let first = plan.read(&finished.root, &finished, &sandbox_hint(environment));
    if first.is_ok() || finished.timed_out {
        return first;
    }
    // Only now, since a stand-in could break an application that starts well on its defaults.
    let Some(task) = plan.second_try(&environment.workspace.repository.root, &environment.runner)
    else {
        return first;
    };
    let finished = environment.run(snapshot, &task).await?;
    let hint = format!("{STAND_INS} {}", sandbox_hint(environment));
    let mut structure = plan.read(&finished.root, &finished, &hint)?;
    structure.warnings.push(format!("{STAND_INS} What depends on them may differ."));
    Ok(structure)
}

/// Whether there is a known application, and commands may run.
pub(super) fn can_start(environment: &ToolEnvironment) -> bool {
    environment.application.is_some() && environment.runner.runs_commands()
}

/// The application that was found when the environment was set up.
fn application(environment: &ToolEnvironment) -> Result<Application, ToolError> {
    let mut settings = environment.settings.app.clone();
    settings.folder.clone_from(&environment.application);
    Application::find(&environment.workspace.repository.root, &settings).ok_or_else(|| {
        ToolError::new(ErrorCode::NotFound, "the application's files are no longer there")
    })
}

async fn inspection_plan(context: &ToolContext) -> Result<InspectionPlan> {
    let environment = context.environment()?;
    application(environment)?.inspection_plan(&context.snapshot, &environment.settings).await
}

/// What the dispatcher must permit before [`inspect_now`].
pub(super) async fn inspection_needs(context: &ToolContext) -> Result<Vec<Access>> {
    Ok(vec![inspection_plan(context).await?.shown().access()])
}

/// Plans and runs an inspection of the application in the call's snapshot.
pub(super) async fn inspect_now(context: &ToolContext) -> Result<AppStructure> {
    inspect(context.environment()?, &context.snapshot, &inspection_plan(context).await?).await
}

/// What commands go without that an application often needs.
fn sandbox_hint(environment: &ToolEnvironment) -> String {
    let CommandRunner { rules, sandbox, .. } = &environment.runner;
    let mut hint = "If it lacks a setting: a variable reaches it only if it is both exported to \
        secondlook and listed in `exec.pass_env`"
        .to_owned();
    hint += if sandbox.level.is_enforced() {
        ", and the sandbox hides `.env` and key files."
    } else {
        "."
    };
    if rules.has_sandbox && !rules.allows(Permission::Network) {
        hint += " If it lacks a service: there is no network without `--permission-mode trusted`.";
    }
    hint
}

/// Formats warnings for an agent, each in brackets on a new line.
pub(super) fn notes(warnings: &[String]) -> String {
    warnings.iter().map(|warning| format!("\n[{warning}]")).collect::<Vec<_>>().concat()
}
