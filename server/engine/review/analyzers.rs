//! The analyzers' part of a review: which apply, whether they may run, and what they add.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail};

use super::{ReviewRequest, merging};
use crate::review::ReviewReport;
use crate::review::dismissals::Dismissals;
use crate::session::Session;
use base::config::{Settings, ShellMode};
use base::finding::{self, Finding, Severity, Source};
use base::gap::{Gap, GapReason};
use base::job::{Event, Job};
use base::outcome::describe;
use base::path::{Globs, RepoPath};
use exec::{ApprovalTopic, Approver, CommandRunner, SandboxLevel};
use repo::Change;
use toolchains::linters::{self, AnalyzedChange, AnalyzerResults, AnalyzerRun, Reconfigured};

/// What the analyzers found in one review, and which of them did not run.
#[derive(Default)]
pub(crate) struct Analysis {
    results: AnalyzerResults,
    /// The runs that were made.
    runs: Vec<AnalyzerRun>,
    /// The analyzers that should have run and did not, by name.
    missed: BTreeMap<String, MissedBecause>,
    /// The ids of the findings that dismissals hide.
    dismissed: Vec<String>,
}

/// Why an analyzer that the project uses did not run.
#[derive(Clone, Copy)]
enum MissedBecause {
    NotInstalled,
    NotAllowed,
    CommandsAreOff,
    /// The code is a fork's, or stands in for code that could not be fetched.
    CodeMayNotRun,
}

/// The findings that an analyzer need not report again.
pub(crate) struct KnownFindings<'a> {
    /// What the built-in checks found.
    pub checked: &'a [Finding],
    /// The findings that a person has rejected.
    pub dismissals: &'a Dismissals,
}

/// Runs nothing, and names the analyzers that apply to a change whose code may not run.
pub(crate) async fn withhold(settings: &Settings, change: &Change) -> Result<Analysis> {
    let runs = linters::plan(&change.new, &settings.analyzers.custom, &names_in(change)).await?;
    let mut analysis = Analysis::default();
    analysis.miss(runs.iter(), MissedBecause::CodeMayNotRun);
    Ok(analysis)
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
    known: KnownFindings<'_>,
) -> Result<Analysis> {
    let changed = names_in(change);
    let mut runs = linters::plan(&change.new, &settings.analyzers.custom, &changed).await?;
    let mut analysis = Analysis::default();
    analysis.miss(runs.iter().filter(|run| !run.is_installed()), MissedBecause::NotInstalled);
    runs.retain(AnalyzerRun::is_installed);
    let mut reconfigured = Vec::new();
    if request.fail_on.is_some() {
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
        exclude: Globs::new(&settings.review.exclude)?,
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
        let mut results = linters::run(job, &runner, &subject, &runs).await;
        for analyzer in reconfigured {
            Box::pin(analyzer.run_with_base_config(job, &runner, &subject, &mut results)).await;
        }
        for (name, cause) in &results.broken {
            job.warn(format!("{name} did not finish: {}", describe(cause)));
        }
        let findings = &mut results.findings;
        findings.retain(|finding| !known.checked.iter().any(|checked| repeats(finding, checked)));
        finding::identify(findings);
        let dismissed = findings.extract_if(.., |finding| known.dismissals.of(finding).is_some());
        let dismissed = dismissed.map(|finding| finding.id).collect();
        // These can be shown while the model is still at work.
        for finding in &results.findings {
            job.emit(Event::Finding(Box::new(finding.clone())));
        }
        Ok(Analysis { results, runs, dismissed, ..analysis })
    };
    job.supervise(settings.limits.job_seconds, work).await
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
        let AnalyzerResults { findings, broken, without_base, ran, notes } = self.results;
        report.notes.extend(notes);
        merging::add_analyzed(report, findings, dismissals);
        finding::sort(&mut report.findings);
        report.dismissed.extend(self.dismissed);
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

/// Whether an analyzer's finding repeats a built-in check's. A compiler reports what the checks for
/// syntax and broken uses do, if not on the same columns, and a linter reports debugger statements.
fn repeats(finding: &Finding, known: &Finding) -> bool {
    let is_from = |checks: &[&str]| checks.iter().any(|name| known.source.is_check_named(name));
    let line = |finding: &Finding| finding.site.text.line_of(finding.site.range.start);
    if finding.site.path != known.site.path || line(finding) != line(known) {
        return false;
    }
    if is_from(&["debugger", "focused-test"]) {
        let (own, other) = (&finding.site.range, &known.site.range);
        return own.start < other.end
            && other.start < own.end
            && finding.severity <= known.severity;
    }
    is_from(&["syntax", "dangling-reference", "stale-call"])
        && (finding.severity, known.severity) == (Severity::Critical, Severity::Critical)
}

/// Lists names as a sentence would: "a", "a and b", "a, b and c".
pub(crate) fn in_words(names: impl IntoIterator<Item = String>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
