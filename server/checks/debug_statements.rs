//! Debugger statements and focused tests that were meant for a moment.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ops::Range;

use crate::CheckResult;
use crate::symbols::FileVersions;
use base::finding::{Edit, Severity, Span};
use base::text::Text;
use repo::FileChange;
use syntax::{DebugStatement, DefinitionKind, Outline, Parsed};

/// Comments with which an author tells a linter that the line is meant.
const SUPPRESSIONS: &[&str] =
    &["eslint-disable", "noqa", "rubocop:disable", "nolint", "-ignore", "allow("];
/// A function or a condition with such a word exists in order to stop or to dump.
const ON_PURPOSE: &[&str] = &["debug", "breakpoint", "pdb", "dump", "inspect"];
/// Elsewhere, `fit` is an ordinary function.
const TEST_SIGNS: &[&str] = &["test", "spec", "e2e", ".cy.", ".bench."];

/// The statements of the `wanted` kind that the change adds to this file.
pub fn check(file: &FileChange, sides: &FileVersions, wanted: DebugStatement) -> Vec<CheckResult> {
    let Some(side) = sides.new.as_ref().filter(|_| !crate::is_test_data(&file.path)) else {
        return Vec::new();
    };
    let name = file.path.as_str().to_lowercase();
    if wanted == DebugStatement::FocusedTest && !TEST_SIGNS.iter().any(|sign| name.contains(sign)) {
        return Vec::new();
    }
    let text = &side.parsed.text;
    // How many more times the file has each line than it had. One that only moved is not new.
    let gained = LazyCell::new(|| {
        let mut gained = HashMap::<&str, isize>::new();
        for (version, sign) in [(Some(text), 1), (file.old.as_ref(), -1)] {
            for line in version.iter().flat_map(|version| version.lines()) {
                *gained.entry(line.trim()).or_default() += sign;
            }
        }
        gained
    });
    let is_new = |range: &Range<usize>| {
        let line = text.line_of(range.start);
        file.is_added(line) && gained.get(text.line(line).trim()).is_some_and(|&count| count > 0)
    };
    let found = side
        .outline
        .debug_statements
        .iter()
        .filter(|(kind, range)| *kind == wanted && is_new(range));
    let unmeant = found.filter(|(kind, range)| !is_meant(text, &side.outline, *kind, range));
    let results = unmeant.map(|(kind, range)| {
        let (title, message, edit) = match kind {
            DebugStatement::Debugger => (
                "A debugging statement was left in",
                "It will stop the program or print when it runs.",
                whole_statement(&side.parsed, range),
            ),
            DebugStatement::FocusedTest => (
                "A focused test was left in",
                "The other tests will be skipped, and the run will still pass.",
                unfocused(text, range),
            ),
        };
        let fix = edit.filter(|_| text.is_utf8()).map(|(range, replacement)| Edit {
            site: Span { path: file.path.clone(), text: text.clone(), range },
            replacement,
        });
        CheckResult {
            range: range.clone(),
            severity: Severity::Warning,
            title: title.to_owned(),
            message: message.to_owned(),
            fix: Vec::from_iter(fix),
        }
    });
    results.collect()
}

fn is_meant(text: &Text, outline: &Outline, kind: DebugStatement, range: &Range<usize>) -> bool {
    let line = text.line_of(range.start);
    let near = &text.as_str()[text.span(line.saturating_sub(1)..line + 1)];
    let before =
        text.as_str()[text.span(line.saturating_sub(1)..line).start..range.start].to_lowercase();
    let scopes =
        outline.outwards(outline.scope_at(range.start)).map(|index| &outline.definitions[index]);
    let names = scopes
        .filter(|scope| scope.kind == DefinitionKind::Function)
        .map(|scope| scope.name.to_lowercase());
    let mut reasons = names.chain(before.trim_start().starts_with("if").then_some(before.clone()));
    let callee = text.as_str()[range.clone()].split('(').next().unwrap_or_default();
    SUPPRESSIONS.iter().any(|comment| near.contains(comment))
        || (kind == DebugStatement::Debugger
            && reasons.any(|reason| {
                reason.starts_with(callee) || ON_PURPOSE.iter().any(|word| reason.contains(word))
            }))
}

/// Its line, if it has that to itself and the code around it does not depend on it.
fn whole_statement(parsed: &Parsed, range: &Range<usize>) -> Option<(Range<usize>, String)> {
    let (text, line) = (&parsed.text, parsed.text.line_of(range.start));
    let code = &text.as_str()[range.clone()];
    let is_alone = text.line(line).trim().trim_end_matches(';') == code.trim_end_matches(';');
    // `dbg!` hands on its value, so the code in it must stay.
    (is_alone && parsed.is_one_of_several_statements(range) && !code.starts_with("dbg!"))
        .then(|| (text.span(line..line + 1), String::new()))
}

fn unfocused(text: &Text, range: &Range<usize>) -> Option<(Range<usize>, String)> {
    let code = &text.as_str()[range.clone()];
    let is_name = code.chars().all(char::is_alphabetic);
    let plain =
        code.strip_suffix(".only").or_else(|| code.strip_prefix(['f', 'F']).filter(|_| is_name))?;
    Some((range.clone(), plain.to_owned()))
}
