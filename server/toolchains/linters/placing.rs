//! From a tool's file names, lines and columns to ranges in a snapshot, and on to findings.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::formats::{AnalyzerDiagnostic, ColumnUnit, Point};
use super::harm;
use super::invocation::AnalyzerRun;
use super::table::Analyzer;
use base::finding::{Edit, Finding, Provenance, Severity, Span};
use base::path::{RepoPath, canonical};
use base::secrets::{self, PLACEHOLDER};
use base::text::{Notebook, Text, clip};
use repo::Snapshot;

const TITLE_CHARACTERS: usize = 160;
const MESSAGE_CHARACTERS: usize = 2_000;

/// A diagnostic with the range of a snapshot's text that it is about.
pub struct LocatedDiagnostic {
    /// The file and range.
    pub site: Span,
    /// What the analyzer reported.
    pub diagnostic: AnalyzerDiagnostic,
    unit: ColumnUnit,
}

/// Locates each diagnostic of a run in the snapshot. Leaves out what is not about the repository's
/// own text: dependencies, ignored and protected files.
pub async fn place(
    run: &AnalyzerRun,
    root: &Path,
    is_own: impl Fn(&RepoPath) -> bool,
    snapshot: &Snapshot,
    diagnostics: Vec<AnalyzerDiagnostic>,
) -> Result<Vec<LocatedDiagnostic>> {
    let folder = run.target.folder.under(root);
    let names: BTreeSet<_> =
        diagnostics.iter().map(|diagnostic| diagnostic.file.as_str()).collect();
    ensure!(
        names.is_empty() || names.iter().any(|name| folder.join(name).exists()),
        "it reports on `{}`, which does not exist",
        diagnostics[0].file
    );
    let inside = |name: &str| {
        let path = RepoPath::within(root, &canonical(&folder.join(name))).ok();
        path.filter(&is_own)
    };
    let (names, paths): (Vec<_>, Vec<_>) =
        names.into_iter().filter_map(|name| Some((name.to_owned(), inside(name)?))).unzip();
    let contents = snapshot.read_all(&paths).await?;
    let files: BTreeMap<_, _> = names.into_iter().zip(paths.into_iter().zip(contents)).collect();

    let was_blocked =
        run.target.is_whole && diagnostics.iter().any(|diagnostic| diagnostic.is_blocking);
    let placed = diagnostics.into_iter().filter_map(|diagnostic| {
        let (path, content) = files.get(&diagnostic.file)?;
        let text = Arc::clone(content.text()?);
        let unit = diagnostic.unit.unwrap_or(run.analyzer.unit);
        let cells = text.notebook().map(Notebook::cells).unwrap_or_default();
        let range = match cells.iter().find(|cell| Some(cell.number) == diagnostic.cell) {
            Some(cell) => {
                let source = Text::new(&text.as_str()[cell.body.clone()]);
                let within = range(&source, unit, diagnostic.start, diagnostic.end);
                cell.body.start + within.start..cell.body.start + within.end
            }
            None => text.range_from_stored(&range(
                &text.stored(),
                unit,
                diagnostic.start,
                diagnostic.end,
            )),
        };
        Some(LocatedDiagnostic { site: Span { path: path.clone(), text, range }, diagnostic, unit })
    });
    // cargo repeats itself for each target that a file is part of.
    let mut seen = BTreeSet::new();
    let placed: Vec<_> = placed.filter(|located| seen.insert(located.identity())).collect();
    ensure!(
        !was_blocked || placed.iter().any(|located| located.diagnostic.is_blocking),
        "it stops at an error in a dependency, or in a generated or protected file"
    );
    Ok(placed)
}

impl LocatedDiagnostic {
    /// A key that is equal for repeats of one diagnostic: its file, range, rule and message.
    pub fn identity(&self) -> (RepoPath, [usize; 2], String) {
        let Self { site, diagnostic, .. } = self;
        (
            site.path.clone(),
            [site.range.start, site.range.end],
            format!("{} {}", diagnostic.rule, diagnostic.message),
        )
    }

    /// Makes a finding of it, redacted, with the tool's fix if that can be made exactly.
    pub fn to_finding(&self, analyzer: &Analyzer) -> Finding {
        let AnalyzerDiagnostic { rule, message, help, .. } = &self.diagnostic;
        let severity = harm::of(&self.diagnostic);
        let message = self.redact(message.trim());
        let (first, rest) = message.split_once('\n').unwrap_or((&message, ""));
        let title = if rule.is_empty() {
            first.to_owned()
        } else {
            format!("{}: {first}", self.redact(rule))
        };
        let is_cut = title.chars().count() > TITLE_CHARACTERS;
        let origin = format!("Reported by {}.", analyzer.name);
        let parts = [if is_cut { first } else { "" }, rest, &origin, &self.redact(help.trim())];
        let parts: Vec<_> = parts
            .iter()
            .filter(|part| !part.is_empty())
            .map(|part| clip(part, MESSAGE_CHARACTERS))
            .collect();
        Finding {
            id: String::new(),
            site: self.site.clone(),
            severity,
            category: if severity == Severity::Critical { "bug" } else { "lint" }.to_owned(),
            source: analyzer.source(),
            title: clip(&title, TITLE_CHARACTERS).into_owned(),
            message: parts.join("\n"),
            related: Vec::new(),
            fix: self.fix().unwrap_or_default(),
            provenance: Provenance::default(),
        }
    }

    /// Hides credentials in a tool's words, including any that this file holds. A tool may quote a
    /// credential without the name beside it that gives it away.
    pub fn redact(&self, words: &str) -> String {
        let text = self.site.text.as_str();
        let credentials = secrets::find(text).into_iter().map(|found| &text[found.range]);
        secrets::redact(
            &credentials
                .fold(words.to_owned(), |words, credential| words.replace(credential, PLACEHOLDER)),
        )
    }

    /// The tool's fix as edits. `None` unless every edit can be made, and shown, exactly.
    fn fix(&self) -> Option<Vec<Edit>> {
        let text = Some(&self.site.text).filter(|text| text.is_utf8() && !text.is_cells())?;
        let mut edits = Vec::new();
        for (start, end, new) in &self.diagnostic.fix {
            let range = offset(text, self.unit, *start)?..offset(text, self.unit, *end)?;
            text.as_str().get(range.clone()).filter(|_| self.redact(new) == *new)?;
            let ending = text.line_ending(text.line_of(range.start));
            edits.push((
                range,
                if new.contains('\r') { new.clone() } else { new.replace('\n', ending) },
            ));
        }
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        edits.dedup_by(|(next, more), (kept, new)| {
            let touches = kept.end == next.start;
            if touches {
                kept.end = next.end;
                new.push_str(more);
            }
            touches
        });
        let edits = edits.into_iter().map(|(range, new)| {
            // An empty range would stand for the whole file, so an insertion takes in a neighbour.
            let wide = if range.is_empty() { neighbour(text, range.start)? } else { range.clone() };
            let [before, after] =
                [wide.start..range.start, range.end..wide.end].map(|part| &text.as_str()[part]);
            Some(Edit {
                site: Span { range: wide, ..self.site.clone() },
                replacement: format!("{before}{new}{after}"),
            })
        });
        let edits: Vec<_> = edits.collect::<Option<_>>()?;
        edits.is_sorted_by(|a, b| a.site.range.end <= b.site.range.start).then_some(edits)
    }
}

/// The bytes that a diagnostic is about. Never empty unless it is about the whole file.
fn range(text: &Text, unit: ColumnUnit, start: Option<Point>, end: Option<Point>) -> Range<usize> {
    let Some(start) = start else { return 0..0 };
    let whole_line = |line: usize| text.code_near(line.min(text.line_count())).unwrap_or_default();
    let Some(from) = offset(text, unit, start) else {
        let line = |point| match point {
            Point::Line(line) | Point::Column { line, .. } => whole_line(line.saturating_sub(1)),
            Point::Offset(_) => 0..0,
        };
        return line(start).start..line(end.unwrap_or(start)).end.max(line(start).end);
    };
    let to = match end {
        Some(Point::Line(line)) => Some(whole_line(line.saturating_sub(1)).end),
        end => end.and_then(|end| offset(text, unit, end)),
    };
    if let Some(to) = to.filter(|to| *to > from) {
        return from..to;
    }
    // With only a start, the word there or else the rest of the line is meant.
    let code = whole_line(text.line_of(from));
    let Some(rest) =
        text.as_str().get(from..code.end).filter(|rest| code.start <= from && !rest.is_empty())
    else {
        return code;
    };
    let word = rest
        .find(|character: char| !character.is_alphanumeric() && !"_$".contains(character))
        .filter(|length| *length > 0);
    from..from + word.unwrap_or(rest.len())
}

/// The byte offset of a point. `None` where the point names no exact place.
fn offset(text: &Text, unit: ColumnUnit, point: Point) -> Option<usize> {
    let (span, units) = match point {
        Point::Line(_) => return None,
        Point::Offset(units) => (0..text.as_str().len(), units),
        Point::Column { line, column } => {
            let start = text.span(line.checked_sub(1)?..line).start;
            (start..start + text.line(line - 1).len(), column.checked_sub(1)?)
        }
    };
    if unit == ColumnUnit::Unknown && !text.as_str()[span.clone()].is_ascii() {
        return None;
    }
    let counts_mark = matches!(unit, ColumnUnit::CharactersAndMark | ColumnUnit::Utf16AndMark);
    let is_after_mark = counts_mark && span.start == 0 && has_mark(text);
    let mut counted = usize::from(is_after_mark);
    for (at, character) in text.as_str()[span.clone()].char_indices() {
        if counted >= units {
            return Some(span.start + at);
        }
        counted += match unit {
            ColumnUnit::Utf16 | ColumnUnit::Utf16AndMark => character.len_utf16(),
            ColumnUnit::Cells if character == '\t' => return None,
            ColumnUnit::Bytes => character.len_utf8(),
            _ => 1,
        };
    }
    Some(span.end)
}

fn has_mark(text: &Text) -> bool {
    text.encode().is_some_and(|bytes| bytes.starts_with("\u{feff}".as_bytes()))
}

/// The character before a place in its line or else after it, with a line ending kept whole.
fn neighbour(text: &Text, at: usize) -> Option<Range<usize>> {
    let (before, after) = text.as_str().split_at(at);
    match (before.chars().next_back(), after.chars().next()) {
        (Some(last), _) if !"\r\n".contains(last) => Some(at - last.len_utf8()..at),
        _ if after.starts_with("\r\n") => Some(at..at + 2),
        (_, Some(next)) => Some(at..at + next.len_utf8()),
        (last, None) => last.map(|_| text.span(text.line_of(at - 1)..text.line_of(at))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_that_is_vague_or_out_of_bounds_still_gets_a_range() {
        let text = Text::new("\tf(a1);\r\n\r\n  é = b\r\n");
        let at = |line, column| Some(Point::Column { line, column });
        for (unit, start, end, code) in [
            (ColumnUnit::Characters, at(1, 4), None, "a1"),
            (ColumnUnit::Characters, at(1, 6), at(1, 6), ");"),
            (ColumnUnit::Characters, at(1, 99), None, "f(a1);"),
            (ColumnUnit::Cells, at(1, 7), None, "f(a1);"),
            (ColumnUnit::Characters, at(2, 1), None, "é = b"),
            (ColumnUnit::Characters, at(usize::MAX, 1), None, "é = b"),
            (ColumnUnit::Characters, at(3, 0), None, "é = b"),
            (ColumnUnit::Characters, at(3, 5), Some(Point::Line(3)), "= b"),
            (
                ColumnUnit::Characters,
                Some(Point::Line(1)),
                Some(Point::Line(3)),
                "f(a1);\r\n\r\n  é = b",
            ),
            (ColumnUnit::Characters, None, None, ""),
        ] {
            assert_eq!(&text.as_str()[range(&text, unit, start, end)], code, "{start:?}");
        }
    }
}
