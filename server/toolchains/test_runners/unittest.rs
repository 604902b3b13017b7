//! Python's unittest, which Django's runner is built on, has no report but its text.

use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};

use super::TestStatus;
use super::formats::ParsedTest;

const BEFORE_FAILURE: &str =
    "======================================================================";
const BEFORE_TEXT: &str = "----------------------------------------------------------------------";
/// Stands in for a module that cannot be imported.
const UNLOADED: &str = "unittest.loader.";

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:[A-Z ]+: )?([\w.]+) \(([\w.]+)\)").expect("the pattern is valid")
});

/// Parses the text that unittest prints with verbosity 2.
#[expect(clippy::unnecessary_wraps, reason = "it is a `ReportParser`")]
pub fn cases(output: &str) -> Result<Vec<ParsedTest>> {
    let mut parts = output.split(BEFORE_FAILURE);
    let listing = parts.next().unwrap_or_default();
    let mut cases: Vec<ParsedTest> = Vec::new();
    for (heading, result) in HEADING.captures_iter(listing).zip(HEADING.split(listing).skip(1)) {
        let status = TestStatus::of(false, result.contains("... skipped"));
        cases.push(ParsedTest { name: name(&heading), status, ..ParsedTest::default() });
    }
    if !cases.is_empty() && !output.contains("\nRan ") {
        cases.pop();
        cases.push(ParsedTest::broken_off());
    }
    for failure in parts {
        let Some(heading) = HEADING.captures(failure) else { continue };
        let name = name(&heading);
        let text = failure.split(BEFORE_TEXT).nth(1).unwrap_or_default();
        let traceback = text.split("\nStdout:").next().unwrap_or(text);
        let raised = traceback.rsplit_once("\n  File ").map_or(traceback, |(_, last)| last);
        let raised: Vec<_> =
            raised.lines().skip(1).skip_while(|line| line.starts_with("    ")).collect();
        // Each subtest that fails has a part of its own.
        cases.retain(|case| case.name != name);
        cases.push(ParsedTest {
            is_whole_file: heading[2].starts_with(UNLOADED) || heading[1].starts_with("setUp"),
            name,
            status: TestStatus::Failed,
            file: None,
            message: raised.join("\n"),
            trace: traceback.to_owned(),
        });
    }
    for case in &mut cases {
        // The name is the module's, and then the class's and the test's.
        let module = if case.is_whole_file { None } else { case.name.rsplitn(3, '.').nth(2) };
        case.file = Some(format!("{}.py", module.unwrap_or(&case.name).replace('.', "/")));
    }
    Ok(cases)
}

/// A test's full name, from its heading. Before Python 3.11, the brackets hold only the class.
fn name(heading: &Captures<'_>) -> String {
    let (_, [test, within]) = heading.extract();
    match within {
        _ if within.starts_with(UNLOADED) => test.to_owned(),
        _ if within.ends_with(&format!(".{test}")) => within.to_owned(),
        _ => format!("{within}.{test}"),
    }
}
