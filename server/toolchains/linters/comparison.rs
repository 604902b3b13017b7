//! Runs analyzers on both sides of a change, side by side, and tells of each result as it comes.

use std::collections::BTreeSet;
use std::num::NonZero;

use anyhow::{Result, anyhow};
use futures::future::join_all;
use futures::stream::{FuturesOrdered, StreamExt};
use tokio::sync::Semaphore;

use super::base_config::Replacements;
use super::invocation::{AnalyzerRun, NotInstalled, OutOfTime};
use super::placing::LocatedDiagnostic;
use super::sides::{Side, Sides};
use super::{AnalyzedChange, AnalyzerContext, AnalyzerProgress, AnalyzerResults, baseline};
use base::outcome::describe;
use base::path::RepoPath;

/// The fewest and the most runs of one analyzer at a time. Most of them take much memory.
const RUNS_AT_ONCE: (usize, usize) = (2, 4);

/// A function that is told of each analyzer's progress.
pub type Listener<'a> = &'a (dyn Fn(AnalyzerProgress<'_>) + Sync);

/// The work of one analyzer.
struct Comparison<'a> {
    subject: &'a AnalyzedChange<'a>,
    listener: Listener<'a>,
    name: &'a str,
    results: AnalyzerResults,
    /// The identities of the diagnostics that have become findings.
    reported: BTreeSet<(RepoPath, [usize; 2], String)>,
    /// The runs whose old side must wait for the new side's checkout.
    waiting: Vec<RunResult<'a>>,
}

/// What one run said about each side of the change.
struct RunResult<'a> {
    run: &'a AnalyzerRun,
    new: Result<Vec<LocatedDiagnostic>>,
    /// `None` while it is still to be made.
    old: Option<Result<Vec<LocatedDiagnostic>>>,
}

/// Makes the runs, which are grouped by analyzer, with some files of the new code replaced.
pub async fn compare(
    context: &AnalyzerContext<'_>,
    subject: &AnalyzedChange<'_>,
    runs: &[AnalyzerRun],
    replacements: &Replacements,
    listener: Listener<'_>,
) -> AnalyzerResults {
    let mut results = AnalyzerResults::default();
    if runs.is_empty() {
        return results;
    }
    let root = &subject.change.new.workspace().repository.root;
    let programs = runs.iter().flat_map(|run| run.files_in_command(root)).collect();
    let sides = match Sides::new(context, subject, replacements, programs).await {
        Ok(sides) => sides,
        Err(error) => {
            let cause = describe(&error);
            results
                .broken
                .extend(runs.iter().map(|run| (run.name().to_owned(), anyhow!("{cause}"))));
            return results;
        }
    };
    let mut work = Vec::new();
    for runs in runs.chunk_by(|a, b| a.name() == b.name()) {
        work.push(Comparison::new(subject, listener, runs[0].name()).make(&sides, runs));
    }
    let mut comparisons = join_all(work).await;
    if comparisons.iter().any(|comparison| !comparison.waiting.is_empty()) {
        let old = sides.rewind().await;
        for comparison in comparisons.iter_mut().filter(|comparison| !comparison.waiting.is_empty())
        {
            comparison.make_waiting(old.as_ref()).await;
        }
    }
    for comparison in comparisons {
        results.extend(comparison.results);
    }
    results
}

impl<'a> Comparison<'a> {
    fn new(subject: &'a AnalyzedChange<'a>, listener: Listener<'a>, name: &'a str) -> Self {
        let results = AnalyzerResults::default();
        Self { subject, listener, name, results, reported: BTreeSet::new(), waiting: Vec::new() }
    }

    /// Makes the runs that hold changed files, and then their dependants. The first are judged
    /// together, since code may have moved from one to another.
    async fn make(mut self, sides: &Sides<'_>, runs: &'a [AnalyzerRun]) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let turns = Semaphore::new(cores.clamp(RUNS_AT_ONCE.0, RUNS_AT_ONCE.1));
        let (dependants, owners): (Vec<_>, Vec<_>) =
            runs.iter().partition(|run| run.target.is_dependant);
        let mut groups = FuturesOrdered::new();
        groups.push_back(make_group(self.subject, sides, &turns, owners));
        for run in dependants {
            groups.push_back(make_group(self.subject, sides, &turns, vec![run]));
        }
        while let Some(group) = groups.next().await {
            if group.iter().any(|result| result.old.is_none()) {
                self.waiting.extend(group);
            } else {
                self.add(group, groups.is_empty() && self.waiting.is_empty());
            }
        }
        self
    }

    async fn make_waiting(&mut self, old: Result<&Side<'_>, &anyhow::Error>) {
        let mut group = std::mem::take(&mut self.waiting);
        for result in group.iter_mut().filter(|result| result.old.is_none()) {
            result.old = Some(match old {
                Ok(old) => old.diagnostics(result.run).await,
                Err(error) => Err(anyhow!("{error:#}")),
            });
        }
        self.add(group, true);
    }

    /// Records what some runs found and the change introduced, and tells the listener.
    fn add(&mut self, group: Vec<RunResult<'_>>, is_last: bool) {
        let name = self.name;
        let mut finished = Vec::new();
        for RunResult { run, new, old } in group {
            match new {
                Ok(new) => {
                    self.results.ran.insert(name.to_owned());
                    finished.push((run, new, old.and_then(|old| self.usable(old))));
                }
                Err(error) if error.is::<NotInstalled>() => {
                    self.results.not_installed.insert(name.to_owned());
                }
                Err(error) => self.fail(match run.target.folder.as_str() {
                    "" => error,
                    folder => error.context(format!("in {folder}")),
                }),
            }
        }
        let files = &self.subject.change.files;
        let old: Vec<_> = finished.iter().flat_map(|(.., old)| old.iter().flatten()).collect();
        let new: Vec<_> = finished.iter().flat_map(|(_, new, _)| new).collect();
        let mut known = baseline::were_there_before(files, &old, &new).into_iter();
        let mut findings = Vec::new();
        for (run, new, old) in &finished {
            for (placed, was_there) in new.iter().zip(&mut known) {
                let site = &placed.site;
                if was_there || !self.subject.covers(run, &site.path) {
                    if placed.diagnostic.is_blocking && run.target.is_whole {
                        let title = placed.diagnostic.message.lines().next().unwrap_or_default();
                        self.fail(anyhow!(
                            "it stops at {}: {}",
                            site.location(),
                            placed.redact(title)
                        ));
                    }
                } else if lacks_base(run, old.as_deref(), &site.path)
                    && !baseline::is_on_added_lines(files, site)
                {
                    self.results.without_base.insert(name.to_owned());
                } else if self.reported.insert(placed.identity()) {
                    findings.push(placed.to_finding(&run.analyzer));
                }
            }
        }
        let has_finished =
            is_last.then_some(self.results.broken.is_empty() && !self.results.ran.is_empty());
        (self.listener)(AnalyzerProgress { name, findings: &mut findings, has_finished });
        self.results.findings.extend(findings);
    }

    /// The old side's diagnostics, if it could be analyzed.
    fn usable(&mut self, old: Result<Vec<LocatedDiagnostic>>) -> Option<Vec<LocatedDiagnostic>> {
        if let Err(error) = &old {
            tracing::debug!("{} on the old code: {error:#}", self.name);
            // Old code may be beyond checking, but running out of time says nothing about it.
            if error.is::<OutOfTime>() {
                self.fail(anyhow!("on the old code, {error}"));
            }
        }
        old.ok()
    }

    fn fail(&mut self, cause: anyhow::Error) {
        self.results.broken.entry(self.name.to_owned()).or_insert(cause);
    }
}

/// Makes some runs on the new code and, where they report anything, on the old code.
async fn make_group<'a>(
    subject: &AnalyzedChange<'_>,
    sides: &Sides<'_>,
    turns: &Semaphore,
    runs: Vec<&'a AnalyzerRun>,
) -> Vec<RunResult<'a>> {
    let mut work = Vec::new();
    for run in runs {
        work.push(async move {
            // The turn covers both sides, or the old one would queue behind every dependant.
            let _turn = turns.acquire().await;
            let mut new = sides.new.diagnostics(run).await;
            if let Ok(new) = &mut new {
                new.retain(|it| it.diagnostic.is_blocking || subject.covers(run, &it.site.path));
            }
            let mut result = RunResult { run, new, old: Some(Ok(Vec::new())) };
            if result.reports() {
                result.old = old_diagnostics(sides, run).await;
            }
            result
        });
    }
    let mut results = join_all(work).await;
    // A run with nothing to report may have lost a file to one that has something.
    if results.iter().any(RunResult::reports) {
        for result in results.iter_mut().filter(|result| result.new.is_ok() && !result.reports()) {
            if result.run.lost_files(&sides.new.checkout) {
                result.old = old_diagnostics(sides, result.run).await;
            }
        }
    }
    results
}

/// `None` if the run has to wait for the new side's checkout.
async fn old_diagnostics(
    sides: &Sides<'_>,
    run: &AnalyzerRun,
) -> Option<Result<Vec<LocatedDiagnostic>>> {
    match sides.old().await {
        Ok(old) if run.analyzer.builds && !old.has_result(run) => None,
        Ok(old) => Some(old.diagnostics(run).await),
        Err(error) => Some(Err(error)),
    }
}

impl RunResult<'_> {
    fn reports(&self) -> bool {
        self.new.as_ref().is_ok_and(|new| !new.is_empty())
    }
}

/// Whether the old code's faults in a file are unknown. An error that stopped the tool there hid
/// whatever else was wrong.
fn lacks_base(run: &AnalyzerRun, old: Option<&[LocatedDiagnostic]>, path: &RepoPath) -> bool {
    let hides = |located: &LocatedDiagnostic| {
        located.diagnostic.is_blocking && (run.target.is_whole || located.site.path == *path)
    };
    old.is_none_or(|old| old.iter().any(hides))
}
