//! A project's tests: which runner has them, its command, and what its report says.

mod formats;
mod places;
mod report;
mod runners;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

pub use self::report::{Report, Status};
use self::runners::{REPORT, RUNNERS, Runner, Selection};
use super::{markers, programs};
use crate::base::fault::{Code, Fault};
use crate::base::path::RepoPath;
use crate::exec::{Finished, Task};
use crate::workspace::{Content, Snapshot};

const REPORT_BYTES: usize = 64 << 20;
const PACKAGES_SHOWN: usize = 20;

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
        });
    }
    let (runner, folder) = choose(snapshot, request, is_file).await?;
    let selection =
        Selection { path: path.below(&folder).unwrap_or_default(), is_file, filter: *filter };
    let mut words = vec![programs::require(snapshot, &folder, runner.name).await?];
    words.extend((runner.arguments)(&selection));
    let env = runner
        .environment
        .iter()
        .map(|&(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    Ok(Plan { runner: runner.name, task: Task { words, folder, limit, env, ..Task::default() } })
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
        Ok(Report::new(self.runner, self.task.folder.clone(), tests, finished, wants_report))
    }
}

/// The runner whose package is nearest, and that package's folder.
async fn choose(
    snapshot: &Snapshot,
    request: &Request<'_>,
    is_file: bool,
) -> Result<(&'static Runner, RepoPath)> {
    let Request { path, runner: wanted, .. } = request;
    if let Some(wanted) =
        wanted.filter(|name| !RUNNERS.iter().any(|it| it.name.eq_ignore_ascii_case(name)))
    {
        let names = RUNNERS.each_ref().map(|it| it.name).join(", ");
        bail!(Fault::new(
            Code::InvalidArgument,
            format!("there is no runner `{wanted}`; there are {names}")
        ));
    }
    let start = if is_file { path.parent().unwrap_or_default() } else { path.clone() };
    let takes = |runner: &Runner, file: &RepoPath| {
        runner.extensions.split(' ').any(|it| it == file.extension())
    };
    let is_known_kind = is_file && RUNNERS.iter().any(|it| takes(it, path));
    let is_wanted = |it: &&Runner| {
        wanted.is_none_or(|name| it.name.eq_ignore_ascii_case(name))
            && (!is_known_kind || takes(it, path))
    };
    let files = snapshot.files().await?;
    let mut found = Vec::new();
    for runner in RUNNERS.iter().filter(is_wanted) {
        let marker = markers::find(snapshot, runner.markers, &start).await?;
        // Python needs no manifest.
        let is_python_test =
            |it: &RepoPath| it.below(&start).is_some() && runners::is_python_test(it.file_name());
        let is_loose =
            runner.name == "pytest" && (is_known_kind || files.iter().any(is_python_test));
        let rank = marker.as_ref().map(|it| it.folders().count());
        if marker.is_some() || is_loose {
            found.push((rank, runner, marker.and_then(|it| it.parent()).unwrap_or_default()));
        }
    }
    let is_manifest = |file: &&RepoPath| {
        RUNNERS.iter().any(|it| it.markers.iter().any(|(name, _)| *name == file.file_name()))
    };
    let mut packages: Vec<_> = files
        .iter()
        .filter(is_manifest)
        .filter_map(RepoPath::parent)
        .filter(|it| it.below(&start).is_some_and(|rest| !rest.is_empty()))
        .collect();
    packages.dedup();
    let nearest = found.into_iter().rev().max_by_key(|(rank, ..)| *rank);
    if let Some((_, runner, folder)) =
        nearest.filter(|(rank, ..)| rank.is_some() || is_file || packages.is_empty())
    {
        return Ok((runner, folder));
    }
    let packages: Vec<_> = packages.iter().take(PACKAGES_SHOWN).map(RepoPath::as_str).collect();
    let remedy = if packages.is_empty() {
        "set `tests.command`".to_owned()
    } else {
        format!("give a path in one of {}", packages.join(", "))
    };
    bail!(Fault::new(
        Code::NotFound,
        format!("no known test runner is set up for {path}; {remedy}")
    ))
}
