//! What runs of the tests with and without an edit show about it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::evidence::listed;
use super::reports::{TestReports, alike, is_broken, never_started, title};
use super::reruns::ComparedRun;
use super::{EditValidator, Validation};
use base::store;
use base::text::{Text, clip, count};
use checks::is_test;
use repo::ChangeSet;
use toolchains::test_runners::{Test, TestEnding, TestReport, TestStatus, telling_line};

const FAULTS_SHOWN: usize = 10;

/// Decides which of a run's failures the edits caused, and adds the faults and the evidence to
/// `validation`.
pub fn judge(validator: &EditValidator<'_>, run: &ComparedRun, validation: &mut Validation) {
    let edits = validator.draft.pending();
    let TestReport { runner, folder, .. } = &run.with;
    let name = title(runner, folder);
    let is_exit_code_only = run.with.ending == TestEnding::Failed && run.with.tests.is_empty();
    let before = run.without.0.first();
    let Validation { faults, evidence, .. } = validation;
    if run.is_flaky {
        evidence.failed.push(format!("Flaky: {name} both failed and passed on the same code."));
    }
    let is_excused = validator.expectations.must_pass.is_empty();
    match before {
        _ if run.hangs => {
            // A failed test often leaves a server running, which is then what hangs.
            let passed_before =
                |test: &&Test| run.without.status_of(test) == Some(TestStatus::Passed);
            let failures = run.with.with(TestStatus::Failed).filter(passed_before);
            let failures = failures.take(FAULTS_SHOWN).map(|test| format!("\n{}", test.text()));
            let failures: String = failures.collect();
            faults.push(format!("With the edit {name} hangs, and without it, it ends.{failures}"));
        }
        _ if run.is_flaky && is_broken(&run.with) => {}
        Some(before) if is_excused && is_exit_code_only && is_broken(before) => {
            let cause = cause_of(&run.with);
            let line = format!("{name} fails without the edit too, so it shows nothing: {cause}");
            evidence.failed.extend([line].into_iter().chain(save_output(validator, &run.with)));
        }
        Some(before) if is_excused && never_started(&run.with) && never_started(before) => {
            let line = match &run.with.blocked_by {
                Some(blocked_by) => format!("Not run: {name}, since {blocked_by}."),
                None if differ(&cause_of(&run.with), &cause_of(before)) => format!(
                    "Not run: {name} did not start before the edit, and now stops at something \
                     else, which may be the edit's fault: {}",
                    cause_of(&run.with)
                ),
                None => format!(
                    "Not run: {name} cannot start without the edit either, so the fault is in the \
                     project's code or set-up: {}",
                    cause_of(&run.with)
                ),
            };
            evidence.not_run.extend([line].into_iter().chain(save_output(validator, &run.with)));
        }
        Some(before) if is_excused && is_broken(&run.with) && is_broken(before) => {
            let line =
                format!("{name} ends in an error without the edit too: {}", cause_of(&run.with));
            evidence.failed.extend([line].into_iter().chain(save_output(validator, &run.with)));
        }
        Some(before) if is_exit_code_only && before.ending == TestEnding::Timeout => {
            let line = format!("{name} failed, and there was no time to try without the edit.");
            evidence.failed.extend([line].into_iter().chain(save_output(validator, &run.with)));
        }
        _ if is_broken(&run.with) => faults.push(whole_fault(validator, run, &name)),
        Some(before)
            if run.with.ending == TestEnding::NoTests
                && before.with(TestStatus::Passed).next().is_some()
                && (validator.expectations.keeps_tests || !edits.files().keys().any(is_test)) =>
        {
            let output = &run.with.output;
            faults.push(format!(
                "With the edit, {name} runs no test, and without it some pass.\n{output}"
            ));
        }
        _ if run.with.ending == TestEnding::NoTests && run.plan.is_whole() => {
            evidence.not_run.push(format!("{name} found no test to run."));
        }
        _ => sort_failures(validator, run, &edits, validation),
    }
}

/// Sorts the failed tests into the edit's faults and those that it did not cause.
fn sort_failures(
    validator: &EditValidator<'_>,
    run: &ComparedRun,
    edits: &ChangeSet,
    Validation { faults, evidence, .. }: &mut Validation,
) {
    let ComparedRun { with, without, flaky, .. } = run;
    let expectations = validator.expectations;
    let mut broken = Vec::new();
    let mut kinds: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    let mut blocked: BTreeMap<&String, Vec<&str>> = BTreeMap::new();
    let only_tests = edits.files().keys().all(is_test);
    for test in with.with(TestStatus::Failed) {
        let failures = alike(with, TestStatus::Failed, test);
        let failed_before =
            without.0.iter().any(|report| alike(report, TestStatus::Failed, test) >= failures);
        let ran_before = failed_before || without.status_of(test).is_some();
        // A run that broke off says nothing of the tests that it did not reach.
        let was_hidden = without.ran_out_of_time()
            || without.is_broken()
            || (!test.is_whole_file
                && without.tests(TestStatus::Failed).any(|failed| {
                    failed.is_whole_file
                        && (failed.origin.is_none() || failed.origin == test.origin)
                }));
        let is_new = !ran_before && is_new(edits, test);
        let mut note =
            |wording: &str| kinds.entry(wording.to_owned()).or_default().push(&test.name);
        if expectations.must_pass.iter().any(|wanted| wanted.is(test)) {
            broken.push(test);
        } else if flaky.iter().any(|known| known.is(test)) {
            note("Flaky: {} both failed and passed on the same code.");
        } else if failed_before && let Some(blocked_by) = &test.blocked_by {
            blocked.entry(blocked_by).or_default().push(&test.name);
        } else if failed_before {
            note("{} did not pass before either.");
        } else if expectations.adds_tests && is_new && !test.is_whole_file {
            let cause = clip(test.message.lines().next().unwrap_or_default(), 200);
            let code = if only_tests { "on the code as it is" } else { "with these edits" };
            evidence.failed.push(format!("The new {} fails {code} ({cause}).", test.name));
        } else if was_hidden && !ran_before && !is_new {
            note("{} failed, and could not be run without the edit.");
        } else {
            broken.push(test);
        }
    }
    for (wording, names) in kinds {
        evidence.failed.push(wording.replacen("{}", &listed(&names), 1));
    }
    for (blocked_by, names) in blocked {
        evidence.not_run.push(format!("Not run: {}, since {blocked_by}.", listed(&names)));
    }
    let mut texts: Vec<_> = broken.iter().take(FAULTS_SHOWN).map(|test| test.text()).collect();
    if let Some(first) = texts.first_mut().filter(|_| broken.len() > 1) {
        first.insert_str(0, &format!("{} fail with the edit.\n", count(broken.len(), "test")));
    }
    faults.extend(texts);
}

/// Reports the tests that had to pass, or that passed `without` the edit and did not run `with` it.
/// Removing a test is the easiest way to make a run pass.
pub fn absences(
    validator: &EditValidator<'_>,
    with: &TestReports,
    without: &TestReports,
    Validation { faults, evidence, .. }: &mut Validation,
) {
    let expectations = validator.expectations;
    for test @ Test { name, .. } in &expectations.must_pass {
        match with.status_of(test) {
            Some(TestStatus::Passed) => evidence.passed.push(format!("{name} now passes.")),
            Some(TestStatus::Failed) => {}
            None if test.is_whole_file => evidence.passed.push(format!("{name} now runs.")),
            _ => faults.push(format!("{name} has to pass, and was skipped or not found.")),
        }
    }
    let edits = validator.draft.pending();
    let skipped_files: Vec<_> = with.tests(TestStatus::Skipped).collect();
    let is_edited = |test: &&Test| {
        expectations.keeps_tests
            || skipped_files.iter().any(|file| file.is_whole_file && file.origin == test.origin)
            || test.origin.as_ref().is_none_or(|origin| edits.files().contains_key(origin))
    };
    let is_lost = |test: &&Test| matches!(with.status_of(test), None | Some(TestStatus::Skipped));
    let failed = without.tests(TestStatus::Failed);
    let failed = failed.filter(|test| expectations.keeps_tests && !test.is_whole_file);
    let lost = without.tests(TestStatus::Passed).chain(failed).filter(is_edited).filter(is_lost);
    let lost: Vec<_> = lost.map(|test| test.name.as_str()).collect();
    if lost.is_empty() {
        return;
    }
    if expectations.keeps_tests {
        faults.push(format!("{} ran before, and the edit removes or skips that.", listed(&lost)));
    } else {
        let line = format!("{} passed before, and did not run with the edit.", listed(&lost));
        evidence.not_run.push(line);
    }
}

fn whole_fault(validator: &EditValidator<'_>, run: &ComparedRun, name: &str) -> String {
    let cause = format!("With the edit, {name} fails: {}", cause_of(&run.with));
    let lines = [cause].into_iter().chain(save_output(validator, &run.with));
    format!("{}\n\n\n{}", lines.collect::<Vec<_>>().join("\n"), run.with.output)
}

/// Whether two causes differ in more than their numbers and temporary paths.
fn differ(first: &str, second: &str) -> bool {
    let words = |cause: &str| -> Vec<String> {
        let plain = cause.split_whitespace().filter(|word| !word.contains('/'));
        plain.map(|word| word.replace(char::is_numeric, "")).collect()
    };
    words(first) != words(second)
}

fn cause_of(report: &TestReport) -> String {
    match report.with(TestStatus::Failed).next() {
        Some(test) => telling_line(&test.message),
        None => telling_line(&report.whole_output()),
    }
}

/// Keeps all that a runner printed, in place of its last such output, and says where.
fn save_output(validator: &EditValidator<'_>, report: &TestReport) -> Option<String> {
    let repository = &validator.environment.workspace.repository;
    let suite = store::digest([report.runner, report.folder.as_str()]);
    let file = repository.common_dir.join("secondlook").join(format!("tests-{suite:.8}.log"));
    let messages = report.with(TestStatus::Failed).map(|test| format!("\n{}\n", test.text()));
    let text = report.whole_output() + &messages.collect::<String>();
    store::replace(&file, text.as_bytes()).ok()?;
    Some(format!("Its whole output is in {}.", file.display()))
}

/// Whether the edits wrote a test that the run without them did not have.
fn is_new(edits: &ChangeSet, test: &Test) -> bool {
    if let Some(origin) = &test.origin {
        return edits.files().contains_key(origin);
    }
    // Go names it `path/package.Test/part`, and Rust `module::test`.
    let name = test.name.rfind(".Test").map_or(test.name.as_str(), |at| &test.name[at + 1..]);
    let name = name.split('/').next().and_then(|part| part.rsplit("::").next()).unwrap_or_default();
    let has_it =
        |text: &Option<Arc<Text>>| text.as_ref().is_some_and(|text| text.as_str().contains(name));
    let is_at_fault = test.is_whole_file
        && test.file.as_ref().is_some_and(|file| edits.files().contains_key(file));
    is_at_fault || edits.files().values().any(|edit| has_it(&edit.after) && !has_it(&edit.before))
}
