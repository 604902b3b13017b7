//! A review: built-in checks, then bundles, the finder, anchoring, the verifier and dismissals.

mod analyzers;
mod anchor;
mod bundle;
mod cache;
mod cache_dependencies;
mod callers;
mod command;
mod context;
mod coverage;
pub mod dismissals;
mod dismissing;
mod excerpt;
mod finder;
mod finding_text;
mod prior_findings;
mod raw_finding;
mod report;
mod rules;
mod scheduler;
mod spending;
pub(crate) mod tool;
mod tracker;
mod verifier;
mod verifier_input;

use anyhow::Result;

pub use self::cache::{ReviewCache, text_digest};
pub use self::command::ReviewRequest;
pub use self::context::PromptContext;
use self::context::ReviewContext;
use self::coverage::Coverage;
use self::dismissals::Dismissals;
pub use self::dismissing::DismissalScope;
pub(crate) use self::dismissing::PRIVATE_FILE;
use self::finder::Finder;
pub use self::prior_findings::PriorFindings;
pub use self::report::{PullFacts, ReviewReport, ReviewedScope, ScopeKind, Verdict};
pub use self::rules::Rules;
use self::scheduler::Scheduler;
use self::tracker::FindingTracker;
use self::verifier::Verifier;
use base::finding::{self, Finding, Verification};
use base::job::Job;
use checks::Checker;
use llm::Model;
use repo::Change;

pub struct Review<'a> {
    job: &'a Job,
    change: &'a Change,
    dismissals: &'a Dismissals,
    checker: Checker,
    ledger: FindingTracker<'a>,
    /// What the built-in checks found, dismissed or not.
    pub checked: Vec<Finding>,
}

#[derive(Clone, Copy)]
pub struct Models<'a> {
    pub finder: &'a Model,
    /// `None` when findings are not to be verified.
    pub verifier: Option<&'a Model>,
}

impl<'a> Review<'a> {
    /// Runs the built-in checks.
    pub async fn start(
        job: &'a Job,
        change: &'a Change,
        dismissals: &'a Dismissals,
    ) -> Result<Self> {
        let checker = Checker::default();
        let mut findings = checker.within_files(change).await?;
        findings.extend(checker.across_files(change).await?);
        checks::add_removed_credentials(change, &mut findings).await?;
        finding::sort(&mut findings);
        let mut ledger = FindingTracker::new(job, dismissals);
        ledger.add_certain(findings.clone());
        Ok(Self { job, change, dismissals, checker, ledger, checked: findings })
    }

    /// Fills in `report` whatever happens, so that what was found survives a failure.
    pub async fn finish(
        self,
        models: Option<Models<'_>>,
        brief: &PromptContext,
        cache: &ReviewCache,
        mut sequel: PriorFindings,
        report: &mut ReviewReport,
    ) -> Result<()> {
        let Self { job, change, dismissals, checker, mut ledger, .. } = self;
        let mut result = Ok(());
        ledger.reserve(sequel.ids());
        if let Some(Models { finder, verifier }) = models.filter(|_| !sequel.doubtful.is_empty()) {
            let model = verifier.unwrap_or(finder);
            let bench = ReviewContext::new(change, brief, dismissals, cache);
            result =
                job.supervise(bench.limits().job_seconds, sequel.retry(job, &bench, model)).await;
        }
        let recap = sequel.recap(sequel.pushed.as_ref().unwrap_or(change));
        ledger.add_certain([sequel.standing, sequel.doubtful].concat());
        report.skipped.clone_from(&change.skipped);
        let change = sequel.pushed.as_ref().unwrap_or(change);
        report.reviewed = change.files.len();
        if let Some(models) = models.filter(|_| !change.files.is_empty()) {
            let bench =
                ReviewContext { recap, ..ReviewContext::new(change, brief, dismissals, cache) };
            let mut coverage = Coverage::of(change);
            let finder = Finder::new(&bench, models.finder);
            let verifier = models.verifier.map(|model| Verifier::new(&bench, model));
            let sweep = Scheduler {
                job,
                bench: &bench,
                finder: &finder,
                verifier: verifier.as_ref(),
                ledger: &mut ledger,
                coverage: &mut coverage,
            };
            let swept = job.supervise(bench.limits().job_seconds, sweep.run(&checker)).await;
            result = result.and(swept);
            coverage.finish(report);
            report.extent.files.clone_from(&bench.occasions);
            cache.trim(bench.limits().cache_bytes);
        }
        ledger.finish(report);
        let is_unverified = |it: &&Finding| it.backing.verification == Verification::Missing;
        let ids: Vec<_> =
            report.findings.iter().filter(is_unverified).map(|it| it.id.as_str()).collect();
        if !ids.is_empty() {
            report.notes.push(format!("Not verified: {}.", ids.join(", ")));
        }
        result
    }
}
