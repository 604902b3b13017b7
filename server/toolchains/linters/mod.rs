//! The project's own linters and type checkers, reduced to what a change introduced.
//!
//! [`plan`] turns changed files into runs. [`run`] makes them on the new code and, where they
//! report anything, on the old code too. For a gate, [`reconfigured`] finds the analyzers that have
//! to run again with the base's configuration.
//!
//! `table` describes each analyzer, and `detection` finds the folders that use it. An
//! [`AnalyzerRun`] is one analyzer on one target. `comparison` makes the runs on the `sides` of the
//! change, which are copies of the code, so they never touch the user's sources; a run whose result
//! is in the `cache` is not made again. `formats` parses what a run prints, `placing` locates each
//! diagnostic in a snapshot, `baseline` drops those that the old code had too, and `harm` says how
//! serious the rest are. They become the findings of [`AnalyzerResults`].
//!
//! Start reading at [`run`]. Nothing here asks for permission: the caller gets that for each run.

mod base_config;
mod baseline;
mod cache;
mod comparison;
mod config_files;
mod detection;
mod formats;
mod gating;
mod go;
mod harm;
mod invocation;
mod placing;
mod python;
mod sides;
mod table;
mod targets;
mod typescript;

use std::collections::{BTreeMap, BTreeSet};

use self::base_config::Replacements;
pub use self::cache::ResultStore;
pub use self::comparison::Listener;
pub use self::detection::{DetectedAnalyzer, built_in_for, detect, plan};
pub use self::gating::{Reconfigured, reconfigured};
pub use self::invocation::AnalyzerRun;
pub(crate) use self::table::{PHPCS, RUFF};
pub use self::typescript::drop_unaffected;
use base::finding::Finding;
use base::job::Job;
use base::path::{Globs, RepoPath};
use exec::CommandRunner;
use repo::{Change, SkipReason};

/// What analyzers are run with.
pub struct AnalyzerContext<'a> {
    /// The job that is told what is running.
    pub job: &'a Job,
    /// Starts their commands.
    pub runner: &'a CommandRunner,
    /// Keeps their results.
    pub store: &'a dyn ResultStore,
    /// Whether the findings decide a gate, which takes no stored result for the new code.
    pub is_gate: bool,
}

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
    /// The analyzers whose launcher said that they are not installed.
    pub not_installed: BTreeSet<String>,
    /// The analyzers that had findings outside the added lines, and no run on the old code to
    /// compare.
    pub without_base: BTreeSet<String>,
    /// What to tell the user about the configuration that was used.
    pub notes: Vec<String>,
}

/// What an analyzer has just found.
pub struct AnalyzerProgress<'a> {
    /// The analyzer's name.
    pub name: &'a str,
    /// Its further findings. The results get them as the listener leaves them.
    pub findings: &'a mut Vec<Finding>,
    /// Whether all of its runs gave a report. `None` while more are to come.
    pub has_finished: Option<bool>,
}

/// Runs the analyzers, and keeps what the change introduced. Every run must have been permitted.
pub async fn run(
    context: &AnalyzerContext<'_>,
    subject: &AnalyzedChange<'_>,
    runs: &[AnalyzerRun],
    listener: Listener<'_>,
) -> AnalyzerResults {
    comparison::compare(context, subject, runs, &Replacements::new(), listener).await
}

impl AnalyzedChange<'_> {
    /// The files whose text on disk may not be the one under review.
    fn in_memory(&self) -> Vec<RepoPath> {
        self.change.files.iter().map(|file| &file.path).chain(&self.unsaved).cloned().collect()
    }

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
    /// Adds the results of other analyzers.
    fn extend(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.ran.extend(other.ran);
        self.broken.extend(other.broken);
        self.not_installed.extend(other.not_installed);
        self.without_base.extend(other.without_base);
        self.notes.extend(other.notes);
    }
}
