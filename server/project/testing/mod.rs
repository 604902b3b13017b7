//! A project's tests: which runner has them, its command, and what its report says.

mod choice;
mod formats;
mod places;
mod report;
mod runners;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use self::choice::Choice;
pub use self::report::{Report, Status};
use self::runners::{REPORT, RUNNERS, Selection};
use super::programs;
use crate::base::fault::{Code, Fault};
use crate::base::path::RepoPath;
use crate::exec::{Finished, Task};
use crate::workspace::{Content, Snapshot};

const REPORT_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Request<'a> {
    /// A test file, a source file or a folder.
    pub path: RepoPath,
    /// Part of a test's name.
    pub filter: Option<&'a str>,
    pub runner: Option<&'a str>,
}

/// One run of one runner.
pub struct Plan {
    runner: &'static str,
    /// Its words still hold [`REPORT`].
    task: Task,
    warnings: Vec<String>,
}

/// `configured` is `tests.command`.
pub async fn plan(
    snapshot: &Snapshot,
    configured: &[String],
    request: &Request<'_>,
) -> Result<Plan> {
    let Request { path, filter, .. } = request;
    let is_file = match snapshot.read(path).await? {
        Content::Missing => bail!(Fault::new(Code::NotFound, format!("{path} does not exist"))),
        content => !matches!(content, Content::Folder),
    };
    let limit = Duration::from_secs(snapshot.workspace().limits.analyzer_seconds);
    if !configured.is_empty() && request.runner.is_none() {
        let words = runners::configured(configured, path, *filter)?;
        return Ok(Plan {
            runner: runners::CONFIGURED,
            task: Task { words, limit, ..Task::default() },
            warnings: Vec::new(),
        });
    }
    let Choice { runner, folder, options, warnings } =
        choice::make(snapshot, request, is_file).await?;
    let selection = Selection {
        path: path.below(&folder).unwrap_or_default(),
        is_file,
        filter: *filter,
        options,
    };
    let mut words = vec![programs::require(snapshot, &folder, runner.name).await?];
    words.extend((runner.arguments)(&selection));
    let env = runner
        .environment
        .iter()
        .map(|&(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    Ok(Plan {
        runner: runner.name,
        task: Task { words, folder, limit, env, ..Task::default() },
        warnings,
    })
}

impl Plan {
    /// `report` is where the runner is to write one.
    pub fn task(&self, report: &Path) -> Task {
        let words =
            self.task.words.iter().map(|word| word.replace(REPORT, &report.to_string_lossy()));
        Task { words: words.collect(), ..self.task.clone() }
    }

    /// `root` is where the code was when it ran.
    pub fn read(
        &self,
        snapshot: &Snapshot,
        root: &Path,
        report: &Path,
        finished: &Finished,
    ) -> Result<Report> {
        // The tests could have left a link there, to a file that they may not read.
        let name = RepoPath::new(report.file_name().unwrap_or_default())?;
        let written = Content::on_disk(report.parent().unwrap_or(report), &name, REPORT_BYTES);
        let text = written.text().map_or(finished.stdout.as_str(), |text| text.as_str());
        let parse = RUNNERS
            .iter()
            .find(|it| it.name == self.runner)
            .map_or(formats::junit as formats::Parser, |it| it.parse);
        let cases = parse(text).unwrap_or_default().into_iter();
        let tests =
            cases.map(|case| places::place(snapshot, root, &self.task.folder, case)).collect();
        let wants_report = self.runner != runners::CONFIGURED
            || self.task.words.iter().any(|it| it.contains(REPORT));
        let mut report =
            Report::new(self.runner, self.task.folder.clone(), tests, finished, wants_report);
        report.warnings.clone_from(&self.warnings);
        Ok(report)
    }
}
