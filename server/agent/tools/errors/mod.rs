//! Tools for the errors that the running application recorded.
//!
//! One reads from Sentry and one from the application's database. Both give either one incident or
//! a list of recent ones, marked as untrusted, so their result types are here.

mod read_recorded_exception;
mod read_sentry_issue;

use serde::Serialize;
use serde_json::{Value, json};

use crate::dispatch::{ToolOutput, ToolRegistry};
use base::incident::{Incident, UNTRUSTED};

/// Registers the tools that read recorded errors.
pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<read_sentry_issue::ReadSentryIssue>()
        .with::<read_recorded_exception::ReadRecordedException>()
}

/// One recorded error in full.
#[derive(Serialize)]
struct IncidentResult<'a> {
    #[serde(flatten)]
    incident: &'a Incident,
    warnings: [&'static str; 1],
}

/// A list of recent errors.
#[derive(Serialize)]
struct IncidentListResult {
    #[serde(flatten)]
    list: IncidentList,
    warnings: [&'static str; 1],
}

/// Recent errors, under the name that their source has for them.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum IncidentList {
    Issues(Vec<Value>),
    Exceptions(Vec<Value>),
}

impl IncidentListResult {
    fn to_text(&self) -> String {
        let (kind, entries) = match &self.list {
            IncidentList::Issues(entries) => ("issues", entries),
            IncidentList::Exceptions(entries) => ("exceptions", entries),
        };
        let rows: Vec<_> = entries.iter().map(Value::to_string).collect();
        match rows[..] {
            [] => format!("There are no {kind}."),
            _ => format!("{UNTRUSTED}\n\n{}", rows.join("\n")),
        }
    }
}

fn one(incident: &Incident) -> ToolOutput {
    ToolOutput::new(incident.text(), json!(IncidentResult { incident, warnings: [UNTRUSTED] }))
}

fn several(list: IncidentList) -> ToolOutput {
    let result = IncidentListResult { list, warnings: [UNTRUSTED] };
    ToolOutput::new(result.to_text(), json!(result))
}
