//! `tsc --pretty`: a heading, more of the message, a blank line, and the code with `~` under it.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;

use super::{AnalyzerDiagnostic, AnalyzerFailure, Point};
use crate::linters::harm;
use base::finding::Severity;

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(\S.*):(\d+):(\d+) - )?error TS(\d+): (.*)").expect("it is valid")
});

/// A project that this one refers to has not been built, which is no fault of the code.
const NOT_BUILT: u32 = 6305;

/// Parses tsc's errors. Fails on one that belongs to no file, and on output that names none.
pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let plain = anstream::adapter::strip_str(output).to_string();
    let mut lines = plain.lines().peekable();
    let mut diagnostics = Vec::new();
    while let Some(line) = lines.next() {
        let Some(heading) = HEADING.captures(line) else { continue };
        let Some(file) = heading.get(1) else { bail!(AnalyzerFailure(line.to_owned())) };
        let mut paragraph = || {
            let rows =
                std::iter::from_fn(|| lines.next_if(|row| !row.is_empty())).collect::<Vec<_>>();
            lines.next();
            rows
        };
        let message = [&heading[5]].into_iter().chain(paragraph()).collect::<Vec<_>>().join("\n");
        let end = end_of_underline(&paragraph());
        let code: u32 = heading[4].parse()?;
        let rule = format!("TS{code}");
        diagnostics.push(AnalyzerDiagnostic {
            start: Point::at(heading[2].parse().ok(), heading[3].parse().ok()),
            end,
            severity: if code == NOT_BUILT {
                Severity::Suggestion
            } else {
                harm::of_type_checker(&rule)
            },
            is_blocking: stops_type_checking(code),
            ..AnalyzerDiagnostic::new(file.as_str(), Some(rule), message)
        });
    }
    ensure!(!diagnostics.is_empty() || plain.trim().is_empty(), "it names no error");
    Ok(diagnostics)
}

fn end_of_underline(excerpt: &[&str]) -> Option<Point> {
    let [.., code, underline] = excerpt else { return None };
    let number = code.split_whitespace().next()?;
    let gutter = code.find(number)? + number.len();
    Point::at(
        number.parse().ok(),
        underline.rfind('~').and_then(|last| (last + 1).checked_sub(gutter)),
    )
}

/// The usual syntax errors, and faults in the options.
fn stops_type_checking(code: u32) -> bool {
    matches!(code, 1002..=1012 | 1109 | 1110 | 1126..=1137 | 1160 | 1161 | 1434 | 5023..=5025 | 5052 | 5053 | 5101..=5110)
}
