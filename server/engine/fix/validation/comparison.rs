//! What two runs of the tests, with and without an edit, show about it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::{TestExpectations, Validation};
use base::path::RepoPath;
use base::text::{Text, clip, count};
use checks::is_test;
use repo::ChangeSet;
use toolchains::test_runners::{Test, TestEnding, TestReport, TestStatus};

const NAMES_SHOWN: usize = 3;
const FAULTS_SHOWN: usize = 10;

/// The reports of the test commands that ran on one version of the code.
#[derive(Default)]
pub struct TestReports(pub Vec<TestReport>);

/// The test results with and without an edit, and what was expected of them.
struct RunComparison<'a> {
    with: &'a TestReports,
    /// The results without the edit. Empty if nothing called for it, or if there was no test before
    /// the edit.
    without: &'a TestReports,
    edits: &'a ChangeSet,
    expectations: &'a TestExpectations,
}

/// Decides which failures the edits caused, and adds the faults and the evidence to `validation`.
/// `limit` is the time that the tests had.
pub fn compare_runs(
    with: &TestReports,
    without: &TestReports,
    edits: &ChangeSet,
    expectations: &TestExpectations,
    limit: Duration,
    validation: &mut Validation,
) {
    let comparison = RunComparison { with, without, edits, expectations };
    validation.evidence.extend(passes(with));
    comparison.failures(validation);
    comparison.endings(limit, validation);
    if !with.ran_out_of_time() {
        comparison.absences(validation);
    }
    validation.evidence.dedup();
    validation.faults.truncate(FAULTS_SHOWN);
}

impl RunComparison<'_> {
    /// Sorts the failed tests into the edit's faults and those that it did not cause.
    fn failures(&self, Validation { faults, evidence, .. }: &mut Validation) {
        let Self { with, without, edits, expectations } = self;
        let mut earlier = Vec::new();
        let mut hidden = Vec::new();
        let mut blocked: BTreeMap<&String, Vec<&str>> = BTreeMap::new();
        let only_tests = edits.files().keys().all(is_test);
        for test in with.tests(TestStatus::Failed) {
            // A run that broke off says nothing of the tests that it did not reach.
            let was_hidden = without.ran_out_of_time()
                || without.is_broken()
                || (!test.is_whole_file
                    && without
                        .tests(TestStatus::Failed)
                        .any(|failed| failed.is_whole_file || failed.origin.is_none()));
            // A test that passed in the same sandbox without the edit is the edit's to answer for.
            if let Some(blocked_by) = &test.blocked_by
                && without.status_of(test) == Some(TestStatus::Failed)
                && !expectations.must_pass.iter().any(|wanted| wanted.is(test))
            {
                blocked.entry(blocked_by).or_default().push(&test.name);
                continue;
            }
            match without.status_of(test) {
                _ if expectations.must_pass.iter().any(|wanted| wanted.is(test)) => {
                    faults.push(test.text());
                }
                Some(TestStatus::Failed) => earlier.push(test.name.as_str()),
                Some(TestStatus::Passed) => faults.push(test.text()),
                _ if expectations.adds_tests && self.is_new(test) && !test.is_whole_file => {
                    let cause = clip(test.message.lines().next().unwrap_or_default(), 200);
                    let code = if only_tests { "on the code as it is" } else { "with these edits" };
                    evidence.push(format!("The new {} fails {code} ({cause}).", test.name));
                }
                _ if was_hidden && !self.is_new(test) => hidden.push(test.name.as_str()),
                _ => faults.push(test.text()),
            }
        }
        for (blocked_by, names) in blocked {
            evidence.push(format!("Not run: {}, since {blocked_by}.", listed(&names)));
        }
        if !earlier.is_empty() {
            evidence.push(format!("{} did not pass before either.", listed(&earlier)));
        }
        if !hidden.is_empty() {
            evidence.push(format!(
                "{} failed, and could not be run without the edit.",
                listed(&hidden)
            ));
        }
    }

    /// Reports the runs that found no test, ran out of time or broke as a whole.
    fn endings(&self, limit: Duration, Validation { faults, evidence, .. }: &mut Validation) {
        for report in &self.with.0 {
            let TestReport { runner, folder, .. } = report;
            let before =
                self.without.0.iter().find(|run| (run.runner, &run.folder) == (runner, folder));
            let has_passes = |run: &TestReport| run.with(TestStatus::Passed).next().is_some();
            match (report.ending, before) {
                (TestEnding::NoTests, Some(before))
                    if has_passes(before)
                        && self.with.0.len() == 1
                        && !self.edits.files().keys().any(is_test) =>
                {
                    faults.push(format!(
                        "With the edit, {runner} runs no test, and without it some pass.\n{}",
                        report.output
                    ));
                }
                (TestEnding::NoTests, _) => {
                    evidence.push(format!("{runner} found no test to run."));
                }
                (TestEnding::Timeout, _) => evidence.push(format!(
                    "{runner} did not finish in {} s: the edit hangs, or \
                     `fix.verify_seconds` is too low.",
                    limit.as_secs()
                )),
                _ if !is_broken(report) => {}
                (_, Some(TestReport { blocked_by: Some(blocked_by), .. }))
                    if report.blocked_by.is_some() && self.expectations.must_pass.is_empty() =>
                {
                    evidence.push(format!("Not run: {runner}, since {blocked_by}."));
                }
                (_, Some(before))
                    if is_broken(before) && self.expectations.must_pass.is_empty() =>
                {
                    let cause =
                        clip(report.output.lines().last().unwrap_or("it says nothing"), 200);
                    evidence.push(format!("{runner} fails with or without the edit ({cause})."));
                }
                (_, Some(before)) if before.ending == TestEnding::Timeout => {
                    evidence.push(format!(
                        "{runner} failed, and there was no time to try without the edit."
                    ));
                }
                _ => faults.push(report.text()),
            }
        }
    }

    /// Reports the tests that had to pass or used to. Removing a test is the easiest way to make a
    /// run pass.
    fn absences(&self, Validation { faults, evidence, .. }: &mut Validation) {
        for test @ Test { name, .. } in &self.expectations.must_pass {
            match self.with.status_of(test) {
                Some(TestStatus::Passed) => evidence.push(format!("{name} now passes.")),
                Some(TestStatus::Failed) => {}
                None if test.is_whole_file => evidence.push(format!("{name} now runs.")),
                _ => faults.push(format!("{name} has to pass, and was skipped or not found.")),
            }
        }
        let is_edited = |test: &&Test| {
            test.origin.as_ref().is_none_or(|origin| self.edits.files().contains_key(origin))
        };
        let is_lost =
            |test: &&Test| matches!(self.with.status_of(test), None | Some(TestStatus::Skipped));
        let lost = self.without.tests(TestStatus::Passed).filter(is_edited).filter(is_lost);
        let lost: Vec<_> = lost.map(|test| test.name.as_str()).collect();
        if !lost.is_empty() {
            evidence
                .push(format!("{} passed before, and did not run with the edit.", listed(&lost)));
        }
    }

    /// Whether the edits wrote a test that the run without them did not have.
    fn is_new(&self, test: &Test) -> bool {
        if let Some(origin) = &test.origin {
            return self.edits.files().contains_key(origin);
        }
        // Go names it `path/package.Test/part`, and Rust `module::test`.
        let name = test.name.rfind(".Test").map_or(test.name.as_str(), |at| &test.name[at + 1..]);
        let name =
            name.split('/').next().and_then(|part| part.rsplit("::").next()).unwrap_or_default();
        let has_it = |text: &Option<Arc<Text>>| {
            text.as_ref().is_some_and(|text| text.as_str().contains(name))
        };
        let is_at_fault = test.is_whole_file
            && test.file.as_ref().is_some_and(|file| self.edits.files().contains_key(file));
        is_at_fault
            || self.edits.files().values().any(|edit| has_it(&edit.after) && !has_it(&edit.before))
    }
}

/// Joins the first names and counts the rest, as in "a, b, c and 4 more".
pub fn listed(names: &[&str]) -> String {
    let (shown, rest) = names.split_at(names.len().min(NAMES_SHOWN));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    shown.join(", ") + &more
}

impl TestReports {
    /// The tests with this status, each once, although two runs may overlap.
    pub fn tests(&self, status: TestStatus) -> impl Iterator<Item = &Test> {
        let mut seen = BTreeSet::new();
        let all = self.0.iter().flat_map(move |report| report.with(status));
        all.filter(move |test| seen.insert((&test.name, &test.origin)))
    }

    /// How a test from another run did in this one. Of two that cannot be told apart, a failure
    /// counts.
    pub fn status_of(&self, test: &Test) -> Option<TestStatus> {
        let has = |status: &TestStatus| {
            self.0.iter().any(|run| run.with(*status).any(|other| other.is(test)))
        };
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

/// Whether a run failed with no test to show for it, as when the code does not build.
fn is_broken(report: &TestReport) -> bool {
    report.ending == TestEnding::Error
        || (report.ending == TestEnding::Failed && report.with(TestStatus::Failed).next().is_none())
}

fn passes(with: &TestReports) -> Option<String> {
    let passed: Vec<_> = with.tests(TestStatus::Passed).collect();
    let is_passing = |run: &&TestReport| {
        run.ending == TestEnding::Passed || run.with(TestStatus::Passed).next().is_some()
    };
    let runners = with.0.iter().filter(is_passing).map(|run| run.runner).collect::<BTreeSet<_>>();
    let runners = listed(&Vec::from_iter(runners));
    let files: BTreeSet<_> =
        passed.iter().filter_map(|test| test.file.as_ref().map(RepoPath::as_str)).collect();
    let place = match Vec::from_iter(files) {
        files if files.is_empty() => String::new(),
        files => format!(" in {}", listed(&files)),
    };
    match passed.len() {
        0 => (!runners.is_empty()).then(|| format!("`{runners}` passed.")),
        number => Some(format!("{} passed{place} ({runners}).", count(number, "test"))),
    }
}
