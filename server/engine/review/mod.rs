//! Reviews a change: first with the built-in checks, then with models.
//!
//! Start at [`run`], which resolves a [`ReviewRequest`] into a `ReviewPlan` (`plan.rs`) and runs
//! that for a [`ReviewReport`]. [`Review::start`] runs the built-in checks. [`Review::finish`] has
//! a `Scheduler` run these steps side by side:
//!
//! - `bundle` groups the changed files into portions that one agent can take in, and keeps
//!   `related_files` together.
//! - A `Finder` looks for faults in each bundle, and `anchor` puts each on the code that it quotes.
//! - An `IntentJudge` compares the whole change with what it was meant to do.
//! - A `Verifier` tries to refute each finding, and says whether it repeats another. The
//!   `Handover` gives it what the finder had read.
//! - The `FindingTracker` keeps, merges or drops each one, and hides those in [`dismissals`].
//!
//! The report's [`Coverage`] says what read each file, and has a gap for whatever was missed.
//!
//! Models see redacted text with the same lines. Their quotes are matched there and mapped back.
//!
//! The [`ReviewCache`] holds findings as the model worded them, not ranges. They are anchored again
//! on each use, so one entry serves the disk, the index and a buffer. A bundle's result is cached
//! file by file, with what it relied on (`cache_dependencies`).
//!
//! Nothing here knows which front end asked, or how the findings are shown.

mod agent_guide;
mod analyzer_findings;
mod analyzer_status;
mod analyzers;
mod anchor;
mod bundle;
mod cache;
mod cache_dependencies;
mod callees;
mod callers;
mod command;
mod comparison;
mod context;
mod coverage;
mod daily_limit;
pub mod dismissals;
mod excerpt;
mod fail_on;
mod finder;
mod finding_text;
mod gaps;
mod grouping;
mod handover;
mod intent;
mod intent_judge;
mod looked_up;
mod merging;
mod names;
mod nested_settings;
mod next_step;
mod paths;
mod plan;
mod preview;
mod prior_findings;
mod progress;
mod range;
mod raw_finding;
mod related_files;
mod report;
mod rules;
mod scheduler;
mod shown_lines;
mod survey;
pub(crate) mod tool;
mod tracker;
mod unspaced;
mod verifier;
mod verifier_input;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;

pub use self::cache::{ReviewCache, text_digest};
pub use self::command::{ReviewRequest, run};
pub(crate) use self::command::{review_change, run_unrecorded};
pub use self::comparison::Comparison;
pub use self::context::PromptContext;
use self::context::ReviewContext;
pub use self::coverage::{Coverage, CoveredFile};
use self::dismissals::Dismissals;
pub use self::fail_on::FailOn;
use self::finder::Finder;
pub use self::grouping::{FindingGroup, Grouping};
pub(crate) use self::intent::is_about_intent;
use self::intent_judge::IntentJudge;
pub use self::next_step::{NextStep, Remedy};
pub use self::preview::ReviewPreview;
pub use self::prior_findings::PriorFindings;
use self::progress::FinderProgress;
pub use self::report::{PullFacts, ReviewReport, ReviewedScope, ScopeKind, Verdict};
pub use self::rules::{RuleFileStatus, Rules};
use self::scheduler::Scheduler;
pub use self::survey::ReviewSurvey;
use self::tracker::FindingTracker;
use self::verifier::Verifier;
use agent::dispatch::ToolConfig;
use base::finding::{self, Finding, Verification};
use base::job::{Job, StopReason};
use checks::Checker;
use llm::Model;
use repo::{Change, Snapshot};

/// A review in progress, whose built-in checks have run.
pub struct Review<'a> {
    job: &'a Job,
    tools: &'a Arc<ToolConfig>,
    change: &'a Change,
    dismissals: &'a Dismissals,
    checker: Checker,
    tracker: FindingTracker<'a>,
    /// What the built-in checks found, dismissed or not.
    pub checked: Vec<Finding>,
}

/// The models that one review uses.
#[derive(Clone, Copy)]
pub struct Models<'a> {
    /// The model that looks for faults.
    pub finder: &'a Model,
    /// The model that checks each finding, or `None` when findings are not to be verified.
    pub verifier: Option<&'a Model>,
}

impl<'a> Review<'a> {
    /// Runs the built-in checks. `merging` is the commit that is being merged in, if the change is
    /// the merger's own part of a merge.
    pub async fn start(
        job: &'a Job,
        tools: &'a Arc<ToolConfig>,
        change: &'a Change,
        dismissals: &'a Dismissals,
        merging: Option<&Snapshot>,
    ) -> Result<Self> {
        let checker = Checker::default();
        let mut findings = checker.within_files(change).await?;
        if let Some(incoming) = merging {
            findings = without_incoming(findings, incoming).await?;
        }
        findings.extend(checker.across_files(change, tools.database.as_ref()).await?);
        checks::add_removed_credentials(change, &mut findings).await?;
        finding::sort(&mut findings);
        let mut tracker = FindingTracker::new(job, dismissals);
        // Showing thousands takes a while. `finish` fails for a job that was cancelled meanwhile.
        for finding in findings.iter().take_while(|_| !job.is_cancelled()) {
            tracker.add_certain(vec![finding.clone()]);
        }
        Ok(Self { job, tools, change, dismissals, checker, tracker, checked: findings })
    }

    /// Rechecks earlier findings, runs the finder and the verifier, and fills in `report`. It does
    /// the last whatever happens, so that what was found survives a failure.
    pub async fn finish(
        self,
        models: Option<Models<'_>>,
        prompt_context: &PromptContext,
        cache: &ReviewCache,
        mut prior: PriorFindings,
        report: &mut ReviewReport,
    ) -> Result<()> {
        let Self { job, tools, change, dismissals, checker, mut tracker, .. } = self;
        let mut result =
            if job.is_cancelled() { Err(StopReason::Cancelled.into()) } else { Ok(()) };
        tracker.reserve(prior.ids());
        if let Some(Models { finder, verifier }) =
            models.filter(|_| !prior.needs_recheck.is_empty())
        {
            let model = verifier.unwrap_or(finder);
            let context = ReviewContext::new(tools, change, prompt_context, dismissals, cache);
            result = job
                .supervise(
                    context.limits().job_seconds,
                    Box::pin(prior.recheck(job, &context, model)),
                )
                .await;
        }
        let prior_prompt = prior.to_prompt(prior.pushed.as_ref().unwrap_or(change));
        tracker.add_certain([prior.still_open, prior.needs_recheck].concat());
        report.skipped.clone_from(&change.skipped);
        report.coverage.gaps.extend(change.gaps());
        report.coverage.gaps.extend(checker.gaps());
        report.coverage.gaps.extend(prompt_context.rules.gaps());
        let own = change.files.iter().map(|file| (&file.path, file));
        let pushed = prior.pushed.iter().flat_map(|pushed| &pushed.files);
        let all: BTreeMap<_, _> = pushed.map(|file| (&file.path, file)).chain(own).collect();
        for file in all.into_values() {
            let (covered, gap) = gaps::after_checks(change, file);
            // A follow-up goes on from a review in which the model read the rest.
            report.coverage.files.push(CoveredFile { model: prior.pushed.is_some(), ..covered });
            report.coverage.gaps.extend(gap);
        }
        let change = prior.pushed.as_ref().unwrap_or(change);
        report.reviewed = change.files.len();
        if let Some(models) = models.filter(|_| !change.files.is_empty()) {
            let context = ReviewContext {
                prior_prompt,
                ..ReviewContext::new(tools, change, prompt_context, dismissals, cache)
            };
            report.readings = prompt_context.readings(change);
            let mut progress = FinderProgress::of(change);
            let finder = Finder::new(&context, models.finder);
            let verifier =
                models.verifier.map(|model| Verifier::new(&context, model, checker.clone()));
            let judge = IntentJudge::new(&context, models.finder);
            let scheduler = Scheduler {
                job,
                context: &context,
                finder: &finder,
                judge: judge.as_ref(),
                verifier: verifier.as_ref(),
                tracker: &mut tracker,
                progress: &mut progress,
                finder_calls: HashMap::new(),
            };
            let outcome = job
                .supervise(context.limits().job_seconds, Box::pin(scheduler.run(&checker)))
                .await;
            result = result.and(outcome);
            progress.finish(report);
            report.scope.files.clone_from(&context.versions);
            cache.trim(context.limits().cache_bytes);
        }
        tracker.finish(report);
        let is_unverified =
            |finding: &&Finding| finding.provenance.verification == Verification::Missing;
        let ids: Vec<_> = report
            .findings
            .iter()
            .filter(is_unverified)
            .map(|finding| finding.id.as_str())
            .collect();
        if !ids.is_empty() {
            report.notes.push(format!("Not verified: {}.", ids.join(", ")));
        }
        result
    }
}

/// Drops the findings on lines that came from the other side of a conflict, which the merger only
/// kept. A syntax error stays, since two sound sides can make a broken whole.
async fn without_incoming(findings: Vec<Finding>, incoming: &Snapshot) -> Result<Vec<Finding>> {
    let mut own = Vec::new();
    for finding in findings {
        let site = &finding.site;
        let theirs = incoming.read(&site.path).await?;
        let is_kept = |line| {
            theirs
                .text()
                .is_some_and(|text| text.lines().any(|other| other == site.text.line(line)))
        };
        let is_of_merge =
            ["syntax", "conflict-markers"].map(|name| finding.source.is_check_named(name));
        if site.is_whole_file() || is_of_merge.contains(&true) || !site.lines().all(is_kept) {
            own.push(finding);
        }
    }
    Ok(own)
}
