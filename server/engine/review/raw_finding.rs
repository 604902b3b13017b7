//! A finding as the finder words it, before it is placed.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use base::finding::Severity;

/// The arguments of `submit_review`.
#[derive(Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct Submission {
    /// One or two sentences on what the change does.
    #[serde(default, deserialize_with = "if_readable")]
    #[schemars(!default, with = "String")]
    pub summary: String,
    pub findings: Vec<RawFinding>,
}

/// One finding in the words of the model, which quotes its code.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct RawFinding {
    #[serde(flatten)]
    pub place: QuotedLocation,
    #[serde(deserialize_with = "on_any_scale")]
    #[schemars(with = "String", extend("enum" = ["critical", "warning", "suggestion"]))]
    pub severity: Severity,
    /// Such as bug, security, performance or compatibility.
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default, with = "String")]
    pub category: String,
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default, with = "String")]
    pub title: String,
    pub message: String,
    pub replacement: Option<String>,
    #[serde(default, deserialize_with = "if_readable")]
    #[schemars(!default, with = "Option<Vec<Evidence>>")]
    pub related: Option<Vec<Evidence>>,
    pub rule: Option<String>,
}

/// Other code that supports a finding.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct Evidence {
    #[serde(flatten)]
    pub place: QuotedLocation,
    pub message: String,
}

/// A place in the code as a model gives it. Any part of it may be wrong.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[schemars(description = "")]
pub struct QuotedLocation {
    pub path: String,
    #[serde(default, deserialize_with = "as_hint")]
    #[schemars(!default, with = "usize")]
    pub line: usize,
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default, with = "String")]
    pub quote: String,
}

/// Reads a severity, also from the other scales that models know. On those `high` is below
/// `critical`, and a verifier may still raise it.
fn on_any_scale<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Severity, D::Error> {
    let word = String::deserialize(deserializer)?;
    match word.trim().to_lowercase().as_str() {
        "blocker" | "fatal" => Ok(Severity::Critical),
        "high" | "major" | "error" | "medium" | "moderate" | "warn" => Ok(Severity::Warning),
        "low" | "minor" | "info" | "note" | "nit" => Ok(Severity::Suggestion),
        _ => word.parse().map_err(serde::de::Error::custom),
    }
}

/// A line is only a hint, so one that cannot be read is no reason to ask again.
fn as_hint<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let written = serde_json::Value::deserialize(deserializer)?.to_string();
    Ok(written.trim_matches('"').parse().unwrap_or_default())
}

/// Reads a part that a finding can do without, so that a fault in it does not cost the finding.
fn if_readable<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_value(serde_json::Value::deserialize(deserializer)?).unwrap_or_default())
}

/// Deserializes a string, and takes `null` for an empty one.
pub fn or_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
