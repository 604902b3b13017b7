//! mypy's text, with columns, ends and error codes. Its JSON needs version 1.11, and has no ends.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::{AnalyzerDiagnostic, AnalyzerFailure, Point};
use crate::linters::harm;

static ROW: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^(.+?)(?::(\d+))?(?::(\d+))?(?::(\d+):(\d+))?: (error|note): (.*?)(?:  \[([\w-]+)\])?$",
    )
    .expect("it is valid")
});

/// Parses mypy's errors, each with the notes that follow it. Fails on one that has no line, since
/// that is about how mypy was started.
pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let mut diagnostics: Vec<AnalyzerDiagnostic> = Vec::new();
    for row in output.lines().filter_map(|line| ROW.captures(line)) {
        let number =
            |group| row.get(group).and_then(|digits| digits.as_str().parse::<usize>().ok());
        let start = Point::at(number(2), number(3));
        if &row[6] == "note" {
            if let Some(error) =
                diagnostics.last_mut().filter(|error| error.file == row[1] && error.start == start)
            {
                error.help += &format!("{}\n", &row[7]);
            }
            continue;
        }
        if start.is_none() {
            bail!(AnalyzerFailure(row[0].to_owned()));
        }
        let code = row.get(8).map(|code| code.as_str());
        // The last column is given, and a statement's end would take in its whole body.
        let end = Point::at(number(4), number(5).map(|last| last + 1))
            .filter(|_| number(4) == number(2) && number(5) > number(3));
        let diagnostic = AnalyzerDiagnostic {
            start,
            end,
            severity: harm::of_type_checker(code.unwrap_or_default()),
            ..AnalyzerDiagnostic::new(&row[1], code.map(str::to_owned), row[7].to_owned())
        };
        // The other errors with this code are in type comments, and do not stop it.
        let is_syntax = code == Some("syntax") && !row[7].contains("type comment");
        diagnostics.push(diagnostic.blocking_if(is_syntax));
    }
    Ok(diagnostics)
}
