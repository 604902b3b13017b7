//! `secondlook undo`: lists the undo history, or takes a change back.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::Invocation;
use super::arguments::OutputFormat;
use super::terminal::{print, print_error, print_json, safe};
use base::budget::Usage;
use base::outcome::Outcome;
use engine::session::{OpenBuffers, Session};
use engine::undo::{UndoReport, UndoTarget};
use repo::git::Repository;
use repo::history::{Conflicts, UndoEntry, UndoHistory, UndoLabel, summarize};

const LISTED: usize = 20;

/// The flags of `secondlook undo`.
#[derive(Args)]
pub struct UndoArguments {
    /// The change to take back, by the id that --list prints [default: the last]
    id: Option<String>,
    /// Show the last 20 changes, newest first
    #[arg(long, conflicts_with_all = ["id", "force"])]
    list: bool,
    /// Restore a file even if it has since been changed on the same lines
    #[arg(long)]
    force: bool,
    /// How to print the result
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: OutputFormat,
}

/// Lists the history or takes a change back, and prints the result.
pub async fn run(invocation: &Invocation, arguments: &UndoArguments) -> Outcome {
    let (text, fields, error) = match list_or_undo(invocation, arguments).await {
        Ok((text, fields)) => (text, fields, None),
        Err(error) => (String::new(), json!({}), Some(error)),
    };
    let outcome = error.as_ref().map_or(Outcome::Completed, Outcome::of_error);
    match arguments.output {
        OutputFormat::Json => {
            print_json(&outcome.document(error.as_ref(), &text, Usage::default(), fields));
        }
        OutputFormat::Text if error.is_none() => print(&(safe(&text) + "\n")),
        OutputFormat::Text => {}
    }
    error.iter().for_each(print_error);
    outcome
}

/// Sentences that say what an undo did. `subject` names the change.
pub fn summary(report: &UndoReport, subject: &str) -> String {
    let undoing = &report.undone.undoing;
    let paths = undoing.paths();
    let mut lines = Vec::new();
    if !paths.is_empty() {
        lines.push(format!("Undid {subject} in {}.", summarize(&paths)));
        lines.push(format!("`secondlook undo {}` brings it back.", undoing.label.id));
    } else if report.undone.unsaved.is_empty() {
        lines.push(format!("Nothing was changed: {subject} had been taken back already."));
    }
    if !report.undone.unsaved.is_empty() {
        lines.push(format!("No copy was saved of {}.", summarize(&report.undone.unsaved)));
    }
    lines.join("\n")
}

/// Returns the text for a person, and the fields for JSON.
async fn list_or_undo(
    invocation: &Invocation,
    arguments: &UndoArguments,
) -> Result<(String, Value)> {
    let session = session(invocation).await?;
    if arguments.list {
        let mut entries = engine::undo::list(&session).await?;
        entries.truncate(LISTED);
        let rows: Vec<_> = entries.iter().map(row).collect();
        let text =
            if rows.is_empty() { "There is nothing to undo.".to_owned() } else { rows.join("\n") };
        return Ok((text, json!({"changes": entries.iter().map(to_json).collect::<Vec<_>>()})));
    }
    let target = arguments.id.clone().map_or(UndoTarget::Last, UndoTarget::Id);
    let conflicts = if arguments.force { Conflicts::Overwrite } else { Conflicts::Refuse };
    let report = engine::undo::run(&session, target, conflicts).await?;
    let UndoLabel { origin, description, .. } = &report.entry.label;
    let subject = match description.as_str() {
        "" => format!("the {}", origin.noun()),
        _ => format!("the {} \"{description}\"", origin.noun()),
    };
    let undoing = &report.undone.undoing;
    let paths = undoing.paths();
    let fields = json!({
        "undone": to_json(&report.entry),
        "redo_id": (!paths.is_empty()).then_some(&undoing.label.id),
        "files_changed": paths,
        "files_not_saved": report.undone.unsaved,
    });
    Ok((summary(&report, &subject), fields))
}

/// An MCP workspace need not be a repository. Its history is found from any folder inside it.
async fn session(invocation: &Invocation) -> Result<Session> {
    let folder = invocation.folder()?;
    let found = Repository::for_workspace(&folder).await?;
    let top = if found.is_repo() {
        found.top()
    } else {
        folder.ancestors().find(|top| UndoHistory::exists(top)).unwrap_or(&folder)
    };
    let repository = Repository::for_workspace(top).await?;
    Ok(Session::new(repository, invocation.overrides(Vec::new()), OpenBuffers::default()))
}

fn row(entry: &UndoEntry) -> String {
    let UndoLabel { id, origin, description, .. } = &entry.label;
    let time = humantime::format_rfc3339_seconds(entry.time);
    format!("{id}  {time}  {:6}  {description} ({})", origin.name(), summarize(&entry.paths()))
}

fn to_json(entry: &UndoEntry) -> Value {
    json!({
        "id": entry.label.id,
        "time": humantime::format_rfc3339_seconds(entry.time).to_string(),
        "origin": entry.label.origin,
        "description": entry.label.description,
        "files": entry.paths(),
    })
}
