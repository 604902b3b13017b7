//! Code that the change made unparsable, beyond doubt.

use std::collections::HashMap;
use std::ops::Range;

use crate::CheckResult;
use crate::symbols::FileVersions;
use base::finding::Severity;
use base::text::Text;
use repo::FileChange;
use repo::diff::Hunk;

/// Reports one fault only: the others often follow from it.
pub fn check(file: &FileChange, sides: &FileVersions) -> Option<CheckResult> {
    let new = sides.new.as_ref().filter(|_| !crate::may_be_broken_on_purpose(file))?;
    if file.path.extension() == "js" && is_preprocessed(&new.parsed.text) {
        return None;
    }
    let earlier = sides.old.as_ref().map_or(&[][..], |old| &old.faults);
    // Past such a fault, nothing says which of the others are new.
    if earlier.iter().any(|fault| fault.hides_the_rest) {
        return None;
    }
    let mut gained = HashMap::<&str, isize>::new();
    for (faults, sign) in [(&new.faults[..], 1), (earlier, -1)] {
        for fault in faults {
            *gained.entry(&fault.cause).or_default() += sign;
        }
    }
    let text = &*new.parsed.text;
    let faults = new.faults.iter().filter(|fault| gained[fault.cause.as_str()] > 0);
    let fault = faults.min_by_key(|fault| {
        let lines = text.lines_of(&fault.range);
        nearest_hunk(file, &lines).map(|hunk| distance(hunk, &lines))
    })?;
    let name = new.parsed.language.name;
    Some(CheckResult {
        range: changed_line(file, text, &text.lines_of(&fault.range))?,
        severity: Severity::Critical,
        title: "Syntax error".to_owned(),
        message: format!("After this change the file is not valid {name}: {}.", fault.cause),
        fix: Vec::new(),
    })
}

/// Whether a script has front matter or QML's directives, which a tool takes out first.
fn is_preprocessed(text: &Text) -> bool {
    let is_directive = |line: &str| line.starts_with(".pragma ") || line.starts_with(".import ");
    text.line(0).trim_end() == "---" || text.lines().any(is_directive)
}

/// The changed line that is nearest to a fault. A lost bracket shows far from where it was lost.
fn changed_line(file: &FileChange, text: &Text, lines: &Range<usize>) -> Option<Range<usize>> {
    let mut added = lines.clone().filter(|&line| file.is_added(line));
    added.find_map(|line| Some(text.code_span(line)).filter(|code| !code.is_empty())).or_else(
        || {
            let hunk = nearest_hunk(file, lines)?;
            text.code_near(
                lines.start.clamp(hunk.new.start, hunk.new.end.max(hunk.new.start + 1) - 1),
            )
        },
    )
}

fn nearest_hunk<'a>(file: &'a FileChange, lines: &Range<usize>) -> Option<&'a Hunk> {
    let next = file.hunks.partition_point(|hunk| hunk.new.end < lines.start);
    let around = file.hunks.iter().skip(next.saturating_sub(1)).take(2);
    around.min_by_key(|hunk| distance(hunk, lines))
}

/// 0 for lines that overlap or touch the hunk.
fn distance(hunk: &Hunk, lines: &Range<usize>) -> usize {
    hunk.new.start.saturating_sub(lines.end).max(lines.start.saturating_sub(hunk.new.end))
}
