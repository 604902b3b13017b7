//! What one run of the tests showed.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::formats::ParsedTest;
use base::finding::{self, Finding, Provenance, Severity, Source, Span};
use base::path::RepoPath;
use base::secrets::redact;
use exec::TaskOutput;
use repo::Snapshot;

const FAILURES_SHOWN: usize = 50;
const FAILED: &str = " failed";
const NOT_RUN: &str = " could not run";
const OUTPUT_BYTES: usize = 4_000;

/// The results of one run of one test runner.
#[derive(Clone)]
pub struct TestReport {
    /// The runner's name.
    pub runner: &'static str,
    /// The folder that it ran in.
    pub folder: RepoPath,
    /// Every test that it reported.
    pub tests: Vec<Test>,
    /// How the run ended.
    pub ending: TestEnding,
    /// The runner's exit code, or `None` if it was killed.
    pub exit_code: Option<i32>,
    /// The end of what it printed, where the tests do not explain how it ended.
    pub output: String,
    /// All that it printed, not yet redacted.
    printed: String,
    /// How long it had printed nothing when time ran out.
    pub silent_for: Duration,
    /// Sentences on tests that the run may have left out.
    pub warnings: Vec<String>,
    /// What the sandbox or a limit withheld, if that explains every failure.
    pub blocked_by: Option<String>,
}

/// The result of one test.
#[derive(Clone, Debug, Serialize)]
pub struct Test {
    /// The test's name, or its file's path if it has none.
    pub name: String,
    /// Whether it passed, failed or was skipped.
    #[serde(skip)]
    pub status: TestStatus,
    /// The file that declares it, if the runner tells.
    #[serde(skip)]
    pub origin: Option<RepoPath>,
    /// For a failure, where it happened.
    pub file: Option<RepoPath>,
    /// The line of `file` on which it failed, counted from 1.
    pub line: Option<usize>,
    /// Why it failed, redacted and cut short. Empty if it did not.
    #[serde(rename = "assertion")]
    pub message: String,
    /// It stands for a file or package whose tests could not be loaded.
    #[serde(skip)]
    pub is_whole_file: bool,
    /// What the sandbox withheld, if that is why it failed.
    #[serde(skip)]
    pub blocked_by: Option<String>,
}

/// How one test ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TestStatus {
    /// It ran and passed.
    #[default]
    Passed,
    /// It failed, or could not be loaded.
    Failed,
    /// The runner left it out.
    Skipped,
}

/// How a whole run of tests ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TestEnding {
    /// The runner succeeded, and no test failed.
    Passed,
    /// A test failed, or else a configured command that writes no report did.
    Failed,
    /// No test ran.
    NoTests,
    /// The runner failed, and no test did: the code does not build, for one.
    Error,
    /// The run took longer than its time limit.
    Timeout,
}

impl TestStatus {
    /// The status of a test. A failure outranks a skip.
    pub(super) fn of(has_failed: bool, is_skipped: bool) -> Self {
        match (has_failed, is_skipped) {
            (true, _) => Self::Failed,
            (_, true) => Self::Skipped,
            _ => Self::Passed,
        }
    }
}

impl TestReport {
    /// Works out how a run ended from its tests and its output. Without `wants_report`, an exit
    /// code is enough for a pass or a failure.
    pub(super) fn new(
        runner: &'static str,
        folder: RepoPath,
        tests: Vec<Test>,
        task_output: &TaskOutput,
        wants_report: bool,
    ) -> Self {
        let any = |status| tests.iter().any(|test| test.status == status);
        let found_none = tests.is_empty()
            && wants_report
            && match runner {
                "pytest" => task_output.exit_code == Some(5),
                _ => ["No tests found", "No test files found", "Found 0 test(s)", "\nRan 0 tests"]
                    .iter()
                    .any(|phrase| {
                        task_output.stdout.contains(phrase) || task_output.stderr.contains(phrase)
                    }),
            };
        let ending = match task_output.exit_code {
            _ if task_output.timed_out => TestEnding::Timeout,
            _ if any(TestStatus::Failed) => TestEnding::Failed,
            _ if found_none => TestEnding::NoTests,
            Some(0) if any(TestStatus::Passed) || !wants_report => TestEnding::Passed,
            Some(0) => TestEnding::NoTests,
            _ if !wants_report => TestEnding::Failed,
            _ => TestEnding::Error,
        };
        let is_placed = |test: &Test| test.status != TestStatus::Failed || test.file.is_some();
        let is_explained = ending == TestEnding::Passed
            || (ending == TestEnding::Failed && wants_report && tests.iter().all(is_placed));
        let ends = [&task_output.stdout, &task_output.stderr].map(|stream| {
            let plain = redact(&anstream::adapter::strip_str(stream).to_string());
            plain[plain.ceil_char_boundary(plain.len().saturating_sub(OUTPUT_BYTES))..]
                .trim()
                .to_owned()
        });
        let output = if is_explained { String::new() } else { ends.join("\n").trim().to_owned() };
        let mut failures = tests.iter().filter(|test| test.status == TestStatus::Failed).peekable();
        let blocked_by = match failures.peek().copied() {
            _ if task_output.excess.is_some() => task_output.excess.clone(),
            Some(first) => {
                first.blocked_by.clone().filter(|_| failures.all(|test| test.blocked_by.is_some()))
            }
            None if matches!(ending, TestEnding::Failed | TestEnding::Error) => {
                task_output.restrictions.explain(&output)
            }
            None => None,
        };
        Self {
            blocked_by,
            runner,
            folder,
            tests,
            ending,
            exit_code: task_output.exit_code,
            output,
            printed: format!("{}\n{}", task_output.stdout, task_output.stderr),
            silent_for: task_output.silent_for,
            warnings: Vec::new(),
        }
    }

    /// All that the runner printed, redacted and without colours.
    pub fn whole_output(&self) -> String {
        redact(&anstream::adapter::strip_str(&self.printed).to_string())
    }

    /// The tests that have this status.
    pub fn with(&self, status: TestStatus) -> impl Iterator<Item = &Test> {
        self.tests.iter().filter(move |test| test.status == status)
    }

    /// The report as text: its counts and warnings, the first failures, and any output that is
    /// needed.
    pub fn text(&self) -> String {
        let mut parts = self.heading();
        parts.extend(self.with(TestStatus::Failed).take(FAILURES_SHOWN).map(Test::text));
        parts.extend((!self.output.is_empty()).then(|| self.output.clone()));
        parts.join("\n\n")
    }

    /// A summary in one line, if the findings say all the rest.
    pub fn summary(&self) -> Option<String> {
        let places = self.with(TestStatus::Failed).filter_map(|test| test.file.as_ref());
        let files = Vec::from_iter(places.map(RepoPath::as_str).collect::<BTreeSet<_>>());
        let pointer = (!files.is_empty()).then(|| format!("See {}.", files.join(", ")));
        let is_enough = self.output.is_empty() || self.ending == TestEnding::NoTests;
        is_enough.then(|| self.heading().into_iter().chain(pointer).collect::<Vec<_>>().join(" "))
    }

    fn heading(&self) -> Vec<String> {
        let [passed, failed, skipped] = self.counts();
        let counts = format!("{passed} passed, {failed} failed, {skipped} skipped");
        let verdict = match self.ending {
            _ if self.is_blocked() => "not run".to_owned(),
            TestEnding::Passed if self.tests.is_empty() => "passed".to_owned(),
            TestEnding::Failed if self.tests.is_empty() => "failed".to_owned(),
            TestEnding::Passed | TestEnding::Failed => counts,
            TestEnding::NoTests => "no test ran".to_owned(),
            TestEnding::Error => format!("it broke off after {counts}"),
            TestEnding::Timeout => "it ran out of time".to_owned(),
        };
        let place = if self.folder.as_str().is_empty() {
            String::new()
        } else {
            format!(" in {}", self.folder)
        };
        [vec![format!("{}{place}: {verdict}.", self.runner)], self.all_warnings()].concat()
    }

    /// Whether the sandbox or a limit kept every test from running.
    fn is_blocked(&self) -> bool {
        self.blocked_by.is_some() && self.with(TestStatus::Passed).next().is_none()
    }

    fn all_warnings(&self) -> Vec<String> {
        let of_tests = self.tests.iter().filter_map(|test| test.blocked_by.as_ref());
        let obstacles: BTreeSet<_> = of_tests.chain(&self.blocked_by).collect();
        let subject = if self.is_blocked() { "The" } else { "Some" };
        let blocked = obstacles
            .iter()
            .map(|blocked_by| format!("{subject} tests could not run: {blocked_by}."));
        blocked.chain(self.warnings.clone()).collect()
    }

    /// A finding for each failure that has a place, at its assertion. Failures that the sandbox
    /// caused are left out.
    pub async fn findings(&self, snapshot: &Snapshot) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for test in self
            .with(TestStatus::Failed)
            .filter(|test| test.blocked_by.is_none())
            .take(FAILURES_SHOWN)
        {
            let Some(path) = test.file.clone() else { continue };
            let Some(text) = snapshot.read(&path).await?.text().cloned() else { continue };
            let line = test.line.filter(|line| (1..=text.line_count()).contains(line));
            let range = line.and_then(|line| text.code_near(line - 1)).unwrap_or_default();
            let title =
                format!("{}{}", test.name, if test.is_whole_file { NOT_RUN } else { FAILED });
            findings.push(Finding {
                id: String::new(),
                site: Span { path, text, range },
                severity: Severity::Critical,
                category: "test".to_owned(),
                source: Source::Tests(self.runner.to_owned()),
                // A list of diagnostics shows only first lines.
                message: format!("{title}: {}", test.message),
                title,
                related: Vec::new(),
                fix: Vec::new(),
                provenance: Provenance::default(),
            });
        }
        finding::identify(&mut findings);
        Ok(findings)
    }

    /// The report as a tool's structured result.
    pub fn to_json(&self) -> Value {
        let [passed, failed, skipped] = self.counts();
        json!({
            "runner": self.runner,
            "folder": self.folder.to_string(),
            "status": if self.is_blocked() { json!("not_run") } else { json!(self.ending) },
            "exit_code": self.exit_code,
            "passed": passed,
            "failed": failed,
            "skipped": skipped,
            "failures": self.with(TestStatus::Failed).take(FAILURES_SHOWN).collect::<Vec<_>>(),
            "truncated": failed > FAILURES_SHOWN,
            "output": self.output,
            "warnings": self.all_warnings(),
        })
    }

    fn counts(&self) -> [usize; 3] {
        [TestStatus::Passed, TestStatus::Failed, TestStatus::Skipped]
            .map(|status| self.with(status).count())
    }
}

impl Test {
    /// The failure that this finding shows, if it shows one.
    pub fn of_finding(finding: &Finding) -> Option<Self> {
        if !matches!(finding.source, Source::Tests(_)) {
            return None;
        }
        let whole = finding.title.strip_suffix(NOT_RUN);
        Some(Self {
            name: whole.or(finding.title.strip_suffix(FAILED))?.to_owned(),
            status: TestStatus::Failed,
            origin: None,
            file: Some(finding.site.path.clone()),
            line: None,
            message: String::new(),
            is_whole_file: whole.is_some(),
            blocked_by: None,
        })
    }

    /// Whether it stands for a test program that crashed or exited part of the way.
    pub fn is_crash(&self) -> bool {
        self.name == ParsedTest::broken_off().name
    }

    /// Whether the two are results of the same test. Names repeat between files, so files are
    /// compared too where they are known.
    pub fn is(&self, other: &Self) -> bool {
        let is_same_file = match (&self.origin, &other.origin) {
            (Some(own), Some(others)) => own == others,
            (Some(_), None) | (None, Some(_)) if self.status == other.status => {
                self.file == other.file
            }
            _ => true,
        };
        self.name == other.name && is_same_file
    }

    /// The failure as text: the test's name and place, then its message.
    pub fn text(&self) -> String {
        let place = self.file.as_ref().map(|file| {
            format!(" at {file}{}", self.line.map(|line| format!(":{line}")).unwrap_or_default())
        });
        format!("FAILED {}{}\n{}", self.name, place.unwrap_or_default(), self.message)
    }
}
