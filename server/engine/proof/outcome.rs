//! How one run of one test ended.

use std::sync::LazyLock;

use regex::Regex;

use base::path::RepoPath;
use base::text::{clip, pattern};
use toolchains::test_runners::{Test, TestEnding, TestReport, TestStatus, telling_line};

const LINES_SHOWN: usize = 12;
const LINE_CHARACTERS: usize = 240;

/// What differs between two runs that fail in the same way.
static INCIDENTAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?::|line )\d+|0x[0-9a-f]+|[\d.]+ ?m?s\b|duration_ms.*"));
/// A runner that could not load a test says why. One whose process was ended says nothing, or this.
static LOAD_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)error|exception|cannot|could not|undefined|unknown|bad option|\.go:")
});
static VENDOR_FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:/.*/)?vendor/\S+:\d+$"));
static CRASH: LazyLock<Regex> = LazyLock::new(|| pattern(r"Fatal Python error|Segmentation fault"));

/// How one run of one test ended.
#[derive(Clone)]
pub enum TestOutcome {
    /// It ran and passed.
    Passed,
    /// It ran and failed.
    Failed(Failure),
    /// It did not build or load, or the runner found no test in it.
    NotLoaded(Failure),
    /// It reached the time limit.
    TimedOut,
}

/// What a run that did not pass had to say.
#[derive(Clone)]
pub struct Failure {
    /// The failed tests with their messages, or else the end of the output. It is redacted.
    pub text: String,
    /// What the sandbox or a limit withheld, if that may be the cause.
    pub blocked_by: Option<String>,
    /// The exit code, or `None` if the run was killed.
    pub exit_code: Option<i32>,
    /// The names of the tests that failed.
    tests: Vec<String>,
    /// Whether the runner failed before it reported any test.
    pub lacks_report: bool,
}

impl TestOutcome {
    /// The outcome of the tests in `file`. A runner's settings may have made it run others too.
    pub fn of(report: &TestReport, file: &RepoPath) -> Self {
        let own = |status| {
            let is_own = |test: &&Test| test.origin.as_ref().is_none_or(|origin| origin == file);
            report.with(status).filter(is_own).collect::<Vec<_>>()
        };
        let mut failed = own(TestStatus::Failed);
        // Told to exit after its last test, Node 20 does so before its report is closed.
        if report.exit_code == Some(0) || failed.len() > 1 {
            failed.retain(|test| !test.is_crash());
        }
        let failure = |text: String| Failure {
            text,
            blocked_by: report.blocked_by.clone(),
            exit_code: report.exit_code,
            tests: failed.iter().map(|test| test.name.clone()).collect(),
            lacks_report: report.ending == TestEnding::Error,
        };
        let unloaded_unless_crashed = |text: String| {
            if LOAD_ERROR.is_match(&text) && !CRASH.is_match(&text) {
                Self::NotLoaded(failure(text))
            } else {
                Self::Failed(failure(text))
            }
        };
        let ending = match report.exit_code {
            Some(code) => format!("It exited with code {code}."),
            None => "It was killed.".to_owned(),
        };
        let output = format!("{}\n{ending}", report.output).trim().to_owned();
        let mut texts: Vec<_> = failed.iter().map(|test| test.text()).collect();
        texts.extend(failed.iter().any(|test| test.is_crash()).then(|| output.clone()));
        match report.ending {
            TestEnding::Timeout => Self::TimedOut,
            _ if failed.iter().any(|test| test.is_whole_file && !test.is_crash()) => {
                unloaded_unless_crashed(texts.join("\n"))
            }
            _ if !failed.is_empty() => Self::Failed(failure(texts.join("\n"))),
            _ if !own(TestStatus::Passed).is_empty() => Self::Passed,
            TestEnding::Passed if report.tests.is_empty() => Self::Passed,
            TestEnding::Failed if report.tests.is_empty() => Self::Failed(failure(output)),
            TestEnding::Error => unloaded_unless_crashed(output),
            _ if own(TestStatus::Skipped).is_empty() => Self::NotLoaded(failure(format!(
                "Error: {} found no test in {file}; name and place it as the project's tests are",
                report.runner
            ))),
            _ => Self::NotLoaded(failure("Error: the test was skipped".to_owned())),
        }
    }

    /// Whether the two are of the same kind, whatever they printed.
    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// Whether the same tests failed with the same exit code. What they printed is not compared,
    /// since it may quote the source, a time or a temporary folder.
    pub fn repeats(&self, failure: &Failure) -> bool {
        matches!(self, Self::Failed(own) if (own.exit_code, &own.tests) == (failure.exit_code, &failure.tests))
    }

    /// How it ended, in a few lines.
    pub fn brief(&self) -> String {
        match self {
            Self::Passed => "It passed.".to_owned(),
            Self::Failed(failure) | Self::NotLoaded(failure) => failure.brief(),
            Self::TimedOut => "It ran out of time.".to_owned(),
        }
    }
}

impl Failure {
    /// The few lines around the cause, without the frames of other people's code.
    pub fn brief(&self) -> String {
        let is_noise = |line: &&str| {
            let line = line.trim();
            let is_foreign = ["node:", "node_modules"].iter().any(|place| line.contains(place));
            line.is_empty()
                || line.starts_with("Node.js v")
                || (line.starts_with("at ") && is_foreign)
                || VENDOR_FRAME.is_match(line)
        };
        let lines: Vec<_> = self.text.lines().filter(|line| !is_noise(line)).collect();
        let cause = self.cause();
        let cause = lines.iter().position(|line| line.contains(cause.trim_end_matches('…')));
        let start = cause.unwrap_or(0).saturating_sub(LINES_SHOWN / 2);
        let shown = lines.iter().skip(start.min(lines.len().saturating_sub(LINES_SHOWN)));
        let shown = shown.take(LINES_SHOWN).map(|line| clip(line.trim_end(), LINE_CHARACTERS));
        shown.collect::<Vec<_>>().join("\n")
    }

    /// The one line that names the cause.
    pub fn cause(&self) -> String {
        let is_aside = |line: &&str| {
            ["FAILED ", "It exited with code ", "+ "].iter().any(|it| line.trim().starts_with(it))
        };
        let messages = self.text.lines().filter(|line| !is_aside(line));
        let messages = messages.collect::<Vec<_>>().join("\n");
        telling_line(if messages.trim().is_empty() { &self.text } else { &messages })
    }

    /// Its lines that another failure does not have, without their times and line numbers.
    pub fn lines_not_in(&self, other: &Self) -> Vec<String> {
        let [own, others] = [self, other].map(|it| INCIDENTAL.replace_all(&it.text, ""));
        own.lines().filter(|line| !others.contains(line)).map(str::to_owned).collect()
    }
}
