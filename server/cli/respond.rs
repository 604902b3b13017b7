//! `secondlook respond`: answers a comment on a pull request.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::arguments::{ExecArguments, ModelArguments, OutputFormat, number};
use super::terminal::{Terminal, print, print_json, safe};
use super::{Invocation, render};
use base::job::Job;
use base::outcome::Outcome;
use engine::pull_request::{RespondReport, RespondRequest};
use forge::CommentKind;

/// The arguments of `respond`.
#[derive(Args)]
pub struct RespondArguments {
    /// The pull request, whose head must be checked out
    #[arg(long, value_name = "N", value_parser = number)]
    pr: u64,
    /// The comment to answer
    #[arg(long, value_name = "ID", value_parser = number)]
    comment_id: u64,
    /// Where the comment is
    #[arg(long, value_name = "TYPE", ignore_case = true)]
    comment_type: Option<CommentType>,
    /// Give the reply in the JSON, and do not post it
    #[arg(long)]
    defer_reply: bool,
    /// Approve whatever would be asked about
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    exec: ExecArguments,
    #[command(flatten)]
    model: ModelArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum CommentType {
    /// On a line of the diff
    Review,
    /// In the conversation
    Issue,
}

/// Has the agent answer the comment, and prints the reply and what became of it.
pub async fn run(invocation: &Invocation, arguments: &RespondArguments) -> Outcome {
    let terminal = Terminal::new(arguments.yes);
    let request = RespondRequest {
        number: arguments.pr,
        comment_id: arguments.comment_id,
        kind: arguments.comment_type.map(|kind| match kind {
            CommentType::Review => CommentKind::Inline,
            CommentType::Issue => CommentKind::Conversation,
        }),
        defers_reply: arguments.defer_reply,
    };
    let failed = |error| RespondReport { failure: Some(error), ..RespondReport::default() };
    let report =
        respond(invocation, &terminal.job(), arguments, &request).await.unwrap_or_else(failed);
    terminal.finish();
    match arguments.model.output {
        OutputFormat::Text => print(&safe(&summary(&report))),
        OutputFormat::Json => print_json(&report.to_json(&request)),
    }
    render::close(&report.usage, report.failure.as_ref());
    report.outcome()
}

async fn respond(
    invocation: &Invocation,
    job: &Job,
    arguments: &RespondArguments,
    request: &RespondRequest,
) -> Result<RespondReport> {
    ensure!(
        !arguments.defer_reply || arguments.model.output == OutputFormat::Json,
        "--defer-reply gives the reply as JSON; add --output json"
    );
    let session =
        invocation.session([arguments.model.flags(), arguments.exec.flags()].concat()).await?;
    Ok(engine::pull_request::respond(&session, job, request).await)
}

fn summary(report: &RespondReport) -> String {
    let lines = [Some(report.text.clone()), report.delivery(), Some(report.evidence.join("\n"))];
    let lines = lines
        .into_iter()
        .flatten()
        .chain(report.is_posted.then(|| "The reply is posted.".to_owned()));
    lines.filter(|line| !line.is_empty()).map(|line| line + "\n").collect()
}
