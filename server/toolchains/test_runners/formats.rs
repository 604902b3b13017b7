//! One parser for each kind of test report.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::TestStatus;

/// A function that reads the tests from a runner's report.
pub type ReportParser = fn(&str) -> Result<Vec<ParsedTest>>;

/// One test as a report gives it, before its failure is located in the repository.
#[derive(Debug, Default, PartialEq)]
pub struct ParsedTest {
    /// The test's name, with its class or package.
    pub name: String,
    /// Whether it passed, failed or was skipped.
    pub status: TestStatus,
    /// The test's file as the runner names it, if it does.
    pub file: Option<String>,
    /// Why it failed.
    pub message: String,
    /// Text that names the places which a failure passed through.
    pub trace: String,
    /// It stands for a file or package whose tests could not be loaded.
    pub is_whole_file: bool,
}

/// A `<testsuites>` or `<testsuite>` element of a JUnit report.
#[derive(Deserialize)]
struct Suite {
    #[serde(default)]
    testsuite: Vec<Suite>,
    #[serde(default)]
    testcase: Vec<JunitCase>,
}

/// A `<testcase>` element of a JUnit report.
#[derive(Default, Deserialize)]
#[serde(default)]
struct JunitCase {
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@classname")]
    class: String,
    #[serde(rename = "@file")]
    file: Option<String>,
    failure: Vec<JunitDetail>,
    error: Vec<JunitDetail>,
    skipped: Vec<JunitDetail>,
}

/// A `<failure>`, `<error>` or `<skipped>` element of a JUnit report.
#[derive(Default, Deserialize)]
#[serde(default)]
struct JunitDetail {
    #[serde(rename = "@message")]
    message: String,
    #[serde(rename = "$text")]
    text: String,
}

impl ParsedTest {
    /// Whether it is the failure that [`Self::broken_off`] makes.
    pub fn is_broken_off(&self) -> bool {
        *self == Self::broken_off()
    }

    /// A failure that stands for a test program which crashed or exited part of the way.
    pub fn broken_off() -> Self {
        let message =
            "It crashed or exited during a test, so the later ones did not run.".to_owned();
        Self {
            name: "(the test program)".to_owned(),
            status: TestStatus::Failed,
            message,
            is_whole_file: true,
            ..Self::default()
        }
    }
}

/// Parses a JUnit XML report.
pub fn junit(xml: &str) -> Result<Vec<ParsedTest>> {
    let mut suites = vec![quick_xml::de::from_str::<Suite>(xml)?];
    let mut cases = Vec::new();
    while let Some(Suite { testsuite, testcase }) = suites.pop() {
        suites.extend(testsuite.into_iter().rev());
        for JunitCase { name, class, file, failure, error, skipped } in testcase {
            // pytest leaves a nameless one for a test that ends the whole run.
            if name.is_empty() {
                cases.push(ParsedTest::broken_off());
                continue;
            }
            let detail = failure.into_iter().chain(error).next();
            let status = TestStatus::of(detail.is_some(), !skipped.is_empty());
            let JunitDetail { message, text } = detail.unwrap_or_default();
            let is_whole_file = message == "collection failure"
                || skipped.iter().any(|detail| detail.message == "collection skipped");
            // pytest's own word for a file that cannot be imported says nothing of why.
            let raised: Vec<_> =
                text.lines().filter_map(|line| line.strip_prefix("E   ")).collect();
            let message = [raised.join("\n"), message, text.clone()]
                .into_iter()
                .find(|candidate| !candidate.trim().is_empty());
            let name = if class.is_empty() { name } else { format!("{class}.{name}") };
            cases.push(ParsedTest {
                name,
                status,
                file,
                message: message.unwrap_or_default(),
                trace: text,
                is_whole_file,
            });
        }
    }
    Ok(cases)
}

/// Parses Jest's JSON report, which Vitest writes too.
pub fn jest(json: &str) -> Result<Vec<ParsedTest>> {
    let report: Value = serde_json::from_str(json)?;
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let text = |value: &Value| {
        anstream::adapter::strip_str(value.as_str().unwrap_or_default()).to_string()
    };
    let mut cases = Vec::new();
    for suite in list(&report["testResults"]) {
        let case = |name: String, status, trace: String| {
            let file = Some(text(&suite["name"]));
            let message = before_stack(&trace);
            ParsedTest { name, status, file, message, trace, is_whole_file: false }
        };
        let first = cases.len();
        for test in list(&suite["assertionResults"]) {
            let status = TestStatus::of(test["status"] == "failed", test["status"] != "passed");
            cases.push(case(
                text(&test["fullName"]).trim().to_owned(),
                status,
                text(&test["failureMessages"][0]),
            ));
        }
        if suite["status"] == "failed"
            && cases[first..].iter().all(|case| case.status != TestStatus::Failed)
        {
            let whole = case(String::new(), TestStatus::Failed, text(&suite["message"]));
            cases.push(ParsedTest { is_whole_file: true, ..whole });
        }
    }
    Ok(cases)
}

/// Parses what our own reporters write: a line of JSON for each test, and one at the end.
pub fn lines(text: &str) -> Vec<ParsedTest> {
    let mut cases = Vec::new();
    for line in text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        if line["is_end"] == true {
            return cases;
        }
        let trace = line["trace"].as_str().unwrap_or_default();
        let trace = anstream::adapter::strip_str(trace).to_string();
        cases.push(ParsedTest {
            name: line["name"].as_str().unwrap_or_default().trim().to_owned(),
            status: TestStatus::of(line["status"] == "failed", line["status"] != "passed"),
            // Node gives an ES module's file as a URL.
            file: line["file"].as_str().map(|file| {
                let url = Url::parse(file).ok().and_then(|url| url.to_file_path().ok());
                url.map_or(file.to_owned(), |path| path.to_string_lossy().into_owned())
            }),
            message: before_stack(&trace),
            trace,
            is_whole_file: line["is_whole_file"] == true,
        });
    }
    cases.push(ParsedTest::broken_off());
    cases
}

/// The message of a JavaScript error.
fn before_stack(trace: &str) -> String {
    let said = trace.lines().take_while(|line| !line.trim_start().starts_with("at "));
    said.collect::<Vec<_>>().join("\n")
}

/// Parses the events that `go test -json` prints.
#[expect(clippy::unnecessary_wraps, reason = "it is a `ReportParser`")]
pub fn go(events: &str) -> Result<Vec<ParsedTest>> {
    let mut cases = Vec::<ParsedTest>::new();
    let mut printed = HashMap::<String, String>::new();
    for event in events.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        let field = |key: &str| event[key].as_str().unwrap_or_default();
        let package = field("Package");
        let test = field("Test");
        let action = field("Action");
        let name = if test.is_empty() {
            [package, field("ImportPath")].concat()
        } else {
            format!("{package}.{test}")
        };
        if action.ends_with("output")
            && !["=== ", "--- "].iter().any(|start| field("Output").trim_start().starts_with(start))
        {
            printed.entry(name).or_default().push_str(field("Output"));
        } else if action == "fail" || (!test.is_empty() && ["pass", "skip"].contains(&action)) {
            let output = [field("FailedBuild"), &name]
                .map(|key| printed.get(key).map_or("", String::as_str))
                .concat();
            // A package or a test fails along with what it holds.
            let prefix = format!("{name}{}", if test.is_empty() { '.' } else { '/' });
            if action != "fail"
                || !cases
                    .iter()
                    .any(|case| case.status == TestStatus::Failed && case.name.starts_with(&prefix))
            {
                let status = TestStatus::of(action == "fail", action == "skip");
                // What a test logs comes before its complaint, but a stack starts at the fault.
                let is_stack = test.is_empty() || output.contains("panic: ");
                let trace = if is_stack {
                    output.clone()
                } else {
                    output.lines().rev().collect::<Vec<_>>().join("\n")
                };
                let is_whole_file = test.is_empty();
                cases.push(ParsedTest {
                    name,
                    status,
                    file: None,
                    message: output,
                    trace,
                    is_whole_file,
                });
            }
        }
    }
    Ok(cases)
}

/// Parses the text of Rust's test harness, which has no other stable report.
#[expect(clippy::unnecessary_wraps, reason = "it is a `ReportParser`")]
pub fn libtest(output: &str) -> Result<Vec<ParsedTest>> {
    static PROGRAM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^running \d+ tests?\r?$").expect("the pattern is valid"));
    static RESULT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?m)^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)",
        )
        .expect("the pattern is valid")
    });
    let mut cases = Vec::new();
    // Two test programs may each have a test of the same name.
    for program in PROGRAM.split(output).skip(1) {
        if !program.contains("\ntest result: ") {
            cases.push(ParsedTest::broken_off());
        }
        let (results, details) = program.split_once("\nfailures:").unwrap_or((program, ""));
        for (_, [name, result]) in RESULT.captures_iter(results).map(|captures| captures.extract())
        {
            let after = details
                .split_once(&format!("---- {name} stdout ----"))
                .map_or("", |(_, after)| after);
            let lines =
                after.lines().take_while(|line| !line.starts_with("---- ") && *line != "failures:");
            let lines: Vec<_> = lines.filter(|line| !line.starts_with("note: run with")).collect();
            let panic = lines.iter().rposition(|line| line.contains(" panicked at "));
            cases.push(ParsedTest {
                name: name.to_owned(),
                status: TestStatus::of(result == "FAILED", result == "ignored"),
                message: lines[panic.map_or(0, |index| index + 1)..].join("\n"),
                trace: lines[panic.unwrap_or(0)..].join("\n"),
                ..ParsedTest::default()
            });
        }
    }
    Ok(cases)
}
