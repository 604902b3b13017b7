//! What the project's own analyzers found, as a report gives it.

use serde_json::Value;

/// The title of each analyzer's finding.
pub fn titles(report: &Value) -> Vec<&str> {
    of_analyzers(report).map(|it| it["title"].as_str().unwrap()).collect()
}

/// The findings that came from an analyzer.
pub fn of_analyzers(report: &Value) -> impl Iterator<Item = &Value> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.filter(|it| it["source"].as_str().unwrap().starts_with("analyzer/"))
}
