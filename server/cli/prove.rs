//! `secondlook prove`: tries to show one finding with a test.

use clap::Args;

use super::arguments::{ModelArguments, OutputFormat};
use super::terminal::{Terminal, note, print, print_json, safe};
use super::{Invocation, render};
use base::outcome::Outcome;
use engine::proof::{ProveReport, ProveRequest, ProveTarget};

/// The arguments of `prove`.
#[derive(Args)]
pub struct ProveArguments {
    /// The finding's id, or the start of it
    id: String,
    /// Run the test, and any other command, without asking
    #[arg(long)]
    yes: bool,
    /// Have a new test written, even if the code has not changed
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    model: ModelArguments,
}

/// Tries the finding, and prints it with its proof.
pub async fn run(invocation: &Invocation, arguments: &ProveArguments) -> Outcome {
    let terminal = Terminal::new(arguments.yes);
    let job = terminal.job();
    let request = ProveRequest {
        target: ProveTarget::Id(arguments.id.clone()),
        no_cache: arguments.no_cache,
    };
    let report = match invocation.session(arguments.model.flags()).await {
        Ok(session) => engine::proof::run(&session, &job, request).await,
        Err(error) => ProveReport { failure: Some(error), ..ProveReport::default() },
    };
    terminal.finish();
    match (arguments.model.output, &report.finding) {
        (OutputFormat::Json, _) => {
            note(&safe(&report.summary()));
            print_json(&report.to_json());
        }
        (OutputFormat::Text, Some(finding)) if report.dropped_because.is_none() => {
            print(&render::FindingPrinter::default().in_full(finding));
            let id = &finding.id;
            if finding.is_proven() {
                print(&format!(
                    "Next: `secondlook fix {id}`, with --with-test to keep the test.\n"
                ));
            } else if report.failure.is_none() {
                print(&format!(
                    "To have another test written: `secondlook prove {id} --no-cache`.\n"
                ));
            }
        }
        (OutputFormat::Text, Some(_)) => print(&(safe(&report.summary()) + "\n")),
        (OutputFormat::Text, None) => {}
    }
    render::close(&report.usage, report.failure.as_ref());
    report.outcome()
}
