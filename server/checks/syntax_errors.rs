//! Code that the change made unparsable.

use std::ops::Range;

use crate::CheckResult;
use crate::symbols::FileVersions;
use base::finding::Severity;
use base::text::Text;
use repo::FileChange;
use repo::diff::{self, Hunk};
use syntax::SyntaxError;

/// Reports the first new error only: those after it are mostly the parser's confusion.
pub fn check(file: &FileChange, sides: &FileVersions) -> Option<CheckResult> {
    let parsed = &sides.new.as_ref().filter(|_| !crate::may_be_broken_on_purpose(file))?.parsed;
    let (text, mut errors) = (&*parsed.text, parsed.errors());
    if let Some(old) = file.old.as_ref().filter(|_| !errors.is_empty()) {
        // An error that was there before is as likely a gap in the grammar as a fault.
        let earlier = sides.old.as_ref()?.parsed.errors();
        let known: Vec<_> = earlier
            .iter()
            .map(|error| diff::follow_lines(&file.hunks, &old.lines_of(&error.range)))
            .collect();
        errors.retain(|error| {
            let lines = text.lines_of(&error.range);
            let was_there = known.iter().any(|old| old.start < lines.end && lines.start < old.end);
            known.is_empty() || (!was_there && distance_to_change(file, &lines) == 0)
        });
        if errors.len() <= earlier.iter().zip(&known).filter(|(_, lines)| lines.is_empty()).count()
        {
            return None;
        }
    }
    let error =
        errors.iter().min_by_key(|error| distance_to_change(file, &text.lines_of(&error.range)))?;
    // Once the grammar has met code that it does not know, none of its complaints can be believed.
    if parsed.may_be_grammar_bug(&errors) {
        return None;
    }
    let name = parsed.language.name;
    let message = match &error.missing {
        Some(token) => {
            format!("After this change the file is not valid {name}: `{token}` is missing.")
        }
        None => format!("After this change the file is not valid {name}."),
    };
    let title = "Syntax error".to_owned();
    Some(CheckResult {
        range: changed_part(file, text, error)?,
        severity: Severity::Critical,
        title,
        message,
        fix: Vec::new(),
    })
}

/// The part of an error that lies on a changed line. A lost bracket can upset the parser far from
/// where it was lost.
fn changed_part(file: &FileChange, text: &Text, error: &SyntaxError) -> Option<Range<usize>> {
    let lines = text.lines_of(&error.range);
    if let Some(line) =
        lines.clone().find(|&line| file.is_added(line) && !text.code_span(line).is_empty())
    {
        let code = text.code_span(line);
        let part = code.start.max(error.range.start)..code.end.min(error.range.end);
        return Some(if part.is_empty() { code } else { part });
    }
    let hunk = file.hunks.iter().min_by_key(|hunk| distance(hunk, &lines))?;
    text.code_near(lines.start.clamp(hunk.new.start, hunk.new.end.max(hunk.new.start + 1) - 1))
}

fn distance_to_change(file: &FileChange, lines: &Range<usize>) -> usize {
    file.hunks.iter().map(|hunk| distance(hunk, lines)).min().unwrap_or(usize::MAX)
}

/// 0 for lines that overlap or touch the hunk.
fn distance(hunk: &Hunk, lines: &Range<usize>) -> usize {
    hunk.new.start.saturating_sub(lines.end).max(lines.start.saturating_sub(hunk.new.end))
}
