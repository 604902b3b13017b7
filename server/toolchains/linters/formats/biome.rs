//! `biome lint --reporter=github`. Its JSON is experimental, and differs from version to version.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::{AnalyzerDiagnostic, AnalyzerFailure, Point};
use base::finding::Severity;

static ROW: LazyLock<Regex> = LazyLock::new(|| {
    let place = r"line=(\d+),endLine=(\d+),col=(\d+),endColumn=(\d+)";
    Regex::new(&format!("^::(error|warning|notice) title=([^,]*),file=(.+?),{place}::(.*)"))
        .expect("it is valid")
});

/// Parses Biome's annotations. Fails on an error in Biome or in its configuration.
pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let mut diagnostics = Vec::new();
    for row in output.lines().filter_map(|line| ROW.captures(line)) {
        let point = |line: usize, column: usize| {
            Point::at(row[line].parse().ok(), row[column].parse().ok())
        };
        let (level, category) = (&row[1], &row[2]);
        let message = percent_decode_str(&row[8]).decode_utf8_lossy().into_owned();
        let is_failure = ["internalError", "configuration", "deserialize"]
            .iter()
            .any(|kind| category.starts_with(kind));
        if is_failure && level == "error" {
            bail!(AnalyzerFailure(message));
        }
        let rule = category.strip_prefix("lint/").unwrap_or(category);
        let diagnostic = AnalyzerDiagnostic {
            start: point(4, 6),
            end: point(5, 7),
            severity: if level == "error" { Severity::Warning } else { Severity::Suggestion },
            ..AnalyzerDiagnostic::new(
                &percent_decode_str(&row[3]).decode_utf8_lossy(),
                Some(rule.to_owned()),
                message,
            )
        };
        diagnostics.push(diagnostic.blocking_if(category == "parse"));
    }
    Ok(diagnostics)
}
