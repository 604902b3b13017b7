//! `go vet -json` and golangci-lint's JSON. Both quote the compiler where a package does not build.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;
use serde::Deserialize;

use super::{AnalyzerDiagnostic, AnalyzerFailure, Point, json};

static POSITION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:vet(?:\.exe)?: )?(\S.*?):(\d+)(?::(\d+))?(?:$|: (.*))").expect("it is valid")
});

/// What Go says at an import whose module is not on this machine, which is no fault of the code.
const NOT_DOWNLOADED: [&str; 2] = ["GOPROXY=off", "read-only file system"];

/// What `go vet` found in some packages: by package, and then by the name of its check.
type VetReport = BTreeMap<String, BTreeMap<String, VetResult>>;

/// What one of vet's checks said of one package.
#[derive(Deserialize)]
#[serde(untagged)]
enum VetResult {
    Found(Vec<VetEntry>),
    Failed { error: String },
}

/// One problem that vet found. Its positions are `file:line:column`.
#[derive(Deserialize)]
struct VetEntry {
    posn: String,
    #[serde(default)]
    end: String,
    message: String,
}

/// The whole output of golangci-lint.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct LintOutput {
    issues: Option<Vec<Issue>>,
    report: LintReport,
}

/// What golangci-lint says of its own run.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct LintReport {
    error: Option<String>,
}

/// One problem that one of its linters found.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issue {
    from_linter: String,
    text: String,
    pos: IssuePosition,
}

/// Where an issue starts. The column is 0 if the linter gives none.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct IssuePosition {
    filename: String,
    line: usize,
    column: usize,
}

/// Parses both streams of `go vet`, since its JSON goes to stderr before Go 1.26.
pub fn parse_vet(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let mut diagnostics = compile_errors(output)?;
    let lines = std::iter::once(0).chain(output.match_indices('\n').map(|(at, _)| at + 1));
    for rest in lines.map(|at| &output[at..]).filter(|rest| rest.starts_with('{')) {
        let report = VetReport::deserialize(&mut serde_json::Deserializer::from_str(rest))?;
        for (check, result) in report.into_values().flatten() {
            let entries = match result {
                VetResult::Found(entries) => entries,
                VetResult::Failed { error } => bail!(AnalyzerFailure(error)),
            };
            diagnostics.extend(entries.into_iter().filter_map(|entry| {
                let (file, start, _) = position(&entry.posn)?;
                Some(AnalyzerDiagnostic {
                    start,
                    end: position(&entry.end).and_then(|(_, end, _)| end),
                    ..AnalyzerDiagnostic::new(file, Some(check.clone()), entry.message)
                })
            }));
        }
    }
    Ok(diagnostics)
}

/// Parses both streams of golangci-lint. Fails if one of its linters did.
pub fn parse_golangci(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    if output.contains("Error: unknown flag: ") {
        let cause = "its version does not fit the configuration, which says `version: \"2\"` for version 2 only";
        bail!(AnalyzerFailure(cause.to_owned()));
    }
    let LintOutput { issues, report } = json(output)?;
    let mut diagnostics = Vec::new();
    for Issue { from_linter, text, pos } in issues.unwrap_or_default() {
        let is_compiler = from_linter == "typecheck";
        let quoted = if is_compiler { compile_errors(&text)? } else { Vec::new() };
        if quoted.is_empty() {
            let rule = (!is_compiler).then_some(from_linter);
            let diagnostic = AnalyzerDiagnostic {
                start: Point::at(Some(pos.line), Some(pos.column)),
                ..AnalyzerDiagnostic::new(&pos.filename, rule, text)
            };
            diagnostics.push(diagnostic.blocking_if(is_compiler));
        }
        diagnostics.extend(quoted);
    }
    match report.error.filter(|error| !error.is_empty()) {
        Some(error) if !diagnostics.iter().any(|diagnostic| diagnostic.is_blocking) => {
            bail!(AnalyzerFailure(error))
        }
        _ => Ok(diagnostics),
    }
}

/// The compiler's errors in a text, each with the indented lines below it.
fn compile_errors(text: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let mut errors = Vec::new();
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        if !line.starts_with('\t') && NOT_DOWNLOADED.iter().any(|words| line.contains(words)) {
            bail!(AnalyzerFailure(format!("run `go mod download`: {line}")));
        }
        let Some((file, start, message)) = position(line).filter(|(file, ..)| !file.contains(": "))
        else {
            continue;
        };
        let details = std::iter::from_fn(|| lines.next_if(|next| next.starts_with('\t')));
        let message =
            [message].into_iter().chain(details.map(str::trim)).collect::<Vec<_>>().join("\n");
        errors.push(
            AnalyzerDiagnostic { start, ..AnalyzerDiagnostic::new(file, None, message) }
                .blocking_if(true),
        );
    }
    Ok(errors)
}

/// The file and the point at the start of a line, and the message after them.
fn position(line: &str) -> Option<(&str, Option<Point>, &str)> {
    let parts = POSITION.captures(line)?;
    let part = |group| parts.get(group).map_or("", |part| part.as_str());
    Some((part(1), Point::at(part(2).parse().ok(), part(3).parse().ok()), part(4)))
}
