//! The tests' part in a trial: which to run, with and without the edits.

use anyhow::Result;

use super::blame::{self, Results, listed};
use super::{Clock, Outcome, Trial};
use crate::base::fault::Fault;
use crate::base::path::RepoPath;
use crate::base::task::Event;
use crate::base::text::Text;
use crate::checks::is_test;
use crate::exec::Task;
use crate::project::testing::{self, Plan, Request, Status};
use crate::tools;
use crate::workspace::{ChangeSet, Content, FileEdit, Snapshot};

const PROSE: [&str; 4] = ["md", "rst", "txt", "adoc"];

pub struct Suite {
    plans: Vec<Plan>,
    /// Why each of the other paths has none.
    gaps: Vec<String>,
}

impl Suite {
    pub async fn plan(trial: &Trial<'_>, snapshot: &Snapshot, paths: &[RepoPath]) -> Result<Self> {
        let mut suite = Self { plans: Vec::new(), gaps: Vec::new() };
        if !trial.has_tool("run_tests") {
            suite.gaps.push("the settings do not allow it".to_owned());
            return Ok(suite);
        }
        for path in paths.iter().filter(|it| !PROSE.contains(&it.extension().as_str())) {
            let is_gone = matches!(snapshot.read(path).await?, Content::Missing);
            let path = if is_gone { path.parent().unwrap_or_default() } else { path.clone() };
            let request = Request { path, ..Request::default() };
            match testing::plan(snapshot, &trial.desk.settings.tests.command, &request).await {
                Ok(plan) if suite.plans.iter().any(|known| known.covers(&plan)) => {}
                Ok(plan) => {
                    suite.plans.retain(|known| !plan.covers(known));
                    suite.plans.push(plan);
                }
                Err(error) => suite.gaps.push(Fault::of(&error).message),
            }
        }
        Ok(suite)
    }

    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        self.plans.iter().map(Plan::shown)
    }

    /// The inner error says why no test was run.
    pub async fn judge(
        mut self,
        trial: &Trial<'_>,
        paths: &[RepoPath],
        clock: Clock,
        outcome: &mut Outcome,
    ) -> Result<Result<(), String>> {
        let with = self.run(trial, trial.draft, clock, "running the tests").await?;
        if with.0.is_empty() {
            let reason = self.gaps.pop().unwrap_or("the edit has no code to test".to_owned());
            return Ok(Err(reason));
        }
        let mut without = Results::default();
        if with.has_trouble() {
            let before = trial.draft.keeping(|_| false);
            let failing = with.tests(Status::Failed).filter_map(|test| test.file.clone());
            let mut known = Vec::new();
            for path in paths.iter().cloned().chain(failing) {
                if !matches!(before.read(&path).await?, Content::Missing) {
                    known.push(path);
                }
            }
            let mut suite = Self::plan(trial, &before, &known).await?;
            without =
                suite.run(trial, &before, clock, "running the tests without the edit").await?;
        }
        let edits = trial.draft.pending();
        blame::assign(&with, &without, &edits, trial.aim, clock.limit, outcome);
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
        trial: &Trial<'_>,
        snapshot: &Snapshot,
        clock: Clock,
        activity: &str,
    ) -> Result<Results> {
        let mut reports = Vec::new();
        for plan in &self.plans {
            if let Err(refusal) = trial.gate.permit(trial.job, plan.shown().access()).await {
                self.gaps.push(Fault::of(&refusal).message);
                continue;
            }
            trial.job.emit(Event::Activity(activity.to_owned()));
            reports.push(tools::run_tests(trial.desk, snapshot, plan, clock.left()).await?);
        }
        Ok(Results(reports))
    }
}

/// A test that passes without the fix shows nothing about it.
async fn prove_new_tests(
    trial: &Trial<'_>,
    with: &Results,
    edits: &ChangeSet,
    clock: Clock,
) -> Result<Option<String>> {
    let (tests, code): (Vec<_>, Vec<_>) = edits.files().iter().partition(|(path, _)| is_test(path));
    let written = tests.into_iter().filter(|(_, edit)| edit.after.is_some());
    let tests: Vec<_> = written.map(|(path, _)| path.clone()).collect();
    if tests.is_empty() && code.iter().any(|(_, edit)| adds_inline_test(edit)) {
        return Ok(Some(
            "The added test shares a file with the fix, so it was not run without it.".into(),
        ));
    } else if tests.is_empty() || code.is_empty() || with.tests(Status::Passed).next().is_none() {
        return Ok(None);
    }
    let unfixed = trial.draft.keeping(is_test);
    let mut suite = Suite::plan(trial, &unfixed, &tests).await?;
    let without =
        suite.run(trial, &unfixed, clock, "running the new tests without the fix").await?;
    let proving =
        without.tests(Status::Failed).filter(|it| with.status_of(it) == Some(Status::Passed));
    let proving: Vec<_> = proving.map(|test| test.name.as_str()).collect();
    let does_not_load = without.tests(Status::Failed).any(|it| with.status_of(it).is_none());
    Ok(Some(match () {
        () if !proving.is_empty() => format!("Without the fix, {} failed.", listed(&proving)),
        () if does_not_load || without.is_broken() => {
            "Without the fix, the edited tests did not build or load.".into()
        }
        () if without.ran_out_of_time() || without.tests(Status::Passed).next().is_none() => {
            "The edited tests were not run to their end without the fix.".into()
        }
        () => "The edited tests pass without the fix too.".into(),
    }))
}

fn adds_inline_test(edit: &FileEdit) -> bool {
    let tests = |text: Option<&Text>| text.map_or(0, |it| it.as_str().matches("test]").count());
    tests(edit.after.as_deref()) > tests(edit.before.as_deref())
}
