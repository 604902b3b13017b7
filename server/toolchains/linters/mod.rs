//! The project's own linters and type checkers, reduced to what a change introduced.
//!
//! [`plan`] turns changed files into runs. [`run`] makes them on the new code and, where they
//! report anything, on the old code too. For a gate, [`reconfigured`] finds the analyzers that have
//! to run again with the base's configuration.
//!
//! `table` describes each analyzer, and `detection` finds the folders that use it. An
//! [`AnalyzerRun`] is one analyzer on one target; it runs in a [`Checkout`], a copy of the code, so
//! it never touches the user's sources. `formats` parses what it prints, `placing` locates each
//! diagnostic in a snapshot, and `baseline` drops those that the old code had too. What is left
//! becomes the findings of [`AnalyzerResults`].
//!
//! Start reading at [`run`]. Nothing here asks for permission: the caller gets that for each run.

mod base_config;
mod baseline;
mod config_files;
mod detection;
mod formats;
mod gating;
mod invocation;
mod placing;
mod table;
mod targets;
mod typescript;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use futures::{StreamExt, stream};

use self::base_config::Replacements;
pub use self::detection::{DetectedAnalyzer, built_in_for, detect, plan};
pub use self::gating::{Reconfigured, reconfigured};
pub use self::invocation::AnalyzerRun;
use self::placing::LocatedDiagnostic;
pub(crate) use self::table::{PHPCS, RUFF};
use base::finding::Finding;
use base::job::{Event, Job};
use base::outcome::describe;
use base::path::{Globs, RepoPath};
use exec::{Checkout, CommandRunner};
use repo::{Buffers, Change, Revision, SkipReason, Snapshot};

/// Most of these tools use every core by themselves, and much memory.
const RUNS_AT_ONCE: usize = 3;

/// The change that the analyzers are run on, and which of its files findings are wanted for.
pub struct AnalyzedChange<'a> {
    /// The changed files, and the code after the change.
    pub change: &'a Change,
    /// The commit that the change starts from.
    pub old: &'a str,
    /// The files that an editor holds, whose text on disk may be out of date.
    pub unsaved: Vec<RepoPath>,
    /// The files and folders that findings are limited to; empty for all.
    pub selection: &'a [RepoPath],
    /// The paths whose findings are dropped.
    pub exclude: Globs,
}

/// What the analyzers found in a change, and which of them ran. Analyzers are given by name.
#[derive(Default)]
pub struct AnalyzerResults {
    /// The problems that the change introduced.
    pub findings: Vec<Finding>,
    /// The analyzers that gave a report. One that broke in another folder is in `broken` too.
    pub ran: BTreeSet<String>,
    /// The analyzers that failed, each with the cause.
    pub broken: BTreeMap<String, anyhow::Error>,
    /// The analyzers that had findings outside the added lines, and no run on the old code to
    /// compare.
    pub without_base: BTreeSet<String>,
    /// What to tell the user about the configuration that was used.
    pub notes: Vec<String>,
}

/// What one run said about each side of the change.
struct BaselineComparison<'a> {
    run: &'a AnalyzerRun,
    new: Vec<LocatedDiagnostic>,
    /// `None` if the old code could not be analyzed.
    old: Option<Vec<LocatedDiagnostic>>,
}

/// Runs the analyzers, and keeps what the change introduced. Every run must have been permitted.
pub async fn run(
    job: &Job,
    runner: &CommandRunner,
    subject: &AnalyzedChange<'_>,
    runs: &[AnalyzerRun],
) -> AnalyzerResults {
    run_with(job, runner, subject, runs, &Replacements::new()).await
}

/// Like [`run`], with some files of the new code replaced.
async fn run_with(
    job: &Job,
    runner: &CommandRunner,
    subject: &AnalyzedChange<'_>,
    runs: &[AnalyzerRun],
    replacements: &Replacements,
) -> AnalyzerResults {
    let mut results = AnalyzerResults::default();
    if !runs.is_empty()
        && let Err(error) = compare(job, runner, subject, runs, replacements, &mut results).await
    {
        let cause = describe(&error);
        results.broken.extend(runs.iter().map(|run| (run.name().to_owned(), anyhow!("{cause}"))));
    }
    results
}

async fn compare(
    job: &Job,
    runner: &CommandRunner,
    subject: &AnalyzedChange<'_>,
    runs: &[AnalyzerRun],
    replacements: &Replacements,
    results: &mut AnalyzerResults,
) -> Result<()> {
    let AnalyzedChange { change, old, .. } = subject;
    let changed = change.files.iter().map(|file| &file.path);
    let in_memory: Vec<_> = changed.chain(&subject.unsaved).cloned().collect();
    job.emit(Event::Activity("copying the code for the analyzers".to_owned()));
    let checkout = Checkout::of(runner, &change.new, &in_memory).await?;
    let checkout = checkout.with_contents(replacements, old).await?;
    let code = change.new.with_contents(replacements);

    let runs: Vec<_> = runs.iter().collect();
    let outcomes = run_all(job, runner, &runs, &checkout, &code, "").await;
    let mut comparisons = Vec::new();
    for (run, outcome) in runs.into_iter().zip(outcomes) {
        match outcome {
            Ok(mut new) => {
                results.ran.insert(run.name().to_owned());
                new.retain(|located| {
                    located.diagnostic.is_blocking || subject.covers(run, &located.site.path)
                });
                comparisons.push(BaselineComparison { run, new, old: Some(Vec::new()) });
            }
            Err(error) if error.is::<invocation::NotInstalled>() => {
                tracing::debug!("{} is not installed", run.name());
            }
            Err(error) => {
                let cause = match run.target.folder.as_str() {
                    "" => error,
                    folder => error.context(format!("in {folder}")),
                };
                results.broken.entry(run.name().to_owned()).or_insert(cause);
            }
        }
    }

    // A run with nothing to report may have lost a file to one that has something.
    let reporting: BTreeSet<_> = comparisons
        .iter()
        .filter(|comparison| !comparison.new.is_empty())
        .map(|comparison| comparison.run.name())
        .collect();
    let is_needed = |comparison: &&mut BaselineComparison<'_>| {
        !comparison.new.is_empty()
            || (reporting.contains(comparison.run.name()) && comparison.run.lost_files(&checkout))
    };
    let needed: Vec<_> = comparisons.iter_mut().filter(is_needed).collect();
    if !needed.is_empty() {
        let runs: Vec<_> = needed.iter().map(|comparison| comparison.run).collect();
        let snapshot = Snapshot::new(
            change.new.workspace(),
            Revision::Tree((*old).to_owned()),
            Buffers::new(),
        );
        let outcomes = match checkout.rewind(old).await {
            Ok(checkout) => {
                run_all(job, runner, &runs, &checkout, &snapshot, " on the old code").await
            }
            Err(error) => runs.iter().map(|_| Err(anyhow!("{error:#}"))).collect(),
        };
        for (comparison, outcome) in needed.into_iter().zip(outcomes) {
            let name = comparison.run.name();
            if let Err(error) = &outcome {
                tracing::debug!("{name} on the old code: {error:#}");
                // Old code may be beyond checking, but running out of time says nothing about it.
                if error.is::<invocation::OutOfTime>() {
                    results.broken.insert(name.to_owned(), anyhow!("on the old code, {error}"));
                }
            }
            comparison.old = outcome.ok();
        }
    }
    for of_one_analyzer in comparisons.chunk_by(|a, b| a.run.name() == b.run.name()) {
        results.add(subject, of_one_analyzer);
    }
    Ok(())
}

async fn run_all(
    job: &Job,
    runner: &CommandRunner,
    runs: &[&AnalyzerRun],
    checkout: &Checkout,
    snapshot: &Snapshot,
    side: &str,
) -> Vec<Result<Vec<LocatedDiagnostic>>> {
    let mut work = Vec::new();
    for run in runs {
        work.push(async move {
            job.emit(Event::Activity(format!("running {}{side}", run.label())));
            let seconds = snapshot.workspace().limits.analyzer_seconds;
            let diagnostics = run.execute(runner, checkout, seconds).await?;
            placing::place(run, checkout.root(), |path| checkout.holds(path), snapshot, diagnostics)
                .await
        });
    }
    stream::iter(work).buffered(RUNS_AT_ONCE).collect().await
}

impl AnalyzedChange<'_> {
    /// Whether a finding in this file is wanted.
    fn covers(&self, run: &AnalyzerRun, path: &RepoPath) -> bool {
        use SkipReason::{EncodingOnly, LineEndingsOnly, ModeOnly};
        let mut skipped = self.change.skipped.iter().filter(|file| file.path == *path);
        path.is_selected_by(self.selection)
            && !self.exclude.matches(path.as_str())
            && self.change.new.workspace().disabled_checks.allows(&run.analyzer.source(), path)
            && skipped.all(|file| matches!(file.reason, EncodingOnly | LineEndingsOnly | ModeOnly))
    }
}

impl AnalyzerResults {
    fn add(&mut self, subject: &AnalyzedChange<'_>, comparisons: &[BaselineComparison<'_>]) {
        let new: Vec<_> = comparisons
            .iter()
            .flat_map(|comparison| comparison.new.iter().map(move |new| (comparison, new)))
            .collect();
        let old: Vec<_> =
            comparisons.iter().flat_map(|comparison| comparison.old.iter().flatten()).collect();
        let placed: Vec<_> = new.iter().map(|(_, placed)| *placed).collect();
        let known = baseline::were_there_before(&subject.change.files, &old, &placed);
        let mut reported = BTreeSet::new();
        for ((comparison, placed), was_there) in new.into_iter().zip(known) {
            let (run, site) = (comparison.run, &placed.site);
            if was_there || !subject.covers(run, &site.path) {
                if placed.diagnostic.is_blocking && run.target.is_whole {
                    let title = placed.diagnostic.message.lines().next().unwrap_or_default();
                    let cause =
                        anyhow!("it stops at {}: {}", site.location(), placed.redact(title));
                    self.broken.entry(run.name().to_owned()).or_insert(cause);
                }
            } else if comparison.lacks_base_for(&site.path)
                && !baseline::is_on_added_lines(&subject.change.files, site)
            {
                self.without_base.insert(run.name().to_owned());
            } else if reported.insert(placed.identity()) {
                self.findings.push(placed.to_finding(&run.analyzer));
            }
        }
    }
}

impl BaselineComparison<'_> {
    /// An error that stopped the tool on the old code hid whatever else was wrong there.
    fn lacks_base_for(&self, path: &RepoPath) -> bool {
        let hides = |located: &LocatedDiagnostic| {
            located.diagnostic.is_blocking
                && (self.run.target.is_whole || located.site.path == *path)
        };
        self.old.as_ref().is_none_or(|old| old.iter().any(hides))
    }
}
