//! `secondlook upgrade`: lists outdated packages, or upgrades some.

use anyhow::Result;
use clap::Args;

use super::arguments::{ExecArguments, ModelArguments, OutputFormat};
use super::terminal::{Terminal, has_person, print, print_json, safe};
use super::{Invocation, render};
use base::job::Job;
use base::outcome::Outcome;
use base::secrets::redact;
use engine::upgrade::{UpgradeReport, UpgradeRequest};

/// The arguments of `upgrade`.
#[derive(Args)]
pub struct UpgradeArguments {
    /// NAME for its latest version, or NAME@VERSION; each gets its own worktree and budget
    #[arg(value_name = "PACKAGE", required_unless_present = "audit")]
    packages: Vec<String>,
    /// Only list the outdated direct dependencies; needs no model
    #[arg(long)]
    audit: bool,
    /// Ask to run install scripts, plugins and builds; --yes does not answer that
    #[arg(long, conflicts_with = "audit")]
    scripts: bool,
    /// Approve commands and edits
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    exec: ExecArguments,
    #[command(flatten)]
    model: ModelArguments,
}

/// Runs the audit or the upgrades, and prints the report.
pub async fn run(invocation: &Invocation, arguments: &UpgradeArguments) -> Outcome {
    let terminal = Terminal::new(arguments.yes);
    let report = work(invocation, &terminal.job(), arguments).await;
    let report = report.unwrap_or_else(UpgradeReport::failed);
    terminal.finish();
    match (arguments.model.output, report.text()) {
        (OutputFormat::Json, _) => print_json(&report.to_json(arguments.audit)),
        (OutputFormat::Text, text) if text.is_empty() => {}
        (OutputFormat::Text, text) => print(&safe(&(redact(&text) + "\n"))),
    }
    render::close(&report.usage, report.failure.as_ref());
    report.outcome()
}

async fn work(
    invocation: &Invocation,
    job: &Job,
    arguments: &UpgradeArguments,
) -> Result<UpgradeReport> {
    let session =
        invocation.session([arguments.model.flags(), arguments.exec.flags()].concat()).await?;
    let request = UpgradeRequest {
        packages: &arguments.packages,
        folder: &invocation.folder()?,
        is_audit: arguments.audit,
        runs_scripts: arguments.scripts,
        has_person: has_person() && !arguments.yes,
    };
    Ok(engine::upgrade::run(&session, job, &request).await)
}
