//! Questions about the reports of several test runs on one version of the code.

use std::collections::BTreeSet;

use base::path::RepoPath;
use toolchains::test_runners::{Test, TestEnding, TestReport, TestStatus};

/// The reports of the test commands that ran on one version of the code.
#[derive(Clone, Default)]
pub struct TestReports(pub Vec<TestReport>);

impl TestReports {
    /// The tests with this status, each once, although two runs may overlap.
    pub fn tests(&self, status: TestStatus) -> impl Iterator<Item = &Test> {
        let mut seen = BTreeSet::new();
        let all = self.0.iter().flat_map(move |report| report.with(status));
        all.filter(move |test| seen.insert((&test.name, &test.origin)))
    }

    /// How a test from another run did in these. Of two that cannot be told apart, a failure
    /// counts.
    pub fn status_of(&self, test: &Test) -> Option<TestStatus> {
        let has = |status: &TestStatus| self.0.iter().any(|run| alike(run, *status, test) > 0);
        [TestStatus::Failed, TestStatus::Passed, TestStatus::Skipped].into_iter().find(has)
    }

    /// Whether any run failed, ended with an error or found no test.
    pub fn has_trouble(&self) -> bool {
        self.0.iter().any(|run| {
            matches!(run.ending, TestEnding::Failed | TestEnding::Error | TestEnding::NoTests)
        })
    }

    /// Whether any run failed as a whole, as when the code does not build.
    pub fn is_broken(&self) -> bool {
        self.0.iter().any(is_broken)
    }

    /// Whether any run reached its time limit.
    pub fn ran_out_of_time(&self) -> bool {
        self.0.iter().any(|report| report.ending == TestEnding::Timeout)
    }
}

/// How many tests of a run have this status and cannot be told apart from `test`.
pub fn alike(report: &TestReport, status: TestStatus, test: &Test) -> usize {
    report.with(status).filter(|other| other.is(test)).count()
}

/// Whether a run failed with no test to show for it, as when the code does not build.
pub fn is_broken(report: &TestReport) -> bool {
    report.ending == TestEnding::Error
        || (report.ending == TestEnding::Failed && report.with(TestStatus::Failed).next().is_none())
}

/// Whether a run failed before any test began.
pub fn never_started(report: &TestReport) -> bool {
    matches!(report.ending, TestEnding::Failed | TestEnding::Error)
        && report.tests.iter().all(|test| test.is_whole_file)
}

/// The runner and its package, as in "vitest in web".
pub fn title(runner: &str, folder: &RepoPath) -> String {
    let is_command = runner.contains([' ', '.']) && !runner.starts_with("the ");
    let runner = if is_command { format!("`{runner}`") } else { runner.to_owned() };
    if folder.as_str().is_empty() { runner } else { format!("{runner} in {folder}") }
}
