//! One parser for each kind of output. All give the same plain diagnostics.
//!
//! Each is a function from a tool's output to [`AnalyzerDiagnostic`]s, or to an
//! [`AnalyzerFailure`] if the report says that the tool did not finish. Parsers read no files and
//! know nothing of the change: `placing` turns their lines and columns into ranges.

mod biome;
mod cargo;
mod checkstyle;
mod eslint;
mod go;
mod lines;
mod mypy;
mod phpstan;
mod pyright;
mod ruff;
mod sarif;
mod tsc;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::biome::parse as biome;
pub use self::cargo::parse as cargo;
pub use self::checkstyle::{parse as checkstyle, parse_phpcs as phpcs};
pub use self::eslint::parse as eslint;
pub use self::go::{parse_golangci as golangci_lint, parse_vet as go_vet};
pub use self::lines::parse as lines;
pub use self::mypy::parse as mypy;
pub use self::phpstan::parse as phpstan;
pub use self::pyright::parse as pyright;
pub use self::ruff::parse as ruff;
pub use self::sarif::parse as sarif;
pub use self::tsc::parse as tsc;
use base::finding::Severity;

/// One problem as an analyzer reported it, before it is located in a snapshot.
#[derive(Debug, Serialize, Deserialize)]
pub struct AnalyzerDiagnostic {
    /// The file's path: absolute, or relative to where the tool ran.
    pub file: String,
    /// The number of the notebook's cell within which its lines count, if they do.
    pub cell: Option<usize>,
    /// Where it starts. `None` for the whole file.
    pub start: Option<Point>,
    /// Where it ends, exclusive, if the tool says.
    pub end: Option<Point>,
    /// What its columns count, if the report says.
    pub unit: Option<ColumnUnit>,
    /// The name or code of the rule. Empty if there is none.
    pub rule: String,
    /// What the tool says is wrong.
    pub message: String,
    /// Advice and links. They play no part in comparing diagnostics.
    pub help: String,
    /// How serious it is.
    pub severity: Severity,
    /// Whether the tool could not get past it, so that other faults went unreported.
    pub is_blocking: bool,
    /// The start, end and new text of edits in the same file, which the tool calls safe.
    pub fix: Vec<(Point, Point, String)>,
}

/// A position in a file, as a tool gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Point {
    /// A whole line, counted from 1.
    Line(usize),
    /// A line and a column, both counted from 1.
    Column { line: usize, column: usize },
    /// A distance from the start of the file, counted from 0.
    Offset(usize),
}

/// What a tool's columns and offsets count. Most leave out a byte order mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnUnit {
    /// Unicode characters.
    Characters,
    /// UTF-8 bytes.
    Bytes,
    /// Something that differs by the tool's version, so only a column in ASCII text is exact.
    Unknown,
    /// UTF-16 code units.
    Utf16,
    /// Unicode characters, of which a byte order mark is one.
    CharactersAndMark,
    /// UTF-16 code units, of which a byte order mark is one.
    Utf16AndMark,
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
            cell: None,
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

    /// Marks it as blocking and critical if it is about code that does not parse or compile.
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
                .filter(|column| *column > 0)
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
