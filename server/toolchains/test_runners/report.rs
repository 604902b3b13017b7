//! What one run of the tests showed.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use base::finding::{self, Finding, Provenance, Severity, Span};
use base::path::RepoPath;
use base::secrets::redact;
use exec::TaskOutput;
use repo::Snapshot;

const FAILURES_SHOWN: usize = 50;
const FAILED: &str = " failed";
const NOT_RUN: &str = " could not run";
const OUTPUT_BYTES: usize = 4_000;

pub struct TestReport {
    pub runner: &'static str,
    pub folder: RepoPath,
    pub tests: Vec<Test>,
    pub ending: TestEnding,
    exit_code: Option<i32>,
    /// The end of what it printed, where the tests do not explain how it ended.
    pub output: String,
    pub warnings: Vec<String>,
    /// What the sandbox or a limit withheld, if that explains every failure.
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Test {
    pub name: String,
    #[serde(skip)]
    pub status: TestStatus,
    /// The file that declares it, if the runner tells.
    #[serde(skip)]
    pub origin: Option<RepoPath>,
    /// For a failure, where it happened.
    pub file: Option<RepoPath>,
    pub line: Option<usize>,
    #[serde(rename = "assertion")]
    pub message: String,
    /// It stands for a file or package whose tests could not be loaded.
    #[serde(skip)]
    pub is_whole_file: bool,
    /// What the sandbox withheld, if that is why it failed.
    #[serde(skip)]
    pub obstacle: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TestStatus {
    #[default]
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TestEnding {
    Passed,
    Failed,
    NoTests,
    /// It failed, and no test did: the code does not build, for one.
    Error,
    Timeout,
}

impl TestStatus {
    pub(super) fn of(has_failed: bool, is_skipped: bool) -> Self {
        match (has_failed, is_skipped) {
            (true, _) => Self::Failed,
            (_, true) => Self::Skipped,
            _ => Self::Passed,
        }
    }
}

impl TestReport {
    pub(super) fn new(
        runner: &'static str,
        folder: RepoPath,
        tests: Vec<Test>,
        finished: &TaskOutput,
        wants_report: bool,
    ) -> Self {
        let any = |status| tests.iter().any(|test| test.status == status);
        let found_none = tests.is_empty()
            && match runner {
                "pytest" => finished.exit_code == Some(5),
                _ => ["No tests found", "No test files found", "Found 0 test(s)"]
                    .iter()
                    .any(|it| finished.stdout.contains(it) || finished.stderr.contains(it)),
            };
        let ending = match finished.exit_code {
            _ if finished.timed_out => TestEnding::Timeout,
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
        let ends = [&finished.stdout, &finished.stderr].map(|stream| {
            let plain = redact(&anstream::adapter::strip_str(stream).to_string());
            plain[plain.ceil_char_boundary(plain.len().saturating_sub(OUTPUT_BYTES))..]
                .trim()
                .to_owned()
        });
        let output = if is_explained { String::new() } else { ends.join("\n").trim().to_owned() };
        let mut failures = tests.iter().filter(|test| test.status == TestStatus::Failed).peekable();
        let obstacle = match failures.peek().copied() {
            _ if finished.excess.is_some() => finished.excess.clone(),
            Some(first) => {
                first.obstacle.clone().filter(|_| failures.all(|test| test.obstacle.is_some()))
            }
            None if matches!(ending, TestEnding::Failed | TestEnding::Error) => {
                finished.obstacles.explain(&output)
            }
            None => None,
        };
        Self {
            obstacle,
            runner,
            folder,
            tests,
            ending,
            exit_code: finished.exit_code,
            output,
            warnings: Vec::new(),
        }
    }

    pub fn with(&self, status: TestStatus) -> impl Iterator<Item = &Test> {
        self.tests.iter().filter(move |test| test.status == status)
    }

    pub fn text(&self) -> String {
        let mut parts = self.heading();
        parts.extend(self.with(TestStatus::Failed).take(FAILURES_SHOWN).map(Test::text));
        parts.extend((!self.output.is_empty()).then(|| self.output.clone()));
        parts.join("\n\n")
    }

    /// One line, if the findings say all the rest.
    pub fn gist(&self) -> Option<String> {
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
        self.obstacle.is_some() && self.with(TestStatus::Passed).next().is_none()
    }

    fn all_warnings(&self) -> Vec<String> {
        let of_tests = self.tests.iter().filter_map(|test| test.obstacle.as_ref());
        let obstacles: BTreeSet<_> = of_tests.chain(&self.obstacle).collect();
        let subject = if self.is_blocked() { "The" } else { "Some" };
        let blocked =
            obstacles.iter().map(|obstacle| format!("{subject} tests could not run: {obstacle}."));
        blocked.chain(self.warnings.clone()).collect()
    }

    /// Each failure that has a place, at its assertion.
    pub async fn findings(&self, snapshot: &Snapshot) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for test in self
            .with(TestStatus::Failed)
            .filter(|test| test.obstacle.is_none())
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
                source: super::identity(self.runner),
                // A list of diagnostics shows only first lines.
                message: format!("{title}: {}", test.message),
                title,
                related: Vec::new(),
                fix: Vec::new(),
                backing: Provenance::default(),
            });
        }
        finding::identify(&mut findings);
        Ok(findings)
    }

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
        finding.source.starts_with("tests/").then_some(())?;
        let whole = finding.title.strip_suffix(NOT_RUN);
        Some(Self {
            name: whole.or(finding.title.strip_suffix(FAILED))?.to_owned(),
            status: TestStatus::Failed,
            origin: None,
            file: Some(finding.site.path.clone()),
            line: None,
            message: String::new(),
            is_whole_file: whole.is_some(),
            obstacle: None,
        })
    }

    /// Names repeat between files.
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

    pub fn text(&self) -> String {
        let place = self.file.as_ref().map(|file| {
            format!(" at {file}{}", self.line.map(|it| format!(":{it}")).unwrap_or_default())
        });
        format!("FAILED {}{}\n{}", self.name, place.unwrap_or_default(), self.message)
    }
}
