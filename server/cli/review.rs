//! `secondlook review`: reviews a change, and stores the findings for `fix` and for editors.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use super::arguments::{ReviewArguments, ReviewFormat};
use super::terminal::{
    Terminal, note, print, print_error, print_json, print_raw, safe, text_or_stdin,
};
use super::{Invocation, annotations, dry_run, index, render, sarif};
use base::job::Job;
use base::outcome::Outcome;
use base::path::{RepoPath, canonical_parent};
use base::text::Text;
use engine::findings::markdown;
use engine::review::{NextStep, ReviewReport, ReviewRequest};
use engine::session::Session;

/// Runs the review, showing each finding as it comes, and prints the report in the chosen format.
pub async fn run(invocation: &Invocation, arguments: ReviewArguments) -> Outcome {
    let terminal = Terminal::new(arguments.yes);
    let format = arguments.model.output;
    let job = terminal.job();
    let printer = Arc::new(Mutex::new(render::FindingPrinter::for_job(&job)));
    let early = Arc::clone(&printer);
    terminal.show_findings(move |finding| match format {
        ReviewFormat::Text => print(&early.lock().in_full(finding)),
        _ => note(&render::brief(finding)),
    });
    let reviewed = review(invocation, &job, &arguments).await;
    let (report, next) = reviewed.unwrap_or_else(|error| (ReviewReport::failed(error), None));
    terminal.finish();
    if let Some(preview) = &report.preview {
        match format {
            ReviewFormat::Json => print_json(&dry_run::to_json(&report, preview)),
            _ => print(&safe(&dry_run::text(&report, preview))),
        }
        return Outcome::Completed;
    }
    if format != ReviewFormat::Text {
        note(&safe(&report.text()));
    }
    match format {
        ReviewFormat::Text => {
            print(&printer.lock().remaining(&report.findings));
            print(&render::conclusion(&report, next.as_deref()));
        }
        ReviewFormat::Json => print_json(&report.to_json()),
        ReviewFormat::Markdown => print_raw(&markdown::of_review(&report)),
        ReviewFormat::Sarif => print_json(&sarif::log(&report)),
        ReviewFormat::Github => print_raw(&annotations::github(&report)),
        ReviewFormat::Gitlab => print_json(&annotations::gitlab(&report)),
    }
    report.failure.iter().for_each(print_error);
    report.outcome()
}

/// The text of `--intent` and of `--intent-file`, if either was given.
async fn intent(
    session: &Session,
    folder: &Path,
    arguments: &ReviewArguments,
) -> Result<Option<String>> {
    let mut parts = Vec::from_iter(arguments.intent.clone());
    match &arguments.intent_file {
        Some(name) if name == "-" => parts.push(text_or_stdin("-", session).await?),
        Some(name) => {
            let bytes = std::fs::read(folder.join(name));
            let bytes = bytes.with_context(|| format!("cannot read {}", name.display()))?;
            let text =
                Text::decode(&bytes).with_context(|| format!("{} is not text", name.display()))?;
            parts.push(text.as_str().to_owned());
        }
        None => {}
    }
    Ok((!parts.is_empty()).then(|| parts.join("\n\n")))
}

/// Returns the report, and the advice on what to do next.
async fn review(
    invocation: &Invocation,
    job: &Job,
    arguments: &ReviewArguments,
) -> Result<(ReviewReport, Option<String>)> {
    ensure!(
        !arguments.dry_run
            || matches!(arguments.model.output, ReviewFormat::Text | ReviewFormat::Json),
        "--dry-run has no findings to print; give it --output text or json"
    );
    let session = invocation.session(arguments.model.flags()).await?;
    let folder = invocation.folder()?;
    let paths = arguments.paths.iter().map(|path| {
        let path = folder.join(path);
        let path = if path.is_dir() { dunce::canonicalize(path)? } else { canonical_parent(&path) };
        Ok(RepoPath::within(session.root(), &path)?)
    });
    let request = ReviewRequest {
        scope: Some(arguments.scope()),
        pull: arguments.pull(),
        paths: paths.collect::<Result<_>>()?,
        focus: arguments.focus.clone(),
        intent: intent(&session, &folder, arguments).await?,
        issue: arguments.issue,
        checks_only: arguments.no_model,
        no_analyzers: arguments.no_analyzers,
        no_cache: arguments.no_cache,
        prove: arguments.prove,
        fail_on: arguments.fail_on,
        is_dry_run: arguments.dry_run,
        ..ReviewRequest::default()
    };
    let report = engine::review::run(&session, job, &request).await;
    if arguments.dry_run {
        return Ok((report, None));
    }
    if let Err(error) = session.findings.save(&report) {
        job.warn(format!("`fix` and editors will not know these findings: {error:#}"));
        return Ok((report, None));
    }
    let next = NextStep::after(&session, &report).map(|step| index::advice(&report, &step));
    Ok((report, next))
}
