//! The analyzers' part of a review: which apply, whether they may run, and what they add.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};

use super::ReviewRequest;
use crate::review::ReviewReport;
use crate::review::dismissals::Dismissals;
use crate::session::Session;
use base::config::{Settings, ShellMode};
use base::finding::{self, Finding, Severity, Source};
use base::job::{Approval, Event, Job};
use base::outcome::describe;
use base::path::Globs;
use exec::{ApprovalTopic, Approver, CommandRunner, SandboxLevel};
use repo::Change;
use toolchains::linters::{self, AnalyzedChange, AnalyzerResults, AnalyzerRun, Reconfigured};

/// What the analyzers found in one review, and which of them did not run.
#[derive(Default)]
pub(crate) struct Analysis {
    results: AnalyzerResults,
    /// The analyzers that were asked about just now, and not allowed.
    refused: BTreeSet<String>,
    /// The analyzers that did not run because commands are turned off.
    turned_off: BTreeSet<String>,
    /// The ids of the findings that dismissals hide.
    dismissed: Vec<String>,
}

/// The findings that an analyzer need not report again.
pub(crate) struct KnownFindings<'a> {
    /// What the built-in checks found.
    pub checked: &'a [Finding],
    /// The findings that a person has rejected.
    pub dismissals: &'a Dismissals,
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
    let changed = change.files.iter().flat_map(|file| file.renamed_from.iter().chain([&file.path]));
    let changed: Vec<_> = changed.cloned().collect();
    let mut runs = linters::plan(&change.new, &settings.analyzers.custom, &changed).await?;
    for absent in runs.extract_if(.., |run| !run.is_installed()) {
        tracing::debug!("{} is not installed", absent.name());
    }
    let mut reconfigured = Vec::new();
    if request.fail_on.is_some() {
        reconfigured = linters::reconfigured(change, &settings.analyzers.custom, &changed).await?;
    }
    if runs.is_empty() && reconfigured.is_empty() {
        return Ok(Analysis::default());
    }
    if settings.exec.shell == Some(ShellMode::Off) {
        let turned_off = all_runs(&runs, &reconfigured).map(|run| run.name().to_owned()).collect();
        return Ok(Analysis { turned_off, ..Analysis::default() });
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
        let refused = ask_about(session, job, settings, &proposed).await?;
        let is_allowed = |run: &AnalyzerRun| {
            matches!(session.approvals.answer_for(run.identity()), Ok(Some(true)))
        };
        runs.retain(is_allowed);
        reconfigured.retain(|analyzer| analyzer.runs.iter().all(is_allowed));
        if runs.is_empty() && reconfigured.is_empty() {
            return Ok(Analysis { refused, ..Analysis::default() });
        }
        let trusts_repository = session.overrides.lock().trust_repo;
        let approver = if job.is_attended() { Approver::Author } else { Approver::Person };
        let runner =
            CommandRunner::new(change.new.workspace(), settings, approver, trusts_repository)
                .await?;
        let mut results = linters::run(job, &runner, &subject, &runs).await;
        for analyzer in reconfigured {
            Box::pin(analyzer.judge(job, &runner, &subject, &mut results)).await;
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
        Ok(Analysis { results, refused, dismissed, ..Analysis::default() })
    };
    job.supervise(settings.limits.job_seconds, work).await
}

/// Asks one question about the runs that have no answer yet. Returns the names that it refused.
async fn ask_about(
    session: &Session,
    job: &Job,
    settings: &Settings,
    runs: &[&AnalyzerRun],
) -> Result<BTreeSet<String>> {
    let mut open = Vec::new();
    for &run in runs {
        if session.approvals.answer_for(run.identity())?.is_none() {
            open.push(run);
        }
    }
    let mut refused = BTreeSet::new();
    if !open.is_empty() {
        let mut lines =
            vec![format!("These commands can run code from {}:", session.root().display())];
        lines.extend(open.iter().map(|run| format!("  {}", run.approval_text())));
        let level = SandboxLevel::find(&settings.exec).await;
        lines.extend(level.warnings().into_iter().filter(|_| !level.is_enforced()));
        let question = lines.join("\n") + "\nRun them?";
        let identities: Vec<_> = open.iter().map(|run| run.identity().to_owned()).collect();
        let timeout = Duration::from_secs(settings.limits.approval_seconds);
        if session
            .approvals
            .ask(job, ApprovalTopic::Analyzers(&identities), &question, timeout)
            .await?
            == Approval::No
        {
            refused.extend(open.iter().map(|run| run.name().to_owned()));
        }
    }
    Ok(refused)
}

impl Analysis {
    /// The names of the analyzers that ran.
    pub fn ran(&self) -> Vec<String> {
        self.results.ran.iter().cloned().collect()
    }

    /// Adds the findings to `report`, with notes on what did not run. A gate fails here if an
    /// analyzer broke, since that might have had something to say.
    pub fn add_to(self, report: &mut ReviewReport, is_gate: bool) -> Result<()> {
        let AnalyzerResults { findings, broken, without_base, ran, notes } = self.results;
        report.notes.extend(notes);
        report.findings.extend(findings);
        finding::sort(&mut report.findings);
        report.dismissed.extend(self.dismissed);
        report.extent.analyzers = ran.into_iter().map(Source::Analyzer).collect();
        if !self.refused.is_empty() {
            report.notes.push(format!(
                "Did not run {}; allow that with `secondlook trust`, or once with `review --yes`.",
                in_words(self.refused)
            ));
        }
        if !self.turned_off.is_empty() {
            let names = in_words(self.turned_off);
            report.notes.push(format!("Did not run {names}, since commands are turned off."));
        }
        if !without_base.is_empty() {
            report.notes.push(format!(
                "Only added lines count for {}, which could not check the old code.",
                in_words(without_base)
            ));
        }
        let Some((name, cause)) = broken.first_key_value() else { return Ok(()) };
        if is_gate {
            bail!(
                "--fail-on cannot pass while {name} does not finish: {}; mend that, or list \
                 `analyzer/{name}` under `checks.off` in the base commit's settings",
                describe(cause)
            );
        }
        report.notes.push(format!(
            "Findings may be missing: {} did not finish.",
            in_words(broken.into_keys())
        ));
        Ok(())
    }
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
/// syntax and broken uses do, if not on the same columns.
fn repeats(finding: &Finding, known: &Finding) -> bool {
    let line = |finding: &Finding| finding.site.text.line_of(finding.site.range.start);
    ["syntax", "dangling-reference", "stale-call"]
        .iter()
        .any(|name| known.source.is_check_named(name))
        && (finding.severity, known.severity) == (Severity::Critical, Severity::Critical)
        && (&finding.site.path, line(finding)) == (&known.site.path, line(known))
}

/// Lists names as a sentence would: "a", "a and b", "a, b and c".
pub(crate) fn in_words(names: impl IntoIterator<Item = String>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
