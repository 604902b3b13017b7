//! `secondlook review`.

use anyhow::Result;

use super::arguments::{Format, ReviewArguments};
use super::terminal::{Terminal, note, print, print_error, print_json, safe};
use super::{Invocation, render};
use crate::base::outcome::Outcome;
use crate::base::path::{RepoPath, canonical_parent};
use crate::base::task::Job;
use crate::review::Report;
use crate::session::ReviewRequest;

pub async fn run(invocation: &Invocation, arguments: ReviewArguments) -> Outcome {
    let terminal = Terminal::new("files reviewed", arguments.yes);
    let report =
        review(invocation, &terminal.job(), &arguments).await.unwrap_or_else(Report::failed);
    terminal.finish();
    match arguments.model.output {
        Format::Text => print(&render::report(&report)),
        Format::Json => {
            note(&safe(&report.text()));
            print_json(&report.to_json());
        }
    }
    report.failure.iter().for_each(print_error);
    report.outcome()
}

async fn review(invocation: &Invocation, job: &Job, arguments: &ReviewArguments) -> Result<Report> {
    let (session, folder) =
        (invocation.session(arguments.model.flags()).await?, invocation.folder()?);
    let paths = arguments.paths.iter().map(|path| {
        let path = folder.join(path);
        let path = if path.is_dir() { dunce::canonicalize(path)? } else { canonical_parent(&path) };
        Ok(RepoPath::within(session.root(), &path)?)
    });
    let request = ReviewRequest {
        scope: Some(arguments.scope()),
        paths: paths.collect::<Result<_>>()?,
        focus: arguments.focus.clone(),
        checks_only: arguments.no_model,
        fail_on: arguments.fail_on,
    };
    let report = session.review(job, &request).await;
    if (report.failure.is_none() || !report.findings.is_empty())
        && let Err(error) = session.remember(&report.findings)
    {
        job.warn(format!("`fix` will not know these findings: {error:#}"));
    }
    Ok(report)
}
