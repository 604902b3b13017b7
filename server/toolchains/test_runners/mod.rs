//! A project's tests: which runner has them, its command, and what its report says.
//!
//! Start with [`plan`], which turns a [`TestRequest`] into a [`TestPlan`]. The caller runs the
//! plan's command, and [`TestPlan::read`] turns the output into a [`TestReport`]. [`plan_for_edit`]
//! gives all the runs that an edit calls for, and [`plan_alone`] the run of one new test.
//!
//! `runners` is the table of all that differs between runners, and `arguments` builds their
//! commands. `suite` finds those of one package, with `npm_script` to read its `test` script.
//! `choice` picks one for a path, `related` narrows it to the tests of one source file, and
//! `dependants` widens it to other packages. `formats` and `unittest` parse reports, `places` finds
//! where in the repository each test failed, and `cause` why a whole run did.
//!
//! Nothing here starts a program. A plan warns of tests that it leaves out, so that a pass does not
//! seem to cover them.

mod arguments;
mod cause;
mod choice;
mod dependants;
mod for_edit;
mod formats;
mod npm_script;
mod places;
mod plan;
mod related;
mod report;
mod runners;
mod single_test;
mod suite;
mod unittest;

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use self::arguments::{TestScope, TestSelection};
pub use self::cause::telling_line;
use self::choice::SuiteChoice;
pub use self::for_edit::{EditPlans, plan_for_edit, script_for};
pub use self::plan::{TestPlan, shell_variables};
pub use self::report::{Test, TestEnding, TestReport, TestStatus};
pub use self::runners::{DJANGO, PLAIN_SCRIPT, UNITTEST};
use self::runners::{NPM_TEST, RUNNERS};
pub use self::single_test::{TestStyle, appended_module, plan_alone, test_file_text};
use self::suite::{Suite, SuiteFinder};
use crate::detect::{ProjectTool, programs};
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};
use repo::{Content, Snapshot};

/// The tests that a caller wants to run.
#[derive(Default)]
pub struct TestRequest<'a> {
    /// A test file, a source file or a folder.
    pub path: RepoPath,
    /// Part of a test's name.
    pub filter: Option<&'a str>,
    /// The name of the runner to use, in place of the detected one or `tests.command`.
    pub runner: Option<&'a str>,
}

/// Chooses a runner for `request` and builds its command. `configured` is `tests.command`, which is
/// used if it is set and the request names no runner.
pub async fn plan(
    snapshot: &Snapshot,
    configured: &[String],
    request: &TestRequest<'_>,
) -> Result<TestPlan> {
    let is_file = is_file(snapshot, &request.path).await?;
    if !configured.is_empty() && request.runner.is_none() {
        let words = arguments::configured(configured, &request.path, request.filter)?;
        let is_whole = words == arguments::configured(configured, &RepoPath::default(), None)?;
        return Ok(TestPlan::configured(snapshot, words, is_whole));
    }
    let SuiteChoice { suite, warnings, .. } =
        choice::make(&SuiteFinder::new(snapshot).await?, request, is_file).await?;
    let mut plan = plan_part(snapshot, suite, request, is_file).await?;
    plan.warnings.splice(..0, warnings);
    Ok(plan)
}

/// The runners that the project uses, with where, and whether each is installed there.
pub async fn in_use(snapshot: &Snapshot, configured: &[String]) -> Result<Vec<ProjectTool>> {
    let mut tools = Vec::new();
    if let Some(program) = configured.first() {
        let root = RepoPath::default();
        let is_installed = programs::find(snapshot, &root, program).await?.is_some();
        ProjectTool::add(&mut tools, runners::CONFIGURED, identity, root, is_installed);
        return Ok(tools);
    }
    let finder = SuiteFinder::new(snapshot).await?;
    // A Python test belongs to the innermost package that holds it, and those come first.
    let mut claimed = BTreeSet::new();
    for folder in finder.packages().into_iter().rev() {
        let suites = finder.suites_in(&folder).await?;
        let has_scripted = suites.iter().any(Suite::is_scripted);
        let has_other_steps = suites.iter().any(|suite| !suite.other_steps.is_empty());
        for suite in suites {
            let runner = suite.runner;
            let is_used = match runner.name {
                _ if runner.is_for_python() => {
                    let is_chosen = finder.python_runner(&folder, &folder).await? == runner.name;
                    let known = claimed.len();
                    claimed.extend(suite.files.iter().filter(|_| is_chosen).cloned());
                    is_chosen
                        && (claimed.len() > known || runner.name == DJANGO || suite.has_other_tests)
                }
                NPM_TEST => !has_scripted || has_other_steps,
                _ => !runner.is_for_javascript() || !has_scripted || suite.is_scripted(),
            };
            if is_used {
                let is_installed =
                    programs::find(snapshot, &folder, runner.program).await?.is_some();
                ProjectTool::add(&mut tools, runner.name, identity, folder.clone(), is_installed);
            }
        }
    }
    for tool in &mut tools {
        tool.found_in.reverse();
        tool.missing_in.reverse();
    }
    tools.sort_by_key(|tool| RUNNERS.iter().position(|runner| runner.name == tool.name));
    Ok(tools)
}

/// The plain scripts that stand in for tests where no runner is known, as a tool to trust.
pub fn plain_scripts() -> Vec<ProjectTool> {
    let mut tools = Vec::new();
    ProjectTool::add(&mut tools, PLAIN_SCRIPT, identity, RepoPath::default(), true);
    tools
}

/// The key under which trust in a runner is stored.
pub fn identity(runner: &str) -> String {
    format!("tests/{runner}")
}

async fn is_file(snapshot: &Snapshot, path: &RepoPath) -> Result<bool> {
    match snapshot.read(path).await? {
        Content::Missing => {
            bail!(ToolError::new(ErrorCode::NotFound, format!("{path} does not exist")))
        }
        content => Ok(!matches!(content, Content::Folder)),
    }
}

/// Plans the part of a suite that a request names.
async fn plan_part(
    snapshot: &Snapshot,
    suite: Suite,
    request: &TestRequest<'_>,
    is_file: bool,
) -> Result<TestPlan> {
    let TestRequest { path, filter, .. } = request;
    if suite.runner.is_script() && filter.is_some() {
        let message = format!("`{}` cannot be given a filter", suite.runner.name);
        bail!(ToolError::new(ErrorCode::InvalidArgument, message));
    }
    let scope = if is_file {
        related::scope(snapshot, &suite, path, filter.is_some()).await?
    } else if *path == suite.folder {
        TestScope::Whole
    } else {
        TestScope::Folder(path.clone())
    };
    let lists_files = [UNITTEST, runners::NODE, "mocha"].contains(&suite.runner.name);
    if let TestScope::Folder(folder) = &scope
        && lists_files
        && !suite.files.iter().any(|file| file.below(folder).is_some())
    {
        bail!(ToolError::new(ErrorCode::NotFound, format!("there is no test file in {folder}")));
    }
    let is_narrowed =
        matches!(&scope, TestScope::Files(files) if files != std::slice::from_ref(path));
    let filter = filter.map(str::to_owned);
    let mut plan =
        TestPlan::of(snapshot, TestSelection { suite, scope, filter, names: Vec::new() }).await?;
    if is_narrowed {
        plan.warnings.push(format!("Only tests that name {path} were run; give a folder for all."));
    }
    Ok(plan)
}
