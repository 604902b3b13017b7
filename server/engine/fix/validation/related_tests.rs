//! Chooses the tests that concern an edit, and runs them with and without it.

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

/// The test commands that cover a set of edited files.
pub struct RelatedTests {
    plans: Vec<TestPlan>,
    /// Why each of the other paths has no plan, or why a plan was not run.
    gaps: Vec<String>,
}

impl RelatedTests {
    /// Plans the tests for `paths` as `snapshot` has them, leaving out plans that others cover.
    pub async fn plan(
        validator: &EditValidator<'_>,
        snapshot: &Snapshot,
        paths: &[RepoPath],
    ) -> Result<Self> {
        let mut suite = Self { plans: Vec::new(), gaps: Vec::new() };
        if !validator.has_tool(agent::tools::names::RUN_TESTS) {
            suite.gaps.push("the settings do not allow it".to_owned());
            return Ok(suite);
        }
        for path in paths.iter().filter(|path| !PROSE.contains(&path.extension().as_str())) {
            match plan_for(validator, snapshot, path).await {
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

    /// The commands that would run, to ask permission for.
    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        self.plans.iter().map(TestPlan::shown)
    }

    /// Runs the tests, again without the edits if need be, and adds what that shows to
    /// `validation`. The inner error says why no test was run.
    pub async fn validate(
        mut self,
        validator: &EditValidator<'_>,
        paths: &[RepoPath],
        clock: Clock,
        validation: &mut Validation,
    ) -> Result<Result<(), String>> {
        let with = self.run(validator, validator.draft, clock, "running the tests").await?;
        if with.0.is_empty() {
            let reason = self.gaps.pop().unwrap_or("the edit has no code to test".to_owned());
            return Ok(Err(reason));
        }
        let mut without = TestReports::default();
        let edits = validator.draft.pending();
        if with.has_trouble() || may_lose_tests(&with, &edits) {
            let before = validator.draft.keeping(|_| false);
            let failing = with
                .tests(TestStatus::Failed)
                .filter_map(|test| test.origin.clone().or(test.file.clone()));
            let mut known = Vec::new();
            for path in paths.iter().cloned().chain(failing) {
                if !matches!(before.read(&path).await?, Content::Missing) && !known.contains(&path)
                {
                    known.push(path);
                }
            }
            let mut suite = Self::plan(validator, &before, &known).await?;
            without =
                suite.run(validator, &before, clock, "running the tests without the edit").await?;
        }
        validation.passed = with.tests(TestStatus::Passed).cloned().collect();
        comparison::compare_runs(
            &with,
            &without,
            &edits,
            validator.expectations,
            clock.limit,
            validation,
        );
        validation
            .evidence
            .extend(self.gaps.pop().map(|gap| format!("Some tests were not run: {gap}.")));
        if validation.faults.is_empty() && !validator.expectations.adds_tests {
            validation.evidence.extend(prove_new_tests(validator, &with, &edits, clock).await?);
        }
        Ok(Ok(()))
    }

    async fn run(
        &mut self,
        validator: &EditValidator<'_>,
        snapshot: &Snapshot,
        clock: Clock,
        activity: &str,
    ) -> Result<TestReports> {
        let mut reports = Vec::new();
        for plan in &self.plans {
            if let Err(refusal) =
                validator.dispatcher.permit(validator.job, plan.shown().access()).await
            {
                self.gaps.push(ToolError::of(&refusal).message);
                continue;
            }
            validator.job.emit(Event::Activity(activity.to_owned()));
            reports.push(
                tools::run_tests(validator.environment, None, snapshot, plan, clock.left()).await?,
            );
        }
        Ok(TestReports(reports))
    }
}

/// Plans the tests for one path. No runner can tell which tests need a file that is gone, or one
/// that is not code, so those get the whole of the nearest package that has tests.
async fn plan_for(
    validator: &EditValidator<'_>,
    snapshot: &Snapshot,
    path: &RepoPath,
) -> Result<TestPlan> {
    let plan = |path: RepoPath| async move {
        let request = TestRequest { path, ..TestRequest::default() };
        test_runners::plan(snapshot, &validator.environment.settings.tests.command, &request).await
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
        |test: &Test| test.origin.as_ref().is_none_or(|origin| edits.files().contains_key(origin));
    edits.files().iter().any(|(path, FileEdit { before, after })| {
        let (Some(before), true) = (before, is_test(path)) else {
            return inline_tests(after.as_deref()) < inline_tests(before.as_deref());
        };
        let cuts = |after: &Arc<Text>| {
            changed_lines(before, after).iter().any(|hunk| !hunk.old.is_empty())
        };
        after.as_ref().is_none_or(cuts) || with.tests(TestStatus::Skipped).any(is_edited)
    })
}

/// Runs the edited tests without the fix, and says how they did. A test that passes without the fix
/// shows nothing about it.
async fn prove_new_tests(
    validator: &EditValidator<'_>,
    with: &TestReports,
    edits: &ChangeSet,
    clock: Clock,
) -> Result<Option<String>> {
    let (tests, code): (Vec<_>, Vec<_>) = edits.files().iter().partition(|(path, _)| is_test(path));
    let written = tests.into_iter().filter(|(_, edit)| edit.after.is_some());
    let tests: Vec<_> = written.map(|(path, _)| path.clone()).collect();
    let adds_inline = |edit: &FileEdit| {
        inline_tests(edit.after.as_deref()) > inline_tests(edit.before.as_deref())
    };
    if tests.is_empty() && code.iter().any(|(_, edit)| adds_inline(edit)) {
        return Ok(Some(
            "The added test shares a file with the fix, so it was not run without it.".into(),
        ));
    } else if tests.is_empty() || code.is_empty() || with.tests(TestStatus::Passed).next().is_none()
    {
        return Ok(None);
    }
    let unfixed = validator.draft.keeping(is_test);
    let mut suite = RelatedTests::plan(validator, &unfixed, &tests).await?;
    let without =
        suite.run(validator, &unfixed, clock, "running the new tests without the fix").await?;
    let proving = without
        .tests(TestStatus::Failed)
        .filter(|test| with.status_of(test) == Some(TestStatus::Passed));
    let proving: Vec<_> = proving.map(|test| test.name.as_str()).collect();
    let does_not_load =
        without.tests(TestStatus::Failed).any(|test| with.status_of(test).is_none());
    Ok(Some(if !proving.is_empty() {
        format!("Without the fix, {} failed.", listed(&proving))
    } else if does_not_load || without.is_broken() {
        "Without the fix, the edited tests did not build or load.".into()
    } else if without.ran_out_of_time() || without.tests(TestStatus::Passed).next().is_none() {
        "The edited tests were not run to their end without the fix.".into()
    } else {
        "The edited tests pass without the fix too.".into()
    }))
}

/// Counts Rust's test attributes, such as `#[test]` and `#[tokio::test]`.
fn inline_tests(text: Option<&Text>) -> usize {
    text.map_or(0, |text| text.as_str().matches("test]").count())
}
