//! `secondlook dismiss`: hides a finding and records why, or takes that back.

use anyhow::Result;
use serde_json::json;

use super::Invocation;
use super::arguments::{DismissArguments, OutputFormat};
use super::terminal::{print, print_error, print_json, safe};
use base::budget::Usage;
use base::config::DISMISSED_FILE;
use base::outcome::Outcome;
use engine::review::dismissals::{self, DismissalScope, RecordedFinding};

/// Stores or removes the dismissal, and prints the result.
pub async fn run(invocation: &Invocation, arguments: &DismissArguments) -> Outcome {
    let id = arguments.id.trim().to_lowercase();
    let result = dismiss(invocation, &id, arguments).await;
    let (text, error) = (result.as_deref().unwrap_or_default(), result.as_ref().err());
    let outcome = error.map_or(Outcome::Completed, Outcome::of_error);
    match arguments.output {
        OutputFormat::Text => print(&safe(text)),
        OutputFormat::Json => {
            print_json(&outcome.document(
                error,
                text.trim_end(),
                Usage::default(),
                json!({"id": id}),
            ));
        }
    }
    error.into_iter().for_each(print_error);
    outcome
}

async fn dismiss(
    invocation: &Invocation,
    id: &str,
    arguments: &DismissArguments,
) -> Result<String> {
    let session = invocation.session(Vec::new()).await?;
    if arguments.undo {
        let titles = dismissals::undo(&session, id)?.into_iter();
        return Ok(titles
            .map(|title| format!("No longer dismissed: {title}\n"))
            .collect::<Vec<_>>()
            .concat());
    }
    let reported = engine::findings::reported(&session, id)
        .await
        .map(|finding| RecordedFinding::new(&finding));
    let dismissal = reported.or_else(|error| dismissals::earlier(&session, id).ok_or(error))?;
    let subject = format!("{} ({})", dismissal.title, dismissal.path);
    let (scope, next) = if arguments.private {
        (DismissalScope::Private, "It is hidden from you only".to_owned())
    } else {
        (DismissalScope::Team, format!("Commit {DISMISSED_FILE} to share that"))
    };
    dismissals::dismiss(
        &session,
        dismissal,
        arguments.reason.as_deref().unwrap_or_default(),
        scope,
    )?;
    Ok(format!("Dismissed: {subject}\n{next}; `secondlook dismiss --undo {id}` takes it back.\n"))
}
