//! Tests that a change skips, or empties of their assertions, beside a change to the code that they
//! test. Tests are told by their lines and indentation, which works alike in every language.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::CheckResult;
use crate::test_files::{is_test, is_test_data};
use base::finding::{Finding, Related, Severity, Span};
use base::text::{Text, pattern};
use repo::{Change, FileChange};

/// How far below a decorator or an attribute its test may start.
const DECORATOR_LINES: usize = 8;

/// The line that starts a test, if its name or its call says so.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?:async |public |pub )*(?:def|func|function|void) (?:\(.*?\) )?[tT]est\w*",
        r#"|(?:x?it|x?test|x?specify|x?describe)(?:\.\w+)*[ (]\s*["'`]|TEST(?:_[FP]|_CASE)?\()"#,
    ))
});
/// The attribute or annotation above a test of any name.
static MARK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:#\[(?:\w+::)?[tT]est\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestMethod)\b)",
    )
});
/// A decorator or an attribute that always skips the test below it.
static SKIP_ABOVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:@(?:pytest\.mark\.(?:skip\b|xfail(?:$|\((?:reason|strict|raises|\))))",
        r"|(?:unittest\.)?(?:skip\(|expectedFailure)|(?:Disabled|Ignore)\b)",
        r"|#\[ignore\b|\[Ignore\b|\[(?:Fact|Theory)\(Skip\b)",
    ))
});
/// What skips a test in its own first line. Without it, that line is as it was.
static SKIP_WITHIN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:x(it|test|specify|describe)\b|((?:it|test|describe)(?:\.\w+)*?)\.(?:skip|todo|fixme)\b)|DISABLED_",
    )
});
/// A statement that skips the test that it is in.
static SKIP_STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?:pytest\.(?:skip|xfail)|self\.skipTest|t\.Skip(?:f|Now)?|(?:this|t)\.skip|GTEST_SKIP",
        r#"|(?:\$this->|self::)markTest(?:Skipped|Incomplete))\(|(?:skip|pending)(?:$|[ (]["'][^"']*["']\)?$))"#,
    ))
});
static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i:assert|expect|\bshould|\bverify|raises|\bmust_|\brefute)|\brequire\.[A-Z]|\bt\.(?:Error|Fatal|Fail|is|true|ok|equal|deepEqual)|\b(?:REQUIRE|CHECK)\w*\(",
    )
});
/// An assertion that cannot fail, or a statement that does nothing.
static HOLLOW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^(?:pass|\.\.\.|return|[\w$>.:-]*assert\w*!?[ (]*(?:true|1)\)?|expect\(true\)\.\w+\((?:true)?\)|[\s(){}\[\]]*);?$",
    )
});

/// One test of a file.
struct TestBlock<'a> {
    /// The line that starts it, from 0, and that line's code.
    start: usize,
    header: &'a str,
    /// Its further lines of code, each with its line and its indentation.
    body: Vec<(usize, usize, &'a str)>,
}

/// A finding for each test that the change weakens, if it also changes the code under test.
pub fn check(change: &Change) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in &change.files {
        let path = &file.path;
        let may_have_tests = path.is_source() && (is_test(path) || path.extension() == "rs");
        let versions = file.old.as_ref().zip(file.new.as_ref());
        let Some((old, new)) = versions.filter(|_| may_have_tests && !is_test_data(path)) else {
            continue;
        };
        let results = weakened(file, old, new);
        let tested = (!results.is_empty()).then(|| code_under_test(change, file, new)).flatten();
        let Some(site) = tested else { continue };
        findings.extend(results.into_iter().map(|result| Finding {
            related: vec![Related {
                site: site.clone(),
                message: "the code that it tests was changed".into(),
            }],
            ..result.into_finding(path, new, "weakened-test", "testing")
        }));
    }
    findings
}

fn weakened(file: &FileChange, old: &Text, new: &Text) -> Vec<CheckResult> {
    let is_sign = |line: &str| {
        [&ASSERTION, &SKIP_ABOVE, &SKIP_WITHIN, &SKIP_STATEMENT]
            .iter()
            .any(|it| it.is_match(line.trim()))
    };
    let has_sign =
        |text: &Text, lines: &Range<usize>| lines.clone().any(|it| is_sign(text.line(it)));
    if !file.hunks.iter().any(|hunk| has_sign(old, &hunk.old) || has_sign(new, &hunk.new)) {
        return Vec::new();
    }
    let (before, after) = (tests_in(old), tests_in(new));
    let mut results = Vec::new();
    for test in &after {
        let plain = SKIP_WITHIN.replace(test.header, "$1$2");
        let namesakes = before.iter().filter(|it| SKIP_WITHIN.replace(it.header, "$1$2") == plain);
        let namesakes: Vec<_> = namesakes.collect();
        if namesakes.is_empty() || namesakes.iter().any(|it| it.skipping_line(old).is_some()) {
            continue;
        }
        let (line, title, message) = if let Some(line) = test.skipping_line(new) {
            (
                line,
                "A test is now skipped",
                "It no longer runs, so it cannot show a fault in the change.",
            )
        } else if namesakes.iter().all(|earlier| test.is_emptied(earlier)) {
            (
                test.start,
                "A test has lost its assertions",
                "It now passes whatever the code returns.",
            )
        } else {
            continue;
        };
        results.push(CheckResult {
            range: new.code_span(line),
            severity: Severity::Suggestion,
            title: title.to_owned(),
            message: message.to_owned(),
            fix: Vec::new(),
        });
    }
    results
}

fn tests_in(text: &Text) -> Vec<TestBlock<'_>> {
    let is_comment = |code: &str| {
        ["//", "/*", "* ", "*/"].iter().any(|mark| code.starts_with(mark))
            || (code.starts_with('#') && !code.starts_with("#["))
    };
    let rows = text
        .lines()
        .enumerate()
        .map(|(number, line)| (number, line.len() - line.trim_start().len(), line.trim()));
    let rows: Vec<_> = rows.filter(|(_, _, code)| !code.is_empty() && !is_comment(code)).collect();
    let mut tests = Vec::new();
    let mut is_marked = false;
    for (index, &(start, depth, header)) in rows.iter().enumerate() {
        if is_decorator(header) {
            is_marked |= MARK.is_match(header);
        } else if std::mem::take(&mut is_marked) || HEADER.is_match(header) {
            let is_inside =
                |row: &&(usize, usize, &str)| row.1 > depth || row.2.starts_with(['{', ')']);
            let body = rows[index + 1..].iter().take_while(is_inside).filter(|row| row.1 > depth);
            tests.push(TestBlock { start, header, body: body.copied().collect() });
        }
    }
    tests
}

fn is_decorator(code: &str) -> bool {
    code.starts_with(['@', '[']) || code.starts_with("#[")
}

impl TestBlock<'_> {
    /// The line that keeps the test from running whatever the circumstances, if there is one.
    fn skipping_line(&self, text: &Text) -> Option<usize> {
        let depth = |line: usize| text.line(line).len() - text.line(line).trim_start().len();
        // A decorator's further lines are indented more, or close it.
        let is_attached = |line: &usize| {
            let code = text.line(*line).trim();
            is_decorator(code)
                || code == ")"
                || (!code.is_empty() && depth(*line) > depth(self.start))
        };
        let mut above = (0..self.start).rev().take(DECORATOR_LINES).take_while(is_attached);
        let top = self.body.first().map(|(_, depth, _)| *depth);
        let mut statements = self.body.iter().filter(|(_, depth, _)| Some(*depth) == top);
        (SKIP_WITHIN.is_match(self.header).then_some(self.start))
            .or_else(|| {
                above.find(|line| {
                    depth(*line) == depth(self.start)
                        && SKIP_ABOVE.is_match(text.line(*line).trim())
                })
            })
            .or_else(|| statements.find(|row| SKIP_STATEMENT.is_match(row.2)).map(|row| row.0))
    }

    /// Whether `earlier` had assertions, and this has none and no new code that could hold one.
    fn is_emptied(&self, earlier: &Self) -> bool {
        let asserts = |code: &str| ASSERTION.is_match(code) && !HOLLOW.is_match(code);
        let was_there =
            |code: &str| earlier.body.iter().any(|row| row.2.contains(code.trim_end_matches(';')));
        earlier.body.iter().any(|row| asserts(row.2))
            && self
                .body
                .iter()
                .all(|&(_, _, code)| !asserts(code) && (HOLLOW.is_match(code) || was_there(code)))
    }
}

/// The first change to code that the test file is named for or names.
fn code_under_test(change: &Change, tests: &FileChange, text: &Text) -> Option<Span> {
    let spelling = |word: &str| word.replace(['_', '-'], "").to_lowercase();
    let words = text.as_str().split(|it: char| !it.is_alphanumeric() && !"_-".contains(it));
    let words: HashSet<_> = words.map(spelling).collect();
    let own_name = spelling(tests.path.file_name());
    let is_subject = |file: &&FileChange| {
        let stem = spelling(file.path.file_name().split('.').next().unwrap_or_default());
        let is_entry = ["index", "init", "mod", "lib", "main"].contains(&stem.as_str());
        let name = file.path.folders().last().filter(|_| is_entry).map_or(stem, spelling);
        let is_same_package =
            file.path.extension() == "go" && file.path.parent() == tests.path.parent();
        is_same_package || (!name.is_empty() && (words.contains(&name) || own_name.contains(&name)))
    };
    let is_code = |file: &&FileChange| file.path.is_source() && !is_test(&file.path);
    let others = change.files.iter().filter(is_code).filter(|file| file.path != tests.path);
    // Rust keeps its tests at the end of the file that they test.
    let first_test =
        text.lines().position(|line| line.trim() == "#[cfg(test)]").unwrap_or_default();
    let own = tests.hunks.first().filter(|hunk| hunk.new.start < first_test).map(|_| tests);
    let file = own.or_else(|| others.filter(|file| file.new.is_some()).find(is_subject))?;
    let new = file.new.clone()?;
    let range = new.code_near(file.hunks.first()?.new.start).unwrap_or_default();
    Some(Span { path: file.path.clone(), text: new, range })
}
