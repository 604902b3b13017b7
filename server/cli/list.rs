//! `secondlook list` and `secondlook show`: the findings that reviews have stored.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::terminal::{BOLD, note, print, print_error, print_json, print_raw, safe};
use super::{Invocation, render};
use base::budget::Usage;
use base::finding::Finding;
use base::outcome::Outcome;
use base::text::{count, one_line};
use engine::explain;
use engine::findings::{self, Standing, StoredFinding, markdown};
use engine::review::dismissals;

/// The arguments of `list`.
#[derive(Args)]
pub struct ListArguments {
    /// How to print the result
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: FindingFormat,
}

/// The arguments of `show`.
#[derive(Args)]
pub struct ShowArguments {
    /// The finding's id, or the start of it
    id: String,
    #[command(flatten)]
    list: ListArguments,
}

/// The forms in which stored findings can be printed.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FindingFormat {
    Text,
    Json,
    Markdown,
}

/// A command's result in each of its formats.
#[derive(Default)]
struct Printout {
    text: String,
    markdown: String,
    fields: Value,
    /// Sentences for stderr, and for the JSON's `text`.
    notes: Vec<String>,
}

/// Prints the open findings, one to a line.
pub async fn list(invocation: &Invocation, arguments: &ListArguments) -> Outcome {
    finish(open_findings(invocation).await, arguments.output)
}

/// Prints one finding whole, with the questions that were asked about it.
pub async fn show(invocation: &Invocation, arguments: &ShowArguments) -> Outcome {
    finish(one_finding(invocation, &arguments.id).await, arguments.list.output)
}

fn finish(result: Result<Printout>, format: FindingFormat) -> Outcome {
    let (printout, error) = match result {
        Ok(printout) => (printout, None),
        Err(error) => (Printout::default(), Some(error)),
    };
    let outcome = error.as_ref().map_or(Outcome::Completed, Outcome::of_error);
    match format {
        FindingFormat::Text => print(&printout.text),
        FindingFormat::Markdown => print_raw(&printout.markdown),
        FindingFormat::Json => {
            let text = printout.notes.join("\n");
            print_json(&outcome.document(error.as_ref(), &text, Usage::default(), printout.fields));
        }
    }
    printout.notes.iter().for_each(|line| note(&safe(line)));
    error.iter().for_each(print_error);
    outcome
}

async fn open_findings(invocation: &Invocation) -> Result<Printout> {
    let session = invocation.session(Vec::new()).await?;
    let stored = findings::on_branch(&session).await?;
    let number = |has: fn(&Standing) -> bool| stored.iter().filter(|it| has(&it.standing)).count();
    let hidden = number(|standing| *standing == Standing::Hidden);
    let outdated = number(|standing| matches!(standing, Standing::Outdated(_)));
    let dismissed =
        stored.iter().filter(|stored| matches!(stored.standing, Standing::Dismissed(_)));
    let dismissed: HashSet<_> = dismissed.map(|stored| stored.finding.id.clone()).collect();
    let open = stored.into_iter().filter(|stored| stored.standing == Standing::Open);
    let open: Vec<_> = open.map(|stored| stored.finding).collect();

    let mut notes = Vec::new();
    if !session.findings.has_review().await? {
        notes.push("This branch has no review yet; run `secondlook review`.".to_owned());
    } else if open.is_empty() {
        notes.push("No open findings.".to_owned());
    }
    if hidden > 0 {
        let hidden = count(hidden, "finding");
        notes.push(format!("Not shown: {hidden} milder than `review.min_severity`."));
    }
    if outdated > 0 {
        let outdated = count(outdated, "finding");
        notes.push(format!("Not shown: {outdated} on code that has changed since; run `secondlook review --branch`."));
    }
    notes.extend(dismissals::notes_on_agents(&session, |id| dismissed.contains(id)));
    let folder = invocation.folder()?;
    let depth = folder.strip_prefix(session.root()).unwrap_or(Path::new(""));
    Ok(Printout {
        text: open.iter().map(|finding| row(finding, depth)).collect(),
        markdown: markdown::of_findings(&open),
        fields: json!({
            "findings": open.iter().map(Finding::to_json).collect::<Vec<_>>(),
            "hidden": hidden,
            "outdated": outdated,
        }),
        notes,
    })
}

/// A finding as a compiler prints an error, so that terminals and editors can jump to it. Its path
/// is from `folder`, which is given from the repository's root.
fn row(finding: &Finding, folder: &Path) -> String {
    let Finding { id, severity, title, site, .. } = finding;
    let path = Path::new(site.path.as_str());
    let shared = folder.ancestors().enumerate().find_map(|(steps, ancestor)| {
        Some("../".repeat(steps) + path.strip_prefix(ancestor).ok()?.to_str()?)
    });
    let path = shared.unwrap_or_else(|| site.path.to_string()).replace('\n', " ");
    let (start, _) = site.positions();
    let cell = site.cell_and_line().map(|(cell, _)| format!(" (cell {cell})")).unwrap_or_default();
    let proof = finding.failing_proof().map(|proof| format!(" ({})", proof.status.name()));
    let (severity, title, proof) = (severity.name(), one_line(title), proof.unwrap_or_default());
    let (line, column) = (start.line, start.column);
    safe(&format!("{path}:{line}:{column}: {severity}: {title}{cell}{proof} [{id}]")) + "\n"
}

async fn one_finding(invocation: &Invocation, id: &str) -> Result<Printout> {
    let session = invocation.session(Vec::new()).await?;
    let StoredFinding { finding, standing } = findings::find(&session, id).await?;
    let exchanges = explain::exchanges(&session, &finding.id);
    let mut text = render::whole(&finding);
    for exchange in &exchanges {
        let question = render::prose(&format!("Q: {}", exchange.question));
        text += &format!("\n{BOLD}{question}{BOLD:#}\n{}\n", render::prose(&exchange.answer));
    }
    Ok(Printout {
        text,
        markdown: markdown::of_findings(std::slice::from_ref(&finding)),
        fields: json!({"finding": finding.to_json(), "state": standing.name(), "questions": exchanges}),
        notes: standing.sentence().into_iter().collect(),
    })
}
