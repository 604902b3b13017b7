//! Tools that start the web application, or read its log.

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

pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<app_info::AppInfo>()
        .with::<list_routes::ListRoutes>()
        .with::<describe_route::DescribeRoute>()
        .with::<run_console::RunConsole>()
        .with::<read_log::ReadLog>()
}

/// Starts the application in a new process. The gate must have permitted `plan.shown()`.
pub async fn survey(
    desk: &ToolEnvironment,
    snapshot: &Snapshot,
    plan: &InspectionPlan,
) -> Result<AppStructure> {
    let finished = desk.run(snapshot, plan.task()).await?;
    let first = plan.read(&finished.root, &finished, &sandbox_hint(desk));
    if first.is_ok() || finished.timed_out {
        return first;
    }
    // Only now, since a stand-in could break an application that starts well on its defaults.
    let Some(task) = plan.second_try(&desk.workspace.repository.root, &desk.runtime) else {
        return first;
    };
    let finished = desk.run(snapshot, &task).await?;
    let hint = format!("{STAND_INS} {}", sandbox_hint(desk));
    let mut survey = plan.read(&finished.root, &finished, &hint)?;
    survey.warnings.push(format!("{STAND_INS} What depends on them may differ."));
    Ok(survey)
}

pub(super) fn can_start(desk: &ToolEnvironment) -> bool {
    desk.application.is_some() && desk.runtime.runs_commands()
}

/// The one that was found when the desk was set up.
fn application(desk: &ToolEnvironment) -> Result<Application, ToolError> {
    let mut settings = desk.settings.app.clone();
    settings.folder.clone_from(&desk.application);
    Application::find(&desk.workspace.repository.root, &settings).ok_or_else(|| {
        ToolError::new(ErrorCode::NotFound, "the application's files are no longer there")
    })
}

async fn survey_plan(context: &ToolContext) -> Result<InspectionPlan> {
    let desk = context.desk()?;
    application(desk)?.survey_plan(&context.snapshot, &desk.settings).await
}

pub(super) async fn survey_needs(context: &ToolContext) -> Result<Vec<Access>> {
    Ok(vec![survey_plan(context).await?.shown().access()])
}

pub(super) async fn fresh_survey(context: &ToolContext) -> Result<AppStructure> {
    survey(context.desk()?, &context.snapshot, &survey_plan(context).await?).await
}

/// What commands go without that an application often needs.
fn sandbox_hint(desk: &ToolEnvironment) -> String {
    let CommandRunner { rules, sandbox, .. } = &desk.runtime;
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

pub(super) fn notes(warnings: &[String]) -> String {
    warnings.iter().map(|warning| format!("\n[{warning}]")).collect::<Vec<_>>().concat()
}
