//! `ruff check --output-format=json`.

use anyhow::Result;
use serde::Deserialize;

use super::{AnalyzerDiagnostic, Point, json, lines_of};

/// One problem that ruff found.
#[derive(Deserialize)]
struct Violation {
    filename: String,
    cell: Option<usize>,
    code: Option<String>,
    message: String,
    location: Option<Location>,
    end_location: Option<Location>,
    url: Option<String>,
    fix: Option<Fix>,
}

/// The fix that ruff offers for a violation.
#[derive(Deserialize)]
struct Fix {
    applicability: Option<String>,
    message: Option<String>,
    edits: Vec<Edit>,
}

/// One replacement of a fix.
#[derive(Deserialize)]
struct Edit {
    content: String,
    location: Location,
    end_location: Location,
}

/// A line and a column, both from 1.
#[derive(Clone, Copy, Deserialize)]
struct Location {
    row: usize,
    column: usize,
}

/// Parses ruff's report, keeping only the fixes that it calls safe.
pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let point = |location: Location| Point::Column { line: location.row, column: location.column };
    let diagnostics = json::<Vec<Violation>>(output)?.into_iter().map(|violation| {
        // Each is how some version of ruff names a syntax error.
        let is_syntax = matches!(violation.code.as_deref(), None | Some("invalid-syntax" | "E999"));
        let advice = violation.fix.as_ref().and_then(|fix| fix.message.clone());
        let safe = violation.fix.filter(|fix| fix.applicability.as_deref() == Some("safe"));
        let edits = safe.into_iter().flat_map(|fix| fix.edits);
        let diagnostic = AnalyzerDiagnostic {
            cell: violation.cell,
            start: violation.location.map(point),
            end: violation.end_location.map(point),
            help: lines_of([advice, violation.url]),
            fix: edits
                .map(|edit| (point(edit.location), point(edit.end_location), edit.content))
                .collect(),
            ..AnalyzerDiagnostic::new(&violation.filename, violation.code, violation.message)
        };
        diagnostic.blocking_if(is_syntax)
    });
    Ok(diagnostics.collect())
}
