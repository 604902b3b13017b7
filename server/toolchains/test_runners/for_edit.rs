//! All the runs that an edit to one path calls for.

use anyhow::{Result, bail};

use super::arguments::TestSelection;
use super::choice::{self, SuiteChoice};
use super::suite::{Suite, SuiteFinder};
use super::{TestPlan, TestRequest, dependants, plan, plan_part, related};
use crate::detect::markers;
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};
use repo::{Content, Snapshot};

/// The runs that test an edit to one path.
#[derive(Default)]
pub struct EditPlans {
    /// The tests that are likeliest to notice it, unless its suite is too small to split.
    pub related: Option<TestPlan>,
    /// Each whole suite that it can break, the nearest first.
    pub suites: Vec<TestPlan>,
    /// Why a suite has no plan, or will not see the edit.
    pub gaps: Vec<String>,
}

/// Plans the tests for an edit to the file `path`, which the edit may have deleted.
pub async fn plan_for_edit(
    snapshot: &Snapshot,
    configured: &[String],
    path: &RepoPath,
) -> Result<EditPlans> {
    let request = TestRequest { path: path.clone(), ..TestRequest::default() };
    let is_there = !matches!(snapshot.read(path).await?, Content::Missing);
    let mut plans = EditPlans::default();
    if !configured.is_empty() {
        plans.suites.push(plan(snapshot, configured, &TestRequest::default()).await?);
        if is_there {
            plans.related =
                Some(plan(snapshot, configured, &request).await?).filter(|it| !it.is_whole());
        }
        return Ok(plans);
    }
    let finder = SuiteFinder::new(snapshot).await?;
    let is_code = is_there && choice::has_runner(path);
    let nearest = if is_code {
        vec![choice::make(&finder, &request, true).await?.suite]
    } else {
        suites_of_package(&finder, path).await?
    };
    for own in nearest {
        related::require_tests(&own, path)?;
        let affected = dependants::find(&finder, &own, path).await?;
        plans.gaps.extend(affected.warnings);
        if is_code && !own.needs_build && !related::is_small(&own) {
            let is_member = !affected.suites.iter().any(|suite| suite.is(&own));
            let around = affected.suites.iter().map(|suite| &suite.folder);
            let workspace = around.filter(|it| is_member && own.folder.below(it).is_some()).max();
            let related = plan_part(snapshot, own.clone(), &request, true).await.ok();
            plans.related =
                related.map(|plan| workspace.map_or(plan.clone(), |it| plan.as_part_of(it)));
        }
        plans.add_whole(&finder, affected.suites).await;
    }
    Ok(plans)
}

/// The package's own `test` script, for when the runner of `plan` cannot load its tests by itself.
pub async fn script_for(snapshot: &Snapshot, plan: &TestPlan) -> Result<Option<TestPlan>> {
    let finder = SuiteFinder::new(snapshot).await?;
    let suites = finder.suites_in(plan.package()).await?;
    let suite = suites.iter().find(|it| it.runner.name == plan.runner && !it.runner.is_script());
    // A script that only starts the runner would fail in the same way.
    match suite.filter(|suite| !suite.is_scripted() || !suite.other_steps.is_empty()) {
        Some(suite) => Ok(script_beside(&finder, suite).await.ok()),
        None => Ok(None),
    }
}

impl EditPlans {
    /// Adds all of each suite, and then whatever else their packages' scripts do.
    async fn add_whole(&mut self, finder: &SuiteFinder<'_>, suites: Vec<Suite>) {
        let mut other_steps = Vec::new();
        for suite in suites {
            match plan_whole(finder, suite.clone()).await {
                Ok(plan) => {
                    if !plan.is_script() && !suite.other_steps.is_empty() {
                        other_steps.push(TestPlan::of_other_steps(finder.snapshot, &suite));
                    }
                    self.suites.push(plan);
                }
                Err(error) => self.gaps.push(ToolError::of(&error).message),
            }
        }
        self.suites.extend(other_steps);
    }
}

/// No runner can tell which tests need a file that is gone, or one that is not code. So it gets
/// every suite of the nearest package that has any.
async fn suites_of_package(finder: &SuiteFinder<'_>, file: &RepoPath) -> Result<Vec<Suite>> {
    let packages = finder.packages();
    for path in markers::folders_above(file).filter(|folder| packages.contains(folder)) {
        let request = TestRequest { path, ..TestRequest::default() };
        if let Ok(SuiteChoice { suite, others, .. }) = choice::make(finder, &request, false).await {
            return Ok([vec![suite], others].concat());
        }
    }
    let message = format!("no known test runner is set up for {file}; set `tests.command`");
    bail!(ToolError::new(ErrorCode::NotFound, message))
}

/// Plans all of a suite, by the package's script if that builds first or the runner is missing.
async fn plan_whole(finder: &SuiteFinder<'_>, suite: Suite) -> Result<TestPlan> {
    if suite.needs_build {
        return script_beside(finder, &suite).await;
    }
    let whole = TestPlan::of(finder.snapshot, TestSelection::whole(suite.clone())).await;
    match whole {
        Err(error) if !suite.is_scripted() => {
            script_beside(finder, &suite).await.map_err(|_| error)
        }
        whole => whole,
    }
}

/// Plans the `test` script for the package and the language of a suite.
async fn script_beside(finder: &SuiteFinder<'_>, like: &Suite) -> Result<TestPlan> {
    let folder = &like.folder;
    let is_for_it = |suite: &Suite| {
        suite.runner.is_script() && ["", like.runner.extensions].contains(&suite.runner.extensions)
    };
    match finder.suites_in(folder).await?.into_iter().find(is_for_it) {
        Some(script) => TestPlan::of(finder.snapshot, TestSelection::whole(script)).await,
        None => {
            bail!(ToolError::new(ErrorCode::NotFound, format!("{folder} has no `test` script")))
        }
    }
}
