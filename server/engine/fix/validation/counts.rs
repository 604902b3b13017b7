//! How much of each suite ran, and how many of its tests passed.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::Evidence;
use super::reports::{is_broken, never_started, title};
use super::reruns::ComparedRun;
use base::text::count;
use toolchains::test_runners::{TestEnding, TestPlan, TestStatus};

/// Adds a line for each suite of `runs`, and for those that were `left` when time ran out.
/// `seconds` is the time that they had.
pub fn describe(runs: &[ComparedRun], left: &[TestPlan], seconds: u64, evidence: &mut Evidence) {
    let mut unfinished = Vec::new();
    let is_left = |plan: &TestPlan| left.iter().any(|other| other.has_suite_of(plan));
    let plans: Vec<_> = runs.iter().map(|run| &run.plan).chain(left).collect();
    for (index, plan) in plans.iter().enumerate() {
        if plans[..index].iter().any(|earlier| earlier.has_suite_of(plan)) {
            continue;
        }
        let name = title(plan.runner, plan.suite_folder());
        let runs: Vec<_> = runs.iter().filter(|run| run.plan.has_suite_of(plan)).collect();
        let is_cut = |run: &&ComparedRun| run.with.ending == TestEnding::Timeout;
        let has_started = |run: &&ComparedRun| !never_started(&run.with);
        let whole = runs.iter().find(|run| run.plan.is_whole() && !is_cut(run) && has_started(run));
        let result = match whole {
            Some(run) => of_whole(run),
            // Another line says why the rest did not run.
            None if runs.last().is_some_and(|run| !has_started(run)) && !is_left(plan) => {
                of_part(&runs, plan)
            }
            None => {
                let result = of_part(&runs, plan);
                let part = if result.is_some() { "the rest of " } else { "" };
                unfinished.push(format!("{part}{name}"));
                result.map(|result| result + "; time ran out")
            }
        };
        evidence.passed.extend(result.map(|result| format!("{name}{result}.")));
    }
    if !unfinished.is_empty() {
        evidence.not_run.push(format!(
            "Not run to the end in {seconds} s, which is `fix.verify_seconds`: {}.",
            unfinished.join(", ")
        ));
    }
}

fn of_whole(run: &ComparedRun) -> Option<String> {
    let report = &run.with;
    let [passed, failed, skipped] = [TestStatus::Passed, TestStatus::Failed, TestStatus::Skipped]
        .map(|status| report.with(status).count());
    let is_complete =
        !is_broken(report) && !report.with(TestStatus::Failed).any(|test| test.is_whole_file);
    let result = match (passed, failed) {
        (0, _) => return (report.ending == TestEnding::Passed).then(|| " passed".to_owned()),
        _ if !is_complete => format!("{} passed", tests(passed)),
        (1, 0) if skipped == 0 => "1 test passed, which is the whole suite".to_owned(),
        (1, 0) => "1 test passed".to_owned(),
        (_, 0) => format!("all {} passed", tests(passed)),
        _ => format!("{} of all {} passed", grouped(passed), tests(passed + failed)),
    };
    let rest = if skipped == 0 { String::new() } else { format!("; {} skipped", grouped(skipped)) };
    Some(format!(": {result}{rest}"))
}

/// Runs overlap, and tests may share a name, so each name counts as often as in any one run.
fn of_part(runs: &[&ComparedRun], plan: &TestPlan) -> Option<String> {
    let mut most = BTreeMap::new();
    for run in runs {
        let mut own = BTreeMap::new();
        for test in run.with.with(TestStatus::Passed) {
            *own.entry((&test.name, &test.origin)).or_insert(0) += 1;
        }
        for (test, times) in own {
            let known = most.entry(test).or_insert(0);
            *known = times.max(*known);
        }
    }
    let passed: usize = most.values().sum();
    if passed == 0 {
        let has_passed = runs.iter().any(|run| run.with.ending == TestEnding::Passed);
        return has_passed.then(|| " passed for the edited files".to_owned());
    }
    let reached: BTreeSet<_> = most.keys().filter_map(|(_, origin)| origin.as_ref()).collect();
    let all: BTreeSet<_> = plan.suite_files().iter().chain(reached.iter().copied()).collect();
    let place = if reached.is_empty() || plan.suite_files().is_empty() {
        String::new()
    } else {
        format!(" in {} of {}", reached.len(), count(all.len(), "test file"))
    };
    Some(format!(": {} passed{place}", tests(passed)))
}

fn tests(number: usize) -> String {
    format!("{} test{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// A number with commas between its thousands.
fn grouped(number: usize) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1_000), number % 1_000),
    }
}
