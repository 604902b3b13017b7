//! Checkstyle's XML.

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::{AnalyzerDiagnostic, AnalyzerFailure, Point};
use base::finding::Severity;

/// The `<checkstyle>` element.
#[derive(Deserialize)]
struct Report {
    #[serde(default, rename = "file")]
    files: Vec<File>,
}

/// A `<file>` element.
#[derive(Deserialize)]
struct File {
    #[serde(default, rename = "@name")]
    name: String,
    #[serde(default, rename = "error")]
    errors: Vec<Entry>,
    exception: Option<String>,
}

/// An `<error>` element. Numbers are read as text, since tools write `undefined` or nothing for one
/// that they lack.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "@line")]
    line: String,
    #[serde(rename = "@column")]
    column: String,
    #[serde(rename = "@severity")]
    severity: String,
    #[serde(rename = "@message")]
    message: String,
    #[serde(rename = "@source")]
    source: Option<String>,
}

/// Parses a Checkstyle report. Fails if the report holds an exception.
pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let start = output.find("<checkstyle").context("it holds no <checkstyle> element")?;
    let report: Report = quick_xml::de::from_str(&output[start..])?;
    let mut diagnostics = Vec::new();
    for File { name, errors, exception } in report.files {
        if let Some(exception) = exception {
            bail!(AnalyzerFailure(exception));
        }
        diagnostics.extend(errors.into_iter().filter(|entry| entry.severity != "ignore").map(
            |entry| AnalyzerDiagnostic {
                start: Point::at(entry.line.parse().ok(), entry.column.parse().ok()),
                severity: if entry.severity == "info" {
                    Severity::Suggestion
                } else {
                    Severity::Warning
                },
                ..AnalyzerDiagnostic::new(&name, entry.source, entry.message)
            },
        ));
    }
    Ok(diagnostics)
}

/// Like [`parse`], but fails if phpcs crashed, which it reports as if it were a fault of the file.
pub fn parse_phpcs(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let diagnostics = parse(output)?;
    if let Some(crash) =
        diagnostics.iter().find(|diagnostic| diagnostic.rule == "Internal.Exception")
    {
        bail!(AnalyzerFailure(crash.message.clone()));
    }
    Ok(diagnostics)
}
