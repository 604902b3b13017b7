//! One parser for each kind of output. All give the same plain diagnostics.

mod cargo;
mod checkstyle;
mod eslint;
mod phpstan;
mod ruff;
mod sarif;
mod tsc;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

pub use self::cargo::parse as cargo;
pub use self::checkstyle::{parse as checkstyle, parse_phpcs as phpcs};
pub use self::eslint::parse as eslint;
pub use self::phpstan::parse as phpstan;
pub use self::ruff::parse as ruff;
pub use self::sarif::parse as sarif;
pub use self::tsc::parse as tsc;
use base::finding::Severity;

#[derive(Debug)]
pub struct AnalyzerDiagnostic {
    /// Absolute, or relative to where the tool ran.
    pub file: String,
    /// `None` for the whole file.
    pub start: Option<Point>,
    /// Exclusive.
    pub end: Option<Point>,
    pub unit: Option<ColumnUnit>,
    pub rule: String,
    pub message: String,
    /// Advice and links. They play no part in comparing diagnostics.
    pub help: String,
    pub severity: Severity,
    /// The tool could not get past it, so other faults went unreported.
    pub is_blocking: bool,
    /// The start, end and new text of edits in the same file, which the tool calls safe.
    pub fix: Vec<(Point, Point, String)>,
}

/// No tool here counts a byte order mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    /// From 1.
    Line(usize),
    /// Both from 1.
    Column { line: usize, column: usize },
    /// From 0, at the start of the file.
    Offset(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnUnit {
    Characters,
    Utf16,
    /// Characters, with a tab as wide as the tool's own settings say.
    Cells,
}

/// The tool's own word that it did not finish.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct AnalyzerFailure(String);

impl AnalyzerDiagnostic {
    /// A warning about a whole file.
    fn new(file: &str, rule: Option<String>, message: String) -> Self {
        Self {
            file: file.to_owned(),
            start: None,
            end: None,
            unit: None,
            rule: rule.unwrap_or_default(),
            message,
            help: String::new(),
            severity: Severity::Warning,
            is_blocking: false,
            fix: Vec::new(),
        }
    }

    /// Code that does not parse or compile.
    fn blocking_if(self, is_blocking: bool) -> Self {
        Self {
            is_blocking,
            severity: if is_blocking { Severity::Critical } else { self.severity },
            ..self
        }
    }
}

impl Point {
    /// Tools give 0 for a line or column that they do not know.
    fn at(line: Option<usize>, column: Option<usize>) -> Option<Self> {
        let line = line.filter(|line| *line > 0)?;
        Some(
            column
                .filter(|it| *it > 0)
                .map_or(Self::Line(line), |column| Self::Column { line, column }),
        )
    }
}

/// The JSON document in `output`. Launchers and plugins print lines of their own around it.
fn json<T: DeserializeOwned>(output: &str) -> Result<T> {
    let lines = std::iter::once(0).chain(output.match_indices('\n').map(|(at, _)| at + 1));
    let starts = lines.map(|at| &output[at..]).filter(|rest| rest.starts_with(['{', '[']));
    let mut attempts =
        starts.map(|rest| T::deserialize(&mut serde_json::Deserializer::from_str(rest)));
    let first = attempts.next().context("it holds no JSON")?;
    Ok(first.or_else(|error| attempts.find_map(Result::ok).ok_or(error))?)
}

fn lines_of(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
}
