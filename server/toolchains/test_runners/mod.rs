//! A project's tests: which runner has them, its command, and what its report says.
//!
//! Start with [`plan`], which turns a [`TestRequest`] into a [`TestPlan`]. The caller runs the
//! plan's command, and [`TestPlan::read`] turns the output into a [`TestReport`].
//!
//! `runners` is the table of all that differs between runners. `choice` picks one for a path, and
//! `related` narrows a large suite to the tests of one source file. `formats` and `unittest` parse
//! reports, and `places` finds where in the repository each test failed.
//!
//! Nothing here starts a program. A plan warns of tests that it leaves out, so that a pass does not
//! seem to cover them.

mod choice;
mod formats;
mod places;
mod related;
mod report;
mod runners;
mod unittest;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use self::choice::RunnerChoice;
pub use self::report::{Test, TestEnding, TestReport, TestStatus};
pub use self::runners::DJANGO;
use self::runners::{REPORT, RUNNERS, TestSelection, is_python_test};
use crate::detect::{markers, programs};
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};
use exec::{Task, TaskOutput};
use repo::{Content, Snapshot};

const REPORT_BYTES: usize = 64 << 20;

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

/// One run of one runner.
pub struct TestPlan {
    /// The runner's name, or `tests.command` for the configured command.
    pub runner: &'static str,
    /// Its words still hold [`REPORT`].
    task: Task,
    /// It runs all of its package's tests.
    is_whole: bool,
    warnings: Vec<String>,
}

/// Chooses a runner for `request` and builds its command. `configured` is `tests.command`, which is
/// used if it is set and the request names no runner.
pub async fn plan(
    snapshot: &Snapshot,
    configured: &[String],
    request: &TestRequest<'_>,
) -> Result<TestPlan> {
    let TestRequest { path, filter, .. } = request;
    let is_file = match snapshot.read(path).await? {
        Content::Missing => {
            bail!(ToolError::new(ErrorCode::NotFound, format!("{path} does not exist")))
        }
        content => !matches!(content, Content::Folder),
    };
    let limit = Duration::from_secs(snapshot.workspace().limits.analyzer_seconds);
    if !configured.is_empty() && request.runner.is_none() {
        let words = runners::configured(configured, path, *filter)?;
        return Ok(TestPlan {
            runner: runners::CONFIGURED,
            task: Task {
                words,
                limit,
                identity: Some(identity(runners::CONFIGURED)),
                ..Task::default()
            },
            is_whole: false,
            warnings: Vec::new(),
        });
    }
    let RunnerChoice { runner, folder, options, mut warnings } =
        choice::make(snapshot, request, is_file).await?;
    let selection = TestSelection {
        path: path.below(&folder).unwrap_or_default(),
        is_file,
        filter: *filter,
        options,
    };
    let mut arguments = (runner.arguments)(&selection);
    let related = if is_file && filter.is_none() {
        related::find(snapshot, runner.name, &folder, path).await?
    } else {
        Vec::new()
    };
    let files = related.iter().filter_map(|file| markers::argument(file, &folder));
    arguments
        .extend(files.map(|file| if runner.name == DJANGO { runners::label(file) } else { file }));
    if !related.is_empty() {
        warnings.push(format!("Only tests that name {path} were run; give a folder for all."));
    }
    let whole = TestSelection { path: "", is_file: false, filter: None, ..selection };
    let is_whole = arguments == (runner.arguments)(&whole);
    let program = if runner.name == DJANGO { "python3" } else { runner.name };
    let words = [vec![programs::require(snapshot, &folder, program).await?], arguments].concat();
    let env = runner
        .environment
        .iter()
        .map(|&(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    Ok(TestPlan {
        runner: runner.name,
        task: Task {
            words,
            folder,
            limit,
            env,
            identity: Some(identity(runner.name)),
            ..Task::default()
        },
        is_whole,
        warnings,
    })
}

/// The names of the runners that the project uses anywhere.
pub async fn names_in_use(snapshot: &Snapshot, configured: &[String]) -> Result<Vec<&'static str>> {
    if !configured.is_empty() {
        return Ok(vec![runners::CONFIGURED]);
    }
    let files = snapshot.files().await?;
    let mut names = Vec::new();
    for runner in &RUNNERS {
        let is_used = match runner.name {
            "pytest" => files.iter().any(|file| is_python_test(file.file_name())),
            _ => markers::is_any_among(snapshot, runner.markers, &files).await?,
        };
        names.extend(is_used.then_some(runner.name));
    }
    Ok(names)
}

/// The key under which trust in a runner is stored.
pub fn identity(runner: &str) -> String {
    format!("tests/{runner}")
}

impl TestPlan {
    /// The command as it is shown to a person who is asked to allow it.
    pub fn shown(&self) -> Task {
        self.task(Path::new("REPORT"))
    }

    /// The folder of the package whose tests are run.
    pub fn package(&self) -> &RepoPath {
        &self.task.folder
    }

    /// Whether it runs every test that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let (own, others) = (&self.task.words, &other.task.words);
        let names_them = ["pytest", DJANGO].contains(&self.runner)
            && !other.is_whole
            && others.iter().all(|word| own.contains(word));
        (self.runner, &self.task.folder) == (other.runner, &other.task.folder)
            && (self.is_whole || own == others || names_them)
    }

    /// The command to run. `report` is the file that the runner is to write its report to.
    pub fn task(&self, report: &Path) -> Task {
        let words =
            self.task.words.iter().map(|word| word.replace(REPORT, &report.to_string_lossy()));
        Task { words: words.collect(), ..self.task.clone() }
    }

    /// Reads the results from the file `report`, or else from what the command printed.
    pub fn read(
        &self,
        snapshot: &Snapshot,
        report: &Path,
        output: &TaskOutput,
    ) -> Result<TestReport> {
        // The tests could have left a link there, to a file that they may not read.
        let name = RepoPath::new(report.file_name().unwrap_or_default())?;
        let written = Content::on_disk(report.parent().unwrap_or(report), &name, REPORT_BYTES);
        let printed = if self.runner == DJANGO { &output.stderr } else { &output.stdout };
        let text = written.text().map_or(printed.as_str(), |text| text.as_str());
        let parse = RUNNERS
            .iter()
            .find(|runner| runner.name == self.runner)
            .map_or(formats::junit as formats::ReportParser, |runner| runner.parse);
        let cases = parse(text).unwrap_or_default().into_iter();
        let tests =
            cases.map(|case| places::place(snapshot, output, &self.task.folder, case)).collect();
        let wants_report = self.runner != runners::CONFIGURED
            || self.task.words.iter().any(|word| word.contains(REPORT));
        let mut report =
            TestReport::new(self.runner, self.task.folder.clone(), tests, output, wants_report);
        report.warnings.clone_from(&self.warnings);
        Ok(report)
    }
}
