//! Tools for the errors that the running application recorded.

mod read_recorded_exception;
mod read_sentry_issue;

use serde_json::{Value, json};

use crate::dispatch::{ToolOutput, ToolRegistry};
use base::incident::{Incident, UNTRUSTED};

pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<read_sentry_issue::ReadSentryIssue>()
        .with::<read_recorded_exception::ReadRecordedException>()
}

fn one(incident: &Incident) -> ToolOutput {
    let mut data = json!(incident);
    data["warnings"] = json!([UNTRUSTED]);
    ToolOutput::new(incident.text(), data)
}

/// `kind` is what they are called, in the plural.
fn several(kind: &str, entries: &[Value]) -> ToolOutput {
    let rows: Vec<_> = entries.iter().map(Value::to_string).collect();
    let text = match rows[..] {
        [] => format!("There are no {kind}."),
        _ => format!("{UNTRUSTED}\n\n{}", rows.join("\n")),
    };
    ToolOutput::new(text, json!({kind: entries, "warnings": [UNTRUSTED]}))
}
