//! `cargo --message-format=json`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{AnalyzerDiagnostic, Point, lines_of};
use base::finding::Severity;

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Line {
    CompilerMessage { message: Message, target: Target },
    BuildFinished { success: bool },
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
}

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "message")]
    text: String,
    code: Option<Code>,
    level: String,
    spans: Vec<Span>,
    children: Vec<Message>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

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

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let (mut diagnostics, mut succeeded) = (Vec::new(), None);
    // Other kinds of message are of no use here, and a procedural macro may print anything.
    for line in output.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match line {
            Line::CompilerMessage { message, target } => {
                // Nothing waits for these, and a benchmark often compiles only on nightly.
                let is_leaf = target.kind.iter().any(|kind| kind == "bench" || kind == "example");
                let found = diagnostic(&message);
                diagnostics.extend(found.map(|it| AnalyzerDiagnostic {
                    is_blocking: it.is_blocking && !is_leaf,
                    ..it
                }));
            }
            Line::BuildFinished { success } => succeeded = Some(success),
        }
    }
    let succeeded = succeeded.context("the build did not finish")?;
    ensure!(
        succeeded || diagnostics.iter().any(|it| it.severity == Severity::Critical),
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
    let safe =
        suggested.filter(|it| it.suggestion_applicability.as_deref() == Some("MachineApplicable"));
    let fix = safe.map(|it| {
        (it.file_name == span.file_name).then_some((
            it.start(),
            it.end(),
            it.suggested_replacement.clone()?,
        ))
    });
    // Which setting turned a lint on is said only the first time, and is of no help.
    let advice = message.children.iter().filter(|it| {
        !it.text.contains("`#[")
            && !it.text.contains("`-")
            && !it.text.starts_with("the lint level")
    });
    let advice = advice.map(|child| match &child.spans[..] {
        [Span { suggested_replacement: Some(new), .. }]
            if !new.is_empty() && !new.contains('\n') =>
        {
            Some(format!("{}: `{new}`", child.text))
        }
        _ => Some(child.text.clone()),
    });
    let rule = message.code.as_ref().map(|it| it.code.clone());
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
