//! `eslint --format=json`.

use anyhow::Result;
use serde::Deserialize;

use super::{AnalyzerDiagnostic, Point, json};
use base::finding::Severity;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    file_path: String,
    messages: Vec<Message>,
}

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

#[derive(Deserialize)]
struct Fix {
    /// It starts at -1 to remove a byte order mark.
    range: [isize; 2],
    text: String,
}

pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let mut diagnostics = Vec::new();
    for File { file_path, messages } in json::<Vec<File>>(output)? {
        // The notice that a file is ignored has neither a rule nor a place.
        for it in
            messages.into_iter().filter(|it| it.fatal || it.rule_id.is_some() || it.line.is_some())
        {
            let offset = |units| usize::try_from(units).ok().map(Point::Offset);
            let fix = it
                .fix
                .and_then(|fix| Some((offset(fix.range[0])?, offset(fix.range[1])?, fix.text)));
            let diagnostic = AnalyzerDiagnostic {
                start: Point::at(it.line, it.column),
                end: Point::at(it.end_line, it.end_column),
                severity: if it.severity > 1 { Severity::Warning } else { Severity::Suggestion },
                fix: fix.into_iter().collect(),
                ..AnalyzerDiagnostic::new(&file_path, it.rule_id, it.text)
            };
            diagnostics.push(diagnostic.blocking_if(it.fatal));
        }
    }
    Ok(diagnostics)
}
