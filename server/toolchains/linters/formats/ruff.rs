//! `ruff check --output-format=json`.

use anyhow::Result;
use serde::Deserialize;

use super::{AnalyzerDiagnostic, Point, json, lines_of};

#[derive(Deserialize)]
struct Violation {
    filename: String,
    code: Option<String>,
    message: String,
    location: Option<Location>,
    end_location: Option<Location>,
    url: Option<String>,
    fix: Option<Fix>,
}

#[derive(Deserialize)]
struct Fix {
    applicability: Option<String>,
    message: Option<String>,
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
struct Edit {
    content: String,
    location: Location,
    end_location: Location,
}

#[derive(Clone, Copy, Deserialize)]
struct Location {
    row: usize,
    column: usize,
}

pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let point = |it: Location| Point::Column { line: it.row, column: it.column };
    let diagnostics = json::<Vec<Violation>>(output)?.into_iter().map(|it| {
        // Each is how some version of ruff names a syntax error.
        let is_syntax = matches!(it.code.as_deref(), None | Some("invalid-syntax" | "E999"));
        let advice = it.fix.as_ref().and_then(|fix| fix.message.clone());
        let safe = it.fix.filter(|fix| fix.applicability.as_deref() == Some("safe"));
        let edits = safe.into_iter().flat_map(|fix| fix.edits);
        let diagnostic = AnalyzerDiagnostic {
            start: it.location.map(point),
            end: it.end_location.map(point),
            help: lines_of([advice, it.url]),
            fix: edits.map(|it| (point(it.location), point(it.end_location), it.content)).collect(),
            ..AnalyzerDiagnostic::new(&it.filename, it.code, it.message)
        };
        diagnostic.blocking_if(is_syntax)
    });
    Ok(diagnostics.collect())
}
