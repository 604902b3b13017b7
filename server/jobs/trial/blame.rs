//! What two runs of the tests, with and without an edit, show about it.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Aim, Outcome};
use crate::base::path::RepoPath;
use crate::base::text::{clip, count};
use crate::project::testing::{Ending, Report, Status, Test};
use crate::workspace::ChangeSet;

const NAMES_SHOWN: usize = 3;
const FAULTS_SHOWN: usize = 10;

#[derive(Default)]
pub struct Results(pub Vec<Report>);

/// `without` is empty if nothing went wrong with the edit, or if there was no test before it.
pub fn assign(
    with: &Results,
    without: &Results,
    edits: &ChangeSet,
    aim: &Aim,
    limit: Duration,
    outcome: &mut Outcome,
) {
    let Outcome { faults, evidence, .. } = outcome;
    evidence.extend(passes(with));
    let (mut earlier, mut unknown) = (Vec::new(), Vec::new());
    for test in with.tests(Status::Failed) {
        let is_edited = test.file.as_ref().is_some_and(|file| edits.files().contains_key(file));
        match without.status_of(test) {
            _ if aim.mends.iter().any(|(_, name)| *name == test.name) => faults.push(test.text()),
            Some(Status::Failed) => earlier.push(test.name.as_str()),
            Some(Status::Passed) => faults.push(test.text()),
            _ if is_edited && aim.adds_tests && !test.is_whole_file => {
                let cause = clip(test.message.lines().next().unwrap_or_default(), 200);
                evidence.push(format!("The new {} fails on the code as it is: {cause}", test.name));
            }
            _ if is_edited => faults.push(test.text()),
            _ if without.ran_out_of_time() => unknown.push(test.name.as_str()),
            _ if without.is_broken() || now_loads(test, with, without) => {
                earlier.push(test.name.as_str());
            }
            _ => faults.push(test.text()),
        }
    }
    if !earlier.is_empty() {
        evidence.push(format!("{} did not pass before either.", listed(&earlier)));
    }
    if !unknown.is_empty() {
        evidence.push(format!(
            "{} failed, and there was no time to try without the edit.",
            listed(&unknown)
        ));
    }
    for report in &with.0 {
        let Report { runner, folder, .. } = report;
        let before = without.0.iter().find(|it| (it.runner, &it.folder) == (runner, folder));
        match (report.ending, before) {
            (Ending::NoTests, _) => evidence.push(format!("{runner} found no test to run.")),
            (Ending::Timeout, _) => evidence.push(format!(
                "{runner} did not finish in {} s; see `fix.verify_seconds`.",
                limit.as_secs()
            )),
            _ if !is_broken(report) => {}
            (_, Some(before)) if is_broken(before) && aim.mends.is_empty() => {
                let cause = clip(report.output.lines().last().unwrap_or("it says nothing"), 200);
                evidence.push(format!("{runner} fails with or without the edit ({cause})."));
            }
            (_, Some(before)) if before.ending == Ending::Timeout => {
                evidence.push(format!(
                    "{runner} failed, and there was no time to try without the edit."
                ));
            }
            _ => faults.push(report.text()),
        }
    }
    for (_, name) in &aim.mends {
        match with.status(name) {
            Some(Status::Passed) => evidence.push(format!("{name} now passes.")),
            Some(Status::Skipped) => faults.push(format!("{name} is skipped, and has to pass.")),
            Some(Status::Failed) => {}
            None => evidence.push(format!("{name} was not among the tests that ran.")),
        }
    }
    evidence.dedup();
    faults.truncate(FAULTS_SHOWN);
}

/// "a, b, c and 4 more".
pub fn listed(names: &[&str]) -> String {
    let (shown, rest) = names.split_at(names.len().min(NAMES_SHOWN));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    shown.join(", ") + &more
}

impl Results {
    /// Each once, although two runs may overlap.
    pub fn tests(&self, status: Status) -> impl Iterator<Item = &Test> {
        let mut seen = BTreeSet::new();
        let all = self.0.iter().flat_map(move |report| report.with(status));
        all.filter(move |test| seen.insert((&test.name, &test.file)))
    }

    /// How a test from another run did in this one. Names repeat between files, but a failure's file
    /// may also be where it failed.
    pub fn status_of(&self, test: &Test) -> Option<Status> {
        let mut all = self.0.iter().flat_map(|report| &report.tests);
        let same = all.find(|it| (&it.name, &it.file) == (&test.name, &test.file));
        same.map(|it| it.status).or_else(|| self.status(&test.name).filter(|_| !test.is_whole_file))
    }

    /// Of two with one name, a failure counts.
    fn status(&self, name: &str) -> Option<Status> {
        let has =
            |status: &Status| self.0.iter().any(|it| it.with(*status).any(|it| it.name == name));
        [Status::Failed, Status::Passed, Status::Skipped].into_iter().find(has)
    }

    pub fn has_trouble(&self) -> bool {
        self.is_broken() || self.tests(Status::Failed).next().is_some()
    }

    pub fn is_broken(&self) -> bool {
        self.0.iter().any(is_broken)
    }

    pub fn ran_out_of_time(&self) -> bool {
        self.0.iter().any(|report| report.ending == Ending::Timeout)
    }
}

/// It failed with no test to show for it, as when the code does not build.
fn is_broken(report: &Report) -> bool {
    report.ending == Ending::Error
        || (report.ending == Ending::Failed && report.with(Status::Failed).next().is_none())
}

/// Its file failed as a whole before, which hid the tests in it.
fn now_loads(test: &Test, with: &Results, without: &Results) -> bool {
    let is_its_file = |it: &Test| it.is_whole_file && it.file == test.file;
    without.tests(Status::Failed).any(is_its_file) && !with.tests(Status::Failed).any(is_its_file)
}

fn passes(with: &Results) -> Option<String> {
    let passed: Vec<_> = with.tests(Status::Passed).collect();
    let is_passing =
        |it: &&Report| it.ending == Ending::Passed || it.with(Status::Passed).next().is_some();
    let runners = with.0.iter().filter(is_passing).map(|it| it.runner).collect::<BTreeSet<_>>();
    let runners = listed(&Vec::from_iter(runners));
    let files: BTreeSet<_> =
        passed.iter().filter_map(|it| it.file.as_ref().map(RepoPath::as_str)).collect();
    let place = match Vec::from_iter(files) {
        files if files.is_empty() => String::new(),
        files => format!(" in {}", listed(&files)),
    };
    match passed.len() {
        0 => (!runners.is_empty()).then(|| format!("`{runners}` passed.")),
        number => Some(format!("{} passed{place} ({runners}).", count(number, "test"))),
    }
}
