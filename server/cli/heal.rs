//! `secondlook heal`: runs a command, and has an agent fix it if it fails.

use std::io::Write;

use anyhow::Result;
use clap::Args;

use super::arguments::{ExecArguments, ModelArguments, OutputFormat};
use super::terminal::{Terminal, print, print_json, safe};
use super::{Invocation, fix, render};
use base::job::Job;
use base::outcome::Outcome;
use base::secrets::redact;
use engine::heal::{self, HealReport, HealRequest, HealStatus, OutputStream};

/// The arguments of `heal`.
#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct HealArguments {
    /// The program and its arguments. If it fails, it runs a second time
    #[arg(value_name = "COMMAND", last = true, required = true)]
    command: Vec<String>,
    /// Push the fix's branch, and open a pull request
    #[arg(long)]
    pr: bool,
    /// Write a small fix to this folder; any other goes to a branch
    #[arg(long)]
    apply: bool,
    /// Attempt a failure that has been attempted before
    #[arg(long)]
    again: bool,
    /// Approve what would be asked about, such as an edit to a CI workflow
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    exec: ExecArguments,
    #[command(flatten)]
    model: ModelArguments,
}

/// Runs the command, heals it if need be, and prints the report.
pub async fn run(invocation: &Invocation, arguments: &HealArguments) -> Outcome {
    let terminal = Terminal::new(arguments.yes);
    let job = if arguments.yes { terminal.job() } else { terminal.job().unattended() };
    let failed = |error| HealReport { failure: Some(error), ..HealReport::default() };
    let report = work(invocation, &job, arguments).await.unwrap_or_else(failed);
    terminal.finish();
    let patch = report.changes.redacted().patch().unwrap_or_default();
    match (arguments.model.output, report.text()) {
        (OutputFormat::Json, _) => print_json(&report.to_json(&patch)),
        (OutputFormat::Text, text) if text.is_empty() => {}
        (OutputFormat::Text, text) => {
            print(&fix::coloured(&patch));
            print(&(safe(&redact(&text)) + "\n"));
        }
    }
    render::close(&report.usage, report.failure.as_ref());
    report.outcome()
}

async fn work(invocation: &Invocation, job: &Job, arguments: &HealArguments) -> Result<HealReport> {
    let folder = &invocation.folder()?;
    let is_json = arguments.model.output == OutputFormat::Json;
    // It is the user's own command, so its output goes on as it is.
    let echo = |stream, bytes: &[u8]| {
        if stream == OutputStream::Stdout && !is_json {
            let mut stdout = std::io::stdout();
            drop(stdout.write_all(bytes).and_then(|()| stdout.flush()));
        } else {
            drop(std::io::stderr().write_all(bytes));
        }
    };
    let first =
        job.cancellable(heal::run_as_typed(&arguments.command, folder, Some(&echo))).await?;
    if first.has_passed() {
        return Ok(HealReport { status: HealStatus::Passed, ..HealReport::default() });
    }
    let session =
        invocation.session([arguments.model.flags(), arguments.exec.flags()].concat()).await?;
    let request = HealRequest {
        words: &arguments.command,
        folder,
        applies: arguments.apply,
        opens_pull_request: arguments.pr,
        is_repeat_wanted: arguments.again,
    };
    Ok(heal::run(&session, job, &request, &first).await)
}
