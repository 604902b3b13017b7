//! `secondlook run`: gives the coding agent a task.

use anyhow::Result;
use clap::Args;

use super::arguments::{ExecArguments, ModelArguments, OutputFormat};
use super::terminal::{Terminal, has_person, print, print_json, safe, text_or_stdin};
use super::{Invocation, render};
use base::job::Job;
use base::outcome::Outcome;
use base::text::count;
use engine::coding_agent::{RunReport, RunRequest};

/// The arguments of `run`.
#[derive(Args)]
pub struct RunArguments {
    /// What to do; - reads it from stdin
    task: String,
    /// Work in a new git worktree and branch, from HEAD
    #[arg(long)]
    worktree: bool,
    /// Exit with 5 if anything that needed approval did not get it
    #[arg(long)]
    fail_on_denied: bool,
    /// Approve whatever would be asked about
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    exec: ExecArguments,
    #[command(flatten)]
    model: ModelArguments,
}

/// Runs the agent on the task, and prints its answer and what it changed.
pub async fn run(invocation: &Invocation, arguments: &RunArguments) -> Outcome {
    let terminal = Terminal::new(arguments.yes);
    let failed = |error| RunReport { failure: Some(error), ..RunReport::default() };
    let report = work(invocation, &terminal.job(), arguments).await.unwrap_or_else(failed);
    terminal.finish();
    match arguments.model.output {
        OutputFormat::Text => print(&safe(&summary(&report))),
        OutputFormat::Json => print_json(&report.to_json()),
    }
    render::close(&report.usage, report.failure.as_ref());
    report.outcome()
}

async fn work(invocation: &Invocation, job: &Job, arguments: &RunArguments) -> Result<RunReport> {
    let session =
        invocation.session([arguments.model.flags(), arguments.exec.flags()].concat()).await?;
    let request = RunRequest {
        task: text_or_stdin(&arguments.task, &session).await?,
        in_worktree: arguments.worktree,
        fails_on_denial: arguments.fail_on_denied,
        has_person: has_person() && !arguments.yes,
    };
    Ok(engine::coding_agent::run(&session, job, &request).await)
}

fn summary(report: &RunReport) -> String {
    let (added, removed) = report.changes.line_counts();
    let mut lines = Vec::from_iter((!report.text.is_empty()).then(|| format!("{}\n", report.text)));
    if !report.changes.is_empty() {
        lines.push(format!("Changed {} (+{added} -{removed}).", report.changes.names()));
    } else if report.usage.requests > 0 {
        lines.push("No text file was changed.".to_owned());
    }
    if report.undo_id.is_some() && report.worktree.is_none() {
        lines.push("`secondlook undo` takes the run back.".to_owned());
    }
    lines.extend(
        report
            .worktree
            .iter()
            .map(|(folder, branch)| format!("The work is in {folder}, on the branch {branch}.")),
    );
    lines.extend(report.pr_url.iter().map(|url| format!("Opened {url}")));
    if report.denials > 0 {
        lines.push(format!("{} for approval got none.", count(report.denials, "request")));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
