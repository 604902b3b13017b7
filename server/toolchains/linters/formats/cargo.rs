//! `cargo --message-format=json`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{AnalyzerDiagnostic, Point, lines_of};
use base::finding::Severity;

/// The lines of cargo's output that are of use here.
#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Line {
    CompilerMessage { message: Message, target: Target },
    BuildFinished { success: bool },
}

/// The library, program, test, example or benchmark that was being compiled.
#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
}

/// A diagnostic of the compiler, or a note under one.
#[derive(Deserialize)]
struct Message {
    #[serde(rename = "message")]
    text: String,
    code: Option<Code>,
    level: String,
    spans: Vec<Span>,
    children: Vec<Message>,
}

/// The name of a lint, or an error's number.
#[derive(Deserialize)]
struct Code {
    code: String,
}

/// A range of a file that a message points at, perhaps with a replacement.
#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: usize,
    line_end: usize,
    column_start: usize,
    column_end: usize,
    is_primary: bool,
    label: Option<String>,
    suggested_replacement: Option<String>,
    suggestion_applicability: Option<String>,
    expansion: Option<Box<Expansion>>,
}

/// The macro call that a span's code came from.
#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

/// Parses cargo's messages. Fails if the build did not finish, or failed with no error in the code.
pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let mut diagnostics = Vec::new();
    let mut succeeded = None;
    // Other kinds of message are of no use here, and a procedural macro may print anything.
    for line in output.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match line {
            Line::CompilerMessage { message, target } => {
                // Nothing waits for these, and a benchmark often compiles only on nightly.
                let is_leaf = target.kind.iter().any(|kind| kind == "bench" || kind == "example");
                let found = diagnostic(&message);
                diagnostics.extend(found.map(|diagnostic| AnalyzerDiagnostic {
                    is_blocking: diagnostic.is_blocking && !is_leaf,
                    ..diagnostic
                }));
            }
            Line::BuildFinished { success } => succeeded = Some(success),
        }
    }
    let succeeded = succeeded.context("the build did not finish")?;
    ensure!(
        succeeded || diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Critical),
        "the build failed"
    );
    Ok(diagnostics)
}

fn diagnostic(message: &Message) -> Option<AnalyzerDiagnostic> {
    let primary = message.spans.iter().find(|span| span.is_primary)?;
    // Inside another crate's macro, the call is what the author can change.
    let mut calls =
        std::iter::successors(Some(primary), |span| Some(&span.expansion.as_ref()?.span));
    let is_own =
        |span: &&Span| Path::new(&span.file_name).is_relative() && !span.file_name.starts_with('<');
    let span = calls.find(is_own).unwrap_or(primary);

    let suggested = message.children.iter().flat_map(|child| &child.spans);
    let safe = suggested
        .filter(|edit| edit.suggestion_applicability.as_deref() == Some("MachineApplicable"));
    let fix = safe.map(|edit| {
        (edit.file_name == span.file_name).then_some((
            edit.start(),
            edit.end(),
            edit.suggested_replacement.clone()?,
        ))
    });
    // Which setting turned a lint on is said only the first time, and is of no help.
    let advice = message.children.iter().filter(|child| {
        !child.text.contains("`#[")
            && !child.text.contains("`-")
            && !child.text.starts_with("the lint level")
    });
    let advice = advice.map(|child| match &child.spans[..] {
        [Span { suggested_replacement: Some(new), .. }]
            if !new.is_empty() && !new.contains('\n') =>
        {
            Some(format!("{}: `{new}`", child.text))
        }
        _ => Some(child.text.clone()),
    });
    let rule = message.code.as_ref().map(|code| code.code.clone());
    let diagnostic = AnalyzerDiagnostic {
        start: Some(span.start()),
        end: Some(span.end()),
        help: lines_of([primary.label.clone()].into_iter().chain(advice)),
        fix: fix.collect::<Option<_>>().unwrap_or_default(),
        ..AnalyzerDiagnostic::new(&span.file_name, rule, message.text.clone())
    };
    Some(diagnostic.blocking_if(message.level.starts_with("error")))
}

impl Span {
    fn start(&self) -> Point {
        Point::Column { line: self.line_start, column: self.column_start }
    }

    fn end(&self) -> Point {
        Point::Column { line: self.line_end, column: self.column_end }
    }
}
