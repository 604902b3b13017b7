//! `secondlook ask`: has a read-only agent answer a question about a finding.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::arguments::{ModelArguments, OutputFormat};
use super::terminal::{Terminal, has_person, print, print_json, safe, text_or_stdin};
use super::{Invocation, dismiss, render};
use base::finding::Finding;
use base::job::{Frontend, Job};
use base::outcome::Outcome;
use base::text::one_line;
use engine::explain::{self, Exchange};
use engine::findings::{self, Standing, StoredFinding};
use engine::review::dismissals::{DismissalScope, RecordedFinding};
use engine::session::Session;

/// The arguments of `ask`.
#[derive(Args)]
pub struct AskArguments {
    /// The finding's id, or the start of it
    id: String,
    /// What you want to know; - reads it from stdin
    #[arg(required = true)]
    question: Vec<String>,
    #[command(flatten)]
    model: ModelArguments,
}

/// Prints the answer and, if that refutes the finding, offers to dismiss it.
pub async fn run(invocation: &Invocation, arguments: &AskArguments) -> Outcome {
    let terminal = Terminal::new(false);
    let job = terminal.job();
    let error = ask(invocation, &terminal, &job, arguments).await.err();
    terminal.finish();
    let outcome = error.as_ref().map_or(Outcome::Completed, Outcome::of_error);
    if error.is_some() && arguments.model.output == OutputFormat::Json {
        print_json(&outcome.document(error.as_ref(), "", job.budget().spent(), json!({})));
    }
    render::close(&job.budget().spent(), error.as_ref());
    outcome
}

async fn ask(
    invocation: &Invocation,
    terminal: &Terminal,
    job: &Job,
    arguments: &AskArguments,
) -> Result<()> {
    let session = invocation.session(arguments.model.flags()).await?;
    let StoredFinding { finding, standing } = findings::find(&session, &arguments.id).await?;
    standing.sentence().into_iter().for_each(|sentence| job.warn(sentence));
    let question = text_or_stdin(&arguments.question.join(" "), &session).await?;
    let Exchange { answer, refutation, .. } =
        explain::ask(&session, job, &finding, &question).await?;
    terminal.finish();
    if arguments.model.output == OutputFormat::Json {
        let fields = json!({"id": finding.id, "refutation": refutation});
        print_json(&Outcome::Completed.document(None, &answer, job.budget().spent(), fields));
        return Ok(());
    }
    print(&(render::prose(&answer) + "\n"));
    let is_settled = matches!(standing, Standing::Dismissed(_) | Standing::Fixed);
    match refutation.filter(|_| !is_settled) {
        Some(reason) if has_person() => {
            job.cancellable(offer_dismissal(&session, terminal, &finding, &reason)).await?;
        }
        Some(reason) => {
            let reason = safe(&one_line(&reason));
            let command = format!(
                "secondlook dismiss {} --reason {}",
                finding.id,
                shlex::try_quote(&reason)?
            );
            print(&format!("\nThis refutes the finding. To dismiss it:\n  {command}\n"));
        }
        None => {}
    }
    Ok(())
}

/// Asks whether to dismiss a finding that an answer has refuted. Returns whether it was dismissed.
pub async fn offer_dismissal(
    session: &Session,
    terminal: &Terminal,
    finding: &Finding,
    reason: &str,
) -> Result<bool> {
    let question =
        format!("\nThis refutes the finding: {}\nDismiss it for that reason?", one_line(reason));
    if !terminal.confirm_in_person(&question).await {
        return Ok(false);
    }
    let dismissal = vec![RecordedFinding::new(finding)];
    print(&safe(&dismiss::store(session, dismissal, reason, DismissalScope::Team)?));
    Ok(true)
}
