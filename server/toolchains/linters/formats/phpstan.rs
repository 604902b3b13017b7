//! `phpstan analyse --error-format=json`.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::Deserialize;

use super::{AnalyzerDiagnostic, AnalyzerFailure, Point, json};

/// PHPStan's whole report.
#[derive(Deserialize)]
struct Report {
    files: Files,
    /// Those that belong to no file.
    errors: Vec<String>,
}

/// The files that have errors. PHP writes an empty table as a list.
#[derive(Deserialize)]
#[serde(untagged)]
enum Files {
    ByName(BTreeMap<String, File>),
    Empty([(); 0]),
}

/// The errors of one file.
#[derive(Deserialize)]
struct File {
    messages: Vec<Message>,
}

/// One error in a file.
#[derive(Deserialize)]
struct Message {
    #[serde(rename = "message")]
    text: String,
    line: Option<isize>,
    identifier: Option<String>,
    tip: Option<String>,
}

/// Parses PHPStan's report. Fails on an error that belongs to no file, except an unused ignore
/// pattern.
pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let Report { files, errors } = json(output)?;
    let (unused_ignores, failures): (Vec<_>, Vec<_>) =
        errors.into_iter().partition(|error| error.starts_with("Ignored error"));
    if let Some(failure) = failures.into_iter().next() {
        bail!(AnalyzerFailure(failure));
    }
    // They are about the configuration, which the report does not name, so they get no finding.
    let mut diagnostics: Vec<_> =
        unused_ignores.into_iter().map(|error| AnalyzerDiagnostic::new(".", None, error)).collect();
    let Files::ByName(files) = files else { return Ok(diagnostics) };
    for (name, File { messages }) in files {
        // An error in a trait comes once for each class that uses it.
        let file = name.split(" (in context of ").next().unwrap_or(&name);
        diagnostics.extend(messages.into_iter().map(|message| {
            let is_syntax = message.identifier.as_deref() == Some("phpstan.parse")
                || message.text.starts_with("Syntax error");
            let diagnostic = AnalyzerDiagnostic {
                start: Point::at(message.line.and_then(|line| line.try_into().ok()), None),
                help: message.tip.unwrap_or_default(),
                ..AnalyzerDiagnostic::new(file, message.identifier, message.text)
            };
            diagnostic.blocking_if(is_syntax)
        }));
    }
    Ok(diagnostics)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_have_a_file_a_line_and_an_identifier() {
        let output = r#"Deprecated: something in a bootstrap file
{"totals":{"errors":0,"file_errors":3},"files":{
  "/app/src/Named.php (in context of class App\\User)":{"errors":2,"messages":[
    {"message":"Undefined variable: $nme","line":7,"ignorable":true,"tip":"Spell it out.","identifier":"variable.undefined"},
    {"message":"About the file.","line":null,"ignorable":true}]},
  "/app/src/Z.php":{"errors":1,"messages":[
    {"message":"Syntax error, unexpected '}' on line 3","line":3,"ignorable":false,"identifier":"phpstan.parse"}]}},
"errors":[]}"#;
        let found = parse(output).unwrap();
        let found: Vec<_> = found
            .iter()
            .map(|diagnostic| {
                (
                    &*diagnostic.file,
                    diagnostic.start,
                    &*diagnostic.rule,
                    &*diagnostic.help,
                    diagnostic.is_blocking,
                )
            })
            .collect();
        assert_eq!(
            found,
            [
                (
                    "/app/src/Named.php",
                    Some(Point::Line(7)),
                    "variable.undefined",
                    "Spell it out.",
                    false
                ),
                ("/app/src/Named.php", None, "", "", false),
                ("/app/src/Z.php", Some(Point::Line(3)), "phpstan.parse", "", true),
            ]
        );
    }

    #[test]
    fn no_errors_are_written_in_two_ways_and_a_crash_is_neither() {
        for files in ["[]", "{}"] {
            assert!(
                parse(&format!(r#"{{"totals":{{}},"files":{files},"errors":[]}}"#))
                    .unwrap()
                    .is_empty()
            );
        }
        let crash = parse(r#"{"totals":{},"files":[],"errors":["Internal error: out of luck"]}"#);
        assert_eq!(crash.unwrap_err().to_string(), "Internal error: out of luck");
    }
}
