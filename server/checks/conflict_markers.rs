//! Merge conflicts left in a file.

use crate::CheckResult;
use base::finding::Severity;
use base::text::Text;
use repo::FileChange;

/// The conflict markers that the change adds to this file.
pub fn check(file: &FileChange, text: &Text) -> Vec<CheckResult> {
    // `=======` alone underlines headings, so only the outer markers count.
    let is_marker = |line: usize, marker: &str| {
        let label = text.line(line).strip_prefix(marker);
        label.is_some_and(|label| label.is_empty() || label.starts_with(' '))
    };
    let mut alarms: Vec<CheckResult> = Vec::new();
    let mut open = false;
    for line in file.hunks.iter().flat_map(|hunk| hunk.new.clone()) {
        let (opens, closes) = (is_marker(line, "<<<<<<<"), is_marker(line, ">>>>>>>"));
        match alarms.last_mut() {
            Some(conflict) if closes && open => conflict.range.end = text.code_span(line).end,
            _ if opens || closes => alarms.push(CheckResult {
                range: text.code_span(line),
                severity: Severity::Critical,
                title: "Unresolved merge conflict".to_owned(),
                message: "Keep the code that belongs here and remove the conflict markers."
                    .to_owned(),
                fix: Vec::new(),
            }),
            _ => continue,
        }
        open = opens;
    }
    alarms
}
