//! `pyright --outputjson`.

use anyhow::Result;
use serde::Deserialize;

use super::{AnalyzerDiagnostic, Point, json};
use crate::linters::harm;
use base::finding::Severity;

/// Pyright's whole report.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    general_diagnostics: Vec<Entry>,
}

/// One problem that pyright found.
#[derive(Deserialize)]
struct Entry {
    file: String,
    severity: String,
    message: String,
    range: Option<Range>,
    rule: Option<String>,
}

/// The start and the exclusive end of a problem.
#[derive(Clone, Copy, Deserialize)]
struct Range {
    start: Position,
    end: Position,
}

/// A line and a column, both from 0.
#[derive(Clone, Copy, Deserialize)]
struct Position {
    line: usize,
    character: usize,
}

/// Parses pyright's report.
pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let point = |at: Position| Point::Column { line: at.line + 1, column: at.character + 1 };
    let entries = json::<Report>(output)?.general_diagnostics.into_iter();
    let diagnostics =
        entries.map(|Entry { file, severity, message, range, rule }| AnalyzerDiagnostic {
            start: range.map(|range| point(range.start)),
            end: range.map(|range| point(range.end)),
            severity: match severity.as_str() {
                "error" => harm::of_type_checker(rule.as_deref().unwrap_or_default()),
                "warning" => Severity::Warning,
                _ => Severity::Suggestion,
            },
            // It indents its reasons with no-break spaces.
            ..AnalyzerDiagnostic::new(&file, rule, message.replace('\u{a0}', " "))
        });
    Ok(diagnostics.collect())
}
