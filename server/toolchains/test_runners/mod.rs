//! A project's tests: which runner has them, its command, and what its report says.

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

#[derive(Default)]
pub struct TestRequest<'a> {
    /// A test file, a source file or a folder.
    pub path: RepoPath,
    /// Part of a test's name.
    pub filter: Option<&'a str>,
    pub runner: Option<&'a str>,
}

/// One run of one runner.
pub struct TestPlan {
    pub runner: &'static str,
    /// Its words still hold [`REPORT`].
    task: Task,
    /// It runs all of its package's tests.
    is_whole: bool,
    warnings: Vec<String>,
}

/// `configured` is `tests.command`.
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
    arguments.extend(files.map(|it| if runner.name == DJANGO { runners::label(it) } else { it }));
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
pub async fn survey(snapshot: &Snapshot, configured: &[String]) -> Result<Vec<&'static str>> {
    if !configured.is_empty() {
        return Ok(vec![runners::CONFIGURED]);
    }
    let (files, mut names) = (snapshot.files().await?, Vec::new());
    for runner in &RUNNERS {
        let is_used = match runner.name {
            "pytest" => files.iter().any(|file| is_python_test(file.file_name())),
            _ => markers::is_any_among(snapshot, runner.markers, &files).await?,
        };
        names.extend(is_used.then_some(runner.name));
    }
    Ok(names)
}

/// What trust in a runner is kept by.
pub fn identity(runner: &str) -> String {
    format!("tests/{runner}")
}

impl TestPlan {
    /// As a person is asked about it.
    pub fn shown(&self) -> Task {
        self.task(Path::new("REPORT"))
    }

    pub fn package(&self) -> &RepoPath {
        &self.task.folder
    }

    /// Whether it runs every test that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let (own, others) = (&self.task.words, &other.task.words);
        let names_them = ["pytest", DJANGO].contains(&self.runner)
            && !other.is_whole
            && others.iter().all(|it| own.contains(it));
        (self.runner, &self.task.folder) == (other.runner, &other.task.folder)
            && (self.is_whole || own == others || names_them)
    }

    /// `report` is where the runner is to write one.
    pub fn task(&self, report: &Path) -> Task {
        let words =
            self.task.words.iter().map(|word| word.replace(REPORT, &report.to_string_lossy()));
        Task { words: words.collect(), ..self.task.clone() }
    }

    pub fn read(
        &self,
        snapshot: &Snapshot,
        report: &Path,
        finished: &TaskOutput,
    ) -> Result<TestReport> {
        // The tests could have left a link there, to a file that they may not read.
        let name = RepoPath::new(report.file_name().unwrap_or_default())?;
        let written = Content::on_disk(report.parent().unwrap_or(report), &name, REPORT_BYTES);
        let printed = if self.runner == DJANGO { &finished.stderr } else { &finished.stdout };
        let text = written.text().map_or(printed.as_str(), |text| text.as_str());
        let parse = RUNNERS
            .iter()
            .find(|it| it.name == self.runner)
            .map_or(formats::junit as formats::ReportParser, |it| it.parse);
        let cases = parse(text).unwrap_or_default().into_iter();
        let tests =
            cases.map(|case| places::place(snapshot, finished, &self.task.folder, case)).collect();
        let wants_report = self.runner != runners::CONFIGURED
            || self.task.words.iter().any(|it| it.contains(REPORT));
        let mut report =
            TestReport::new(self.runner, self.task.folder.clone(), tests, finished, wants_report);
        report.warnings.clone_from(&self.warnings);
        Ok(report)
    }
}
