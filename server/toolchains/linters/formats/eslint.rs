//! `eslint --format=json`.

use anyhow::Result;
use serde::Deserialize;

use super::{AnalyzerDiagnostic, Point, json};
use base::finding::Severity;

/// ESLint's result for one file.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    file_path: String,
    messages: Vec<Message>,
}

/// One problem that ESLint found.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    rule_id: Option<String>,
    #[serde(rename = "message")]
    text: String,
    severity: u8,
    #[serde(default)]
    fatal: bool,
    line: Option<usize>,
    column: Option<usize>,
    end_line: Option<usize>,
    end_column: Option<usize>,
    /// What `--fix` would do. Unsafe edits come as `suggestions` instead.
    fix: Option<Fix>,
}

/// A replacement for a range of the file, in UTF-16 units.
#[derive(Deserialize)]
struct Fix {
    /// It starts at -1 to remove a byte order mark.
    range: [isize; 2],
    text: String,
}

/// Parses ESLint's report.
pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let mut diagnostics = Vec::new();
    for File { file_path, messages } in json::<Vec<File>>(output)? {
        // The notice that a file is ignored has neither a rule nor a place.
        for message in messages
            .into_iter()
            .filter(|message| message.fatal || message.rule_id.is_some() || message.line.is_some())
        {
            let offset = |units| usize::try_from(units).ok().map(Point::Offset);
            let fix = message
                .fix
                .and_then(|fix| Some((offset(fix.range[0])?, offset(fix.range[1])?, fix.text)));
            let diagnostic = AnalyzerDiagnostic {
                start: Point::at(message.line, message.column),
                end: Point::at(message.end_line, message.end_column),
                severity: if message.severity > 1 {
                    Severity::Warning
                } else {
                    Severity::Suggestion
                },
                fix: fix.into_iter().collect(),
                ..AnalyzerDiagnostic::new(&file_path, message.rule_id, message.text)
            };
            diagnostics.push(diagnostic.blocking_if(message.fatal));
        }
    }
    Ok(diagnostics)
}
