//! `secondlook fix`: fixes findings, an error or an issue in the files on disk.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use clap::builder::styling::{AnsiColor, Style};

use super::arguments::{FixArguments, OutputFormat};
use super::terminal::{
    BOLD, Terminal, has_person, note, print, print_json, print_raw, safe, text_or_stdin,
};
use super::{Invocation, interactive, render, undo};
use base::job::Job;
use base::outcome::Outcome;
use base::text::printable;
use engine::fix::{FixReport, FixRequest};
use engine::undo::UndoTarget;
use repo::ChangeSet;
use repo::history::Conflicts;

/// Makes, previews or undoes a fix, and prints its patch.
pub async fn run(invocation: &Invocation, arguments: FixArguments) -> Outcome {
    let terminal = Terminal::new(arguments.yes);
    let job = terminal.job();
    if arguments.interactive {
        let error = go_through(invocation, &terminal, &job, arguments).await.err();
        render::close(&job.budget().spent(), error.as_ref());
        return error.as_ref().map_or(Outcome::Completed, Outcome::of_error);
    }
    let failed = |error| FixReport { failure: Some(error), ..FixReport::default() };
    let mut report = fix(invocation, &job, &arguments).await.unwrap_or_else(failed);
    terminal.finish();

    let patch = patch(&job, &report.changes, arguments.dry_run).unwrap_or_else(|error| {
        report.failure.get_or_insert(error);
        String::new()
    });
    let names = report.changes.names();
    report.notes.extend(report.evidence.clone());
    report.notes.extend(if arguments.undo {
        None
    } else if names.is_empty() {
        report.failure.is_none().then(|| "Nothing to fix.".to_owned())
    } else if arguments.dry_run {
        Some(format!("Would change {names}."))
    } else {
        Some(format!("Changed {names}. `secondlook fix --undo` takes it back."))
    });
    let notes: String = report.notes.iter().map(|line| safe(line) + "\n").collect();
    match arguments.model.output {
        OutputFormat::Json => print_json(&report.to_json(&patch)),
        OutputFormat::Text if std::io::stdout().is_terminal() => print(&coloured(&patch)),
        OutputFormat::Text => print_raw(&patch),
    }
    // With --dry-run, stdout is for `git apply` alone.
    if arguments.dry_run || arguments.model.output == OutputFormat::Json {
        note(notes.trim_end());
    } else {
        print(&notes);
    }
    render::close(&report.usage, report.failure.as_ref());
    report.outcome()
}

async fn go_through(
    invocation: &Invocation,
    terminal: &Terminal,
    job: &Job,
    arguments: FixArguments,
) -> Result<()> {
    let session = invocation.session(arguments.model.flags()).await?;
    let FixArguments { ids, with_test, .. } = arguments;
    let request = FixRequest { ids, with_test, ..FixRequest::default() };
    Box::pin(interactive::run(&session, terminal, job, &request)).await
}

async fn fix(invocation: &Invocation, job: &Job, arguments: &FixArguments) -> Result<FixReport> {
    let session = invocation.session(arguments.model.flags()).await?;
    if arguments.undo {
        let report = engine::undo::run(&session, UndoTarget::LastFix, Conflicts::Refuse).await?;
        let notes = vec![undo::summary(&report, "the last fix")];
        return Ok(FixReport { changes: report.undone.edits, notes, ..FixReport::default() });
    }
    let error = match &arguments.error {
        Some(argument) => Some(text_or_stdin(argument, &session).await?),
        None => None,
    };
    ensure!(
        error.as_ref().is_none_or(|text| !text.trim().is_empty()),
        "--error is empty; give the message to fix"
    );
    let FixArguments { ids, all, issue, dry_run, .. } = arguments;
    let has_person = has_person() && !arguments.yes;
    let request = FixRequest {
        ids: ids.clone(),
        all: *all,
        error,
        issue: *issue,
        sentry: arguments.sentry.clone(),
        with_test: arguments.with_test,
        dry_run: *dry_run,
        has_person,
    };
    Ok(engine::fix::run(&session, job, request).await)
}

fn patch(job: &Job, changes: &ChangeSet, is_for_applying: bool) -> Result<String> {
    let shown = changes.redacted().patch()?;
    if is_for_applying && shown != changes.patch()? {
        job.warn(
            "a credential is hidden in this patch, so it will not apply; run without --dry-run",
        );
    }
    Ok(shown)
}

/// A patch as it is shown on a terminal.
pub fn coloured(patch: &str) -> String {
    let patch = printable(patch);
    let lines = patch.lines().map(|line| {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => BOLD,
            [b'+', ..] => AnsiColor::Green.on_default(),
            [b'-', ..] => AnsiColor::Red.on_default(),
            [b'@', ..] => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        format!("{style}{line}{style:#}\n")
    });
    lines.collect()
}
