//! The analyzers' part of a review: which apply, whether they may run, and what they add.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::Value;

use super::analyzer_findings::{AnalyzerFindings, OtherSources};
use super::{ReviewCache, ReviewRequest, merging};
use crate::review::ReviewReport;
use crate::review::dismissals::Dismissals;
use crate::session::Session;
use base::config::{Settings, ShellMode};
use base::finding::{self, Source};
use base::gap::{Gap, GapReason};
use base::job::Job;
use base::outcome::describe;
use base::path::{Globs, RepoPath};
use exec::{ApprovalTopic, Approver, CommandRunner, SandboxLevel};
use repo::Change;
use toolchains::linters::{
    self, AnalyzedChange, AnalyzerContext, AnalyzerProgress, AnalyzerResults, AnalyzerRun,
    Reconfigured, ResultStore,
};

/// What the analyzers found in one review, and which of them did not run.
#[derive(Default)]
pub(crate) struct Analysis {
    results: AnalyzerResults,
    /// The runs that were made.
    runs: Vec<AnalyzerRun>,
    /// The analyzers that should have run and did not, by name.
    missed: BTreeMap<String, MissedBecause>,
}

/// Why an analyzer that the project uses did not run.
#[derive(Clone, Copy)]
pub(crate) enum MissedBecause {
    Skipped,
    NotInstalled,
    NotAllowed,
    CommandsAreOff,
    /// The code is a fork's, or stands in for code that could not be fetched.
    CodeMayNotRun,
}

/// The review's cache, as the analyzers use it.
struct StoredResults<'a> {
    job: &'a Job,
    cache: ReviewCache,
}

/// Runs nothing, and names the analyzers that apply to the change.
pub(crate) async fn withhold(
    settings: &Settings,
    change: &Change,
    cause: MissedBecause,
) -> Result<Analysis> {
    let runs = linters::plan(&change.new, &settings.analyzers.custom, &names_in(change)).await?;
    let mut analysis = Analysis::default();
    analysis.miss(runs.iter(), cause);
    Ok(analysis)
}

/// The names of the installed analyzers that apply to the change.
pub(crate) async fn names(settings: &Settings, change: &Change) -> Result<Vec<String>> {
    let mut runs =
        linters::plan(&change.new, &settings.analyzers.custom, &names_in(change)).await?;
    linters::drop_unaffected(&mut runs, change, change.is_gated);
    let installed = runs.iter().filter(|run| run.is_installed());
    let names: BTreeSet<_> = installed.map(|run| run.name().to_owned()).collect();
    Ok(names.into_iter().collect())
}

/// Runs the analyzers that apply to the change and are allowed to run. An analyzer that breaks
/// is part of the result, not a failure.
pub(crate) async fn analyze(
    session: &Session,
    job: &Job,
    settings: &Settings,
    change: &Change,
    old: &str,
    request: &ReviewRequest,
    others: OtherSources<'_>,
) -> Result<Analysis> {
    let changed = names_in(change);
    let mut runs = linters::plan(&change.new, &settings.analyzers.custom, &changed).await?;
    let is_gate = request.fail_on.is_some();
    linters::drop_unaffected(&mut runs, change, is_gate);
    let mut analysis = Analysis::default();
    analysis.miss(runs.iter().filter(|run| !run.is_installed()), MissedBecause::NotInstalled);
    runs.retain(AnalyzerRun::is_installed);
    let mut reconfigured = Vec::new();
    if is_gate {
        reconfigured = linters::reconfigured(change, &settings.analyzers.custom, &changed).await?;
    }
    if runs.is_empty() && reconfigured.is_empty() {
        return Ok(analysis);
    }
    if settings.exec.shell == Some(ShellMode::Off) {
        analysis.miss(all_runs(&runs, &reconfigured), MissedBecause::CommandsAreOff);
        return Ok(analysis);
    }
    let subject = AnalyzedChange {
        change,
        old,
        unsaved: session.buffers.within(session.root()).into_keys().collect(),
        selection: &request.paths,
        exclude: Globs::with_negations(&settings.review.exclude)?,
    };
    let work = async {
        let proposed: Vec<_> = all_runs(&runs, &reconfigured).collect();
        ask_about(session, job, settings, &proposed).await?;
        let is_allowed = |run: &AnalyzerRun| {
            matches!(session.approvals.answer_for(run.identity()), Ok(Some(true)))
        };
        analysis
            .miss(proposed.into_iter().filter(|run| !is_allowed(run)), MissedBecause::NotAllowed);
        runs.retain(is_allowed);
        reconfigured.retain(|analyzer| analyzer.runs.iter().all(is_allowed));
        if runs.is_empty() && reconfigured.is_empty() {
            return Ok(analysis);
        }
        let trusts_repository = session.overrides.lock().trust_repo;
        let approver = if job.is_attended() { Approver::Author } else { Approver::Person };
        let runner =
            CommandRunner::new(change.new.workspace(), settings, approver, trusts_repository)
                .await?;
        let cache = ReviewCache::new(session.common_file("cache"), !request.no_cache);
        let store = StoredResults { job, cache };
        let context = AnalyzerContext { job, runner: &runner, store: &store, is_gate };
        let results = run_all(&context, &subject, &runs, reconfigured, others).await;
        store.cache.trim(settings.limits.cache_bytes);
        let missing =
            results.not_installed.iter().map(|name| (name.clone(), MissedBecause::NotInstalled));
        analysis.missed.extend(missing);
        Ok(Analysis { results, runs, ..analysis })
    };
    job.supervise(settings.limits.job_seconds, work).await
}

/// Makes the runs, and shows their findings as they come.
async fn run_all(
    context: &AnalyzerContext<'_>,
    subject: &AnalyzedChange<'_>,
    runs: &[AnalyzerRun],
    reconfigured: Vec<Reconfigured>,
    others: OtherSources<'_>,
) -> AnalyzerResults {
    others.status.set_running(runs.iter().map(|run| run.name().to_owned()).collect());
    let findings = AnalyzerFindings::new(context.job, others, runs);
    // Their findings count only once they have run with the base's configuration too.
    let held: BTreeSet<_> = reconfigured.iter().map(|it| it.runs[0].name().to_owned()).collect();
    let listener = |progress: AnalyzerProgress<'_>| {
        if !held.contains(progress.name) {
            findings.take_progress(progress);
        }
    };
    let mut results = linters::run(context, subject, runs, &listener).await;
    for analyzer in reconfigured {
        let source = analyzer.runs[0].source();
        Box::pin(analyzer.run_with_base_config(context, subject, &mut results)).await;
        let mut own = results.findings.extract_if(.., |finding| finding.source == source).collect();
        findings.take(&mut own);
        results.findings.extend(own);
    }
    for (name, cause) in &results.broken {
        context.job.warn(format!("{name} did not finish: {}", describe(cause)));
    }
    results
}

/// Asks one question about the runs that have no answer yet.
async fn ask_about(
    session: &Session,
    job: &Job,
    settings: &Settings,
    runs: &[&AnalyzerRun],
) -> Result<()> {
    let mut open = Vec::new();
    for &run in runs {
        if session.approvals.answer_for(run.identity())?.is_none() {
            open.push(run);
        }
    }
    if !open.is_empty() {
        let mut lines =
            vec![format!("These commands can run code from {}:", session.root().display())];
        lines.extend(open.iter().map(|run| format!("  {}", run.approval_text())));
        let level = SandboxLevel::find(&settings.exec).await;
        lines.extend(level.warnings().into_iter().filter(|_| !level.is_enforced()));
        let question = lines.join("\n") + "\nRun them?";
        let identities: Vec<_> = open.iter().map(|run| run.identity().to_owned()).collect();
        let timeout = Duration::from_secs(settings.limits.approval_seconds);
        session
            .approvals
            .ask(job, ApprovalTopic::Analyzers(&identities), &question, timeout)
            .await?;
    }
    Ok(())
}

impl Analysis {
    fn miss<'a>(&mut self, runs: impl Iterator<Item = &'a AnalyzerRun>, cause: MissedBecause) {
        self.missed.extend(runs.map(|run| (run.name().to_owned(), cause)));
    }

    /// Adds the findings and the coverage to `report`. A gate fails here if an analyzer broke,
    /// since that might have had something to say.
    pub fn add_to(
        self,
        report: &mut ReviewReport,
        dismissals: &Dismissals,
        is_gate: bool,
    ) -> Result<()> {
        let AnalyzerResults { findings, broken, without_base, ran, notes, .. } = self.results;
        report.notes.extend(notes);
        let mut findings = merging::among_analyzers(report, findings);
        let dismissed = findings.extract_if(.., |finding| dismissals.of(finding).is_some());
        let dismissed: Vec<_> = dismissed.map(|finding| finding.id).collect();
        merging::add_analyzed(report, findings, dismissals);
        finding::sort(&mut report.findings);
        report.dismissed.extend(dismissed);
        let finished = self
            .runs
            .iter()
            .filter(|run| ran.contains(run.name()) && !broken.contains_key(run.name()));
        for file in &mut report.coverage.files {
            let readers = finished.clone().filter(|run| run.reads(&file.path));
            file.analyzers = readers.map(|run| run.name().to_owned()).collect();
            file.analyzers.dedup();
        }
        report.scope.analyzers = ran.into_iter().map(Source::Analyzer).collect();
        let missed = self.missed.iter().map(|(name, cause)| match cause {
            MissedBecause::Skipped => format!("Did not run {name}, because of --no-analyzers."),
            MissedBecause::NotInstalled => format!("Did not run {name}, which is not installed."),
            MissedBecause::NotAllowed => format!(
                "Did not run {name}; allow that with `secondlook trust`, or once with `review --yes`."
            ),
            MissedBecause::CommandsAreOff => format!("Did not run {name}, since commands are turned off."),
            MissedBecause::CodeMayNotRun => format!("Did not run {name}, since this pull request's code may not run here."),
        });
        let unfinished =
            broken.keys().map(|name| format!("Findings may be missing: {name} did not finish."));
        let gaps = missed.chain(unfinished).map(|detail| Gap::new(GapReason::Analyzer, &detail));
        report.coverage.gaps.extend(gaps);
        report.coverage.missed_analyzers.extend(self.missed.keys().chain(broken.keys()).cloned());
        if !without_base.is_empty() {
            report.notes.push(format!(
                "Only added lines count for {}, which could not check the old code.",
                in_words(without_base)
            ));
        }
        if let Some((name, cause)) = broken.first_key_value().filter(|_| is_gate) {
            bail!(
                "--fail-on cannot pass while {name} does not finish: {}; mend that, or list \
                 `analyzer/{name}` under `checks.off` in the base commit's settings",
                describe(cause)
            );
        }
        Ok(())
    }
}

/// The changed files, under their old names too.
fn names_in(change: &Change) -> Vec<RepoPath> {
    let names = change.files.iter().flat_map(|file| file.renamed_from.iter().chain([&file.path]));
    names.cloned().collect()
}

/// The planned runs, and those that only the base's configuration calls for.
fn all_runs<'a>(
    runs: &'a [AnalyzerRun],
    reconfigured: &'a [Reconfigured],
) -> impl Iterator<Item = &'a AnalyzerRun> {
    let further = reconfigured.iter().flat_map(|analyzer| &analyzer.runs);
    runs.iter().chain(
        further.filter(|run| runs.iter().all(|own| own.approval_text() != run.approval_text())),
    )
}

impl ResultStore for StoredResults<'_> {
    fn get(&self, key: &str) -> Option<Value> {
        self.cache.get(key)
    }

    fn put(&self, key: &str, value: &Value) {
        self.cache.put(self.job, key, value);
    }
}

/// Lists names as a sentence would: "a", "a and b", "a, b and c".
pub(crate) fn in_words(names: impl IntoIterator<Item = String>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
