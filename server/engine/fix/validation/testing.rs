//! The tests' part in a trial: which to run, with and without the edits.

use std::sync::Arc;

use anyhow::Result;

use super::comparison::{self, TestReports, listed};
use super::{Clock, EditValidator, Validation};
use agent::tools;
use base::job::Event;
use base::path::RepoPath;
use base::text::Text;
use base::tool_error::ToolError;
use checks::is_test;
use exec::Task;
use repo::diff::changed_lines;
use repo::{ChangeSet, Content, FileEdit, Snapshot};
use toolchains::test_runners::{self, Test, TestPlan, TestRequest, TestStatus};

const PROSE: [&str; 4] = ["md", "rst", "txt", "adoc"];

pub struct RelatedTests {
    plans: Vec<TestPlan>,
    /// Why each of the other paths has none.
    gaps: Vec<String>,
}

impl RelatedTests {
    pub async fn plan(
        trial: &EditValidator<'_>,
        snapshot: &Snapshot,
        paths: &[RepoPath],
    ) -> Result<Self> {
        let mut suite = Self { plans: Vec::new(), gaps: Vec::new() };
        if !trial.has_tool("run_tests") {
            suite.gaps.push("the settings do not allow it".to_owned());
            return Ok(suite);
        }
        for path in paths.iter().filter(|it| !PROSE.contains(&it.extension().as_str())) {
            match plan_for(trial, snapshot, path).await {
                Ok(plan) if suite.plans.iter().any(|known| known.covers(&plan)) => {}
                Ok(plan) => {
                    suite.plans.retain(|known| !plan.covers(known));
                    suite.plans.push(plan);
                }
                Err(error) => suite.gaps.push(ToolError::of(&error).message),
            }
        }
        Ok(suite)
    }

    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        self.plans.iter().map(TestPlan::shown)
    }

    /// The inner error says why no test was run.
    pub async fn judge(
        mut self,
        trial: &EditValidator<'_>,
        paths: &[RepoPath],
        clock: Clock,
        outcome: &mut Validation,
    ) -> Result<Result<(), String>> {
        let with = self.run(trial, trial.draft, clock, "running the tests").await?;
        if with.0.is_empty() {
            let reason = self.gaps.pop().unwrap_or("the edit has no code to test".to_owned());
            return Ok(Err(reason));
        }
        let (mut without, edits) = (TestReports::default(), trial.draft.pending());
        if with.has_trouble() || may_lose_tests(&with, &edits) {
            let before = trial.draft.keeping(|_| false);
            let failing = with
                .tests(TestStatus::Failed)
                .filter_map(|it| it.origin.clone().or(it.file.clone()));
            let mut known = Vec::new();
            for path in paths.iter().cloned().chain(failing) {
                if !matches!(before.read(&path).await?, Content::Missing) && !known.contains(&path)
                {
                    known.push(path);
                }
            }
            let mut suite = Self::plan(trial, &before, &known).await?;
            without =
                suite.run(trial, &before, clock, "running the tests without the edit").await?;
        }
        outcome.passed = with.tests(TestStatus::Passed).cloned().collect();
        comparison::assign(&with, &without, &edits, trial.aim, clock.limit, outcome);
        outcome
            .evidence
            .extend(self.gaps.pop().map(|gap| format!("Some tests were not run: {gap}.")));
        if outcome.faults.is_empty() && !trial.aim.adds_tests {
            outcome.evidence.extend(prove_new_tests(trial, &with, &edits, clock).await?);
        }
        Ok(Ok(()))
    }

    async fn run(
        &mut self,
        trial: &EditValidator<'_>,
        snapshot: &Snapshot,
        clock: Clock,
        activity: &str,
    ) -> Result<TestReports> {
        let mut reports = Vec::new();
        for plan in &self.plans {
            if let Err(refusal) = trial.gate.permit(trial.job, plan.shown().access()).await {
                self.gaps.push(ToolError::of(&refusal).message);
                continue;
            }
            trial.job.emit(Event::Activity(activity.to_owned()));
            reports.push(tools::run_tests(trial.desk, None, snapshot, plan, clock.left()).await?);
        }
        Ok(TestReports(reports))
    }
}

/// No runner can tell which tests need a file that is gone, or one that is not code, so those get
/// the whole of the nearest package that has tests.
async fn plan_for(
    trial: &EditValidator<'_>,
    snapshot: &Snapshot,
    path: &RepoPath,
) -> Result<TestPlan> {
    let plan = |path: RepoPath| async move {
        let request = TestRequest { path, ..TestRequest::default() };
        test_runners::plan(snapshot, &trial.desk.settings.tests.command, &request).await
    };
    let is_there = !matches!(snapshot.read(path).await?, Content::Missing);
    let mut result = plan(path.clone()).await;
    if result.is_ok() || (is_there && path.is_source()) {
        return result;
    }
    for folder in std::iter::successors(path.parent(), RepoPath::parent) {
        result = plan(folder).await;
        if let Ok(nearest) = &result {
            return plan(nearest.package().clone()).await;
        }
    }
    result
}

/// Whether the edits may have taken a test away, or switched one off.
fn may_lose_tests(with: &TestReports, edits: &ChangeSet) -> bool {
    let is_edited =
        |test: &Test| test.origin.as_ref().is_none_or(|it| edits.files().contains_key(it));
    edits.files().iter().any(|(path, FileEdit { before, after })| {
        let (Some(before), true) = (before, is_test(path)) else {
            return inline_tests(after.as_deref()) < inline_tests(before.as_deref());
        };
        let cuts =
            |after: &Arc<Text>| changed_lines(before, after).iter().any(|it| !it.old.is_empty());
        after.as_ref().is_none_or(cuts) || with.tests(TestStatus::Skipped).any(is_edited)
    })
}

/// A test that passes without the fix shows nothing about it.
async fn prove_new_tests(
    trial: &EditValidator<'_>,
    with: &TestReports,
    edits: &ChangeSet,
    clock: Clock,
) -> Result<Option<String>> {
    let (tests, code): (Vec<_>, Vec<_>) = edits.files().iter().partition(|(path, _)| is_test(path));
    let written = tests.into_iter().filter(|(_, edit)| edit.after.is_some());
    let tests: Vec<_> = written.map(|(path, _)| path.clone()).collect();
    let adds_inline =
        |it: &FileEdit| inline_tests(it.after.as_deref()) > inline_tests(it.before.as_deref());
    if tests.is_empty() && code.iter().any(|(_, edit)| adds_inline(edit)) {
        return Ok(Some(
            "The added test shares a file with the fix, so it was not run without it.".into(),
        ));
    } else if tests.is_empty() || code.is_empty() || with.tests(TestStatus::Passed).next().is_none()
    {
        return Ok(None);
    }
    let unfixed = trial.draft.keeping(is_test);
    let mut suite = RelatedTests::plan(trial, &unfixed, &tests).await?;
    let without =
        suite.run(trial, &unfixed, clock, "running the new tests without the fix").await?;
    let proving = without
        .tests(TestStatus::Failed)
        .filter(|it| with.status_of(it) == Some(TestStatus::Passed));
    let proving: Vec<_> = proving.map(|test| test.name.as_str()).collect();
    let does_not_load = without.tests(TestStatus::Failed).any(|it| with.status_of(it).is_none());
    Ok(Some(match () {
        () if !proving.is_empty() => format!("Without the fix, {} failed.", listed(&proving)),
        () if does_not_load || without.is_broken() => {
            "Without the fix, the edited tests did not build or load.".into()
        }
        () if without.ran_out_of_time() || without.tests(TestStatus::Passed).next().is_none() => {
            "The edited tests were not run to their end without the fix.".into()
        }
        () => "The edited tests pass without the fix too.".into(),
    }))
}

/// Rust's, as in `#[test]` and `#[tokio::test]`.
fn inline_tests(text: Option<&Text>) -> usize {
    text.map_or(0, |it| it.as_str().matches("test]").count())
}
