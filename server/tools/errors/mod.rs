//! Tools for the errors that the running application recorded.

mod read_recorded_exception;
mod read_sentry_issue;

use serde_json::{Value, json};

use crate::gate::{Output, Registry};
use crate::services::incident::{Incident, UNTRUSTED};

pub fn add(registry: Registry) -> Registry {
    registry
        .with::<read_sentry_issue::ReadSentryIssue>()
        .with::<read_recorded_exception::ReadRecordedException>()
}

fn one(incident: &Incident) -> Output {
    let mut data = json!(incident);
    data["warnings"] = json!([UNTRUSTED]);
    Output::new(incident.text(), data)
}

/// `kind` is what they are called, in the plural.
fn several(kind: &str, entries: &[Value]) -> Output {
    let rows: Vec<_> = entries.iter().map(Value::to_string).collect();
    let text = match rows[..] {
        [] => format!("There are no {kind}."),
        _ => format!("{UNTRUSTED}\n\n{}", rows.join("\n")),
    };
    Output::new(text, json!({kind: entries, "warnings": [UNTRUSTED]}))
}
