//! `secondlook history`: past reviews and fixes, with what they read and cost.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::arguments::OutputFormat;
use super::{Invocation, render};
use base::outcome::Outcome;
use base::text::one_line;
use engine::history::{self, FileReading, HistoryEntry, ListedFinding};

/// The arguments of `history`.
#[derive(Args)]
pub struct HistoryArguments {
    /// Show this entry whole: what the model read, the rules, and what the verifier dropped
    id: Option<String>,
    /// How many entries to list
    #[arg(short = 'n', long, value_name = "N", default_value = "20", conflicts_with = "id")]
    limit: usize,
    /// How to print the result
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: OutputFormat,
}

/// Prints the newest entries, or one whole.
pub async fn run(invocation: &Invocation, arguments: &HistoryArguments) -> Outcome {
    let (text, fields, error) = match read(invocation, arguments).await {
        Ok((text, fields)) => (text, fields, None),
        Err(error) => (String::new(), json!({}), Some(error)),
    };
    render::print_result(&text, fields, error.as_ref(), arguments.output)
}

/// Returns the text for a person, and the fields for JSON.
async fn read(invocation: &Invocation, arguments: &HistoryArguments) -> Result<(String, Value)> {
    let session = invocation.session(Vec::new()).await?;
    if let Some(id) = &arguments.id {
        let entry = history::entry(&session, id)?;
        let mut fields = brief(&entry);
        for (name, value) in [
            ("notes", json!(entry.notes)),
            ("files", json!(entry.files)),
            ("shown", json!(entry.shown)),
            ("tool_calls", json!(entry.calls)),
            ("findings", json!(entry.findings)),
            ("dropped", json!(entry.dropped)),
        ] {
            fields[name] = value;
        }
        return Ok((whole(&entry), json!({"entry": fields})));
    }
    let mut entries = history::list(&session);
    if entries.is_empty() {
        return Ok((
            "Nothing has been reviewed or fixed here yet.\n".to_owned(),
            json!({"entries": []}),
        ));
    }
    entries.truncate(arguments.limit);
    let rows = entries.iter().map(|entry| {
        let HistoryEntry { id, kind, subject, result, usage, .. } = entry;
        let cost = match usage.estimated_cost_usd {
            None if usage.requests > 0 => "unknown".to_owned(),
            usd => format!("${:.3}", usd.unwrap_or_default()),
        };
        format!("{id}  {}  {:8}  {cost:>7}  {subject}: {result}\n", time(entry), kind.name())
    });
    Ok((
        rows.collect::<Vec<_>>().concat(),
        json!({"entries": entries.iter().map(brief).collect::<Vec<_>>()}),
    ))
}

fn brief(entry: &HistoryEntry) -> Value {
    let HistoryEntry { id, kind, subject, result, error, models, usage, .. } = entry;
    json!({
        "id": id, "time": time(entry), "kind": kind, "subject": subject, "result": result,
        "error": error, "models": models, "usage": usage,
    })
}

fn whole(entry: &HistoryEntry) -> String {
    let HistoryEntry { id, kind, subject, result, error, .. } = entry;
    let mut lines =
        vec![format!("{} {id}, {}: {subject}", kind.name(), time(entry)), result.clone()];
    lines.extend(error.iter().map(|cause| format!("Error: {cause}")));
    lines.extend(entry.notes.iter().cloned());
    if !entry.models.is_empty() {
        let models = entry.models.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        lines.push(format!("{models}: {}", render::usage(&entry.usage)));
    }
    let sections = [
        ("Changed files that the model reviewed", entry.files.iter().map(file_row).collect()),
        ("Lines in its prompts", entry.shown.clone()),
        ("Its tool calls", entry.calls.clone()),
        ("Findings", entry.findings.iter().map(finding_row).collect()),
        ("Dropped by the verifier", entry.dropped.iter().map(finding_row).collect::<Vec<_>>()),
    ];
    for (heading, rows) in sections.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        lines.push(format!("\n{heading}:"));
        lines.extend(rows.iter().map(|row| textwrap::indent(row, "  ")));
    }
    lines.join("\n") + "\n"
}

/// A changed file with its rules, in one line.
pub fn file_row(file: &FileReading) -> String {
    let cached = if file.cached { " (from the cache)" } else { "" };
    let rules = if file.rules.is_empty() {
        "no rules".to_owned()
    } else {
        format!("rules of {}", file.rules.join(", "))
    };
    one_line(&format!("{}{cached}, under {rules}", file.path))
}

fn finding_row(finding: &ListedFinding) -> String {
    let ListedFinding { id, severity, location, title, reason } = finding;
    let row = one_line(&format!("{}[{id}]: {title} ({location})", severity.name()));
    match reason.as_deref() {
        None => row,
        Some("") => format!("{row}\n  It gave no reason."),
        Some(reason) => format!("{row}\n  because: {}", one_line(reason)),
    }
}

fn time(entry: &HistoryEntry) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(entry.seconds)).to_string()
}
