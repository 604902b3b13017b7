//! The review of a pull request, around the part that all reviews share.

use anyhow::Result;
use serde_json::json;

use crate::pull_request::{IncrementalReview, PullContext};
use crate::review::{Models, PriorFindings, ReviewReport, ReviewRequest, review_change};
use crate::session::Session;
use base::config::{Config, Overrides, Settings};
use base::finding::Severity;
use base::job::{Event, Job, StopReason};
use base::store;
use forge::ForgeLocation;
use llm::Model;
use repo::{Change, Revision};

/// The options of a pull request's review.
#[derive(Clone, Copy, Debug)]
pub struct PullOptions {
    /// The number of the pull request.
    pub number: u64,
    /// Whether to post the review on the forge.
    pub posts: bool,
    /// Whether to review all of it, whatever was reviewed before.
    pub is_full: bool,
}

/// Reviews a pull request into `report`, and posts the review if the options say so.
pub(crate) async fn review_pull(
    session: &Session,
    job: &Job,
    request: &ReviewRequest,
    options: PullOptions,
    report: &mut ReviewReport,
) -> Result<()> {
    let location = locate_forge(session).await?;
    if options.posts {
        location.require_token()?;
    }
    job.emit(Event::Activity(format!("reading {} on {}", location.repo, location.kind.name())));
    let begin = async {
        IncrementalReview::begin(
            PullContext::open(location, options.number).await?,
            &session.repository,
        )
        .await
    };
    let mut incremental = job.cancellable(begin).await?;
    report.pull = Some(incremental.facts());
    if let Some(cause) = incremental.fetch_failure() {
        job.warn(format!("the head cannot be fetched: {cause}"));
    }
    report.failure =
        review_change(session, job, request, Some(&mut incremental), report).await.err();
    report.notes.extend(incremental.remarks.iter().cloned());
    if let Some(level) = request.fail_on.filter(|_| !request.is_dry_run) {
        report.enforce(level);
    }
    let is_cancelled =
        |error: &anyhow::Error| matches!(error.downcast_ref(), Some(StopReason::Cancelled));
    if options.posts && !report.failure.as_ref().is_some_and(is_cancelled) {
        match post_review(session, job, &incremental, report).await {
            Ok(None) => {
                report.notes.push(format!("Posted to {}.", incremental.pull.request.url));
                report.pull.iter_mut().for_each(|facts| facts.is_posted = true);
            }
            Ok(Some(cause)) => report.notes.push(format!("Nothing was posted, since {cause}.")),
            Err(error) if report.failure.is_some() => job.warn(format!("{error:#}")),
            Err(error) => report.failure = Some(error),
        }
    }
    report.failure.take().map_or(Ok(()), Err)
}

async fn post_review(
    session: &Session,
    job: &Job,
    incremental: &IncrementalReview,
    report: &ReviewReport,
) -> Result<Option<&'static str>> {
    job.emit(Event::Activity("posting the review".to_owned()));
    let base = session.job_config_from(Revision::Tree(incremental.revision_range().old)).await;
    incremental
        .post(
            job,
            report,
            base.is_ok_and(|job_config| job_config.config.settings.forge.resolve_threads),
        )
        .await
}

/// Finds the repository's forge. The checkout may be a stranger's pull request. So
/// `--trust-repo` does not let its settings say where a token goes, and a fault in them stops
/// nothing.
pub(crate) async fn locate_forge(session: &Session) -> Result<ForgeLocation> {
    let overrides = Overrides { trust_repo: false, ..session.overrides.lock().clone() };
    let config = match session.job_config_with(Revision::WorkingTree, &overrides).await {
        Ok(job_config) => job_config.config,
        Err(_) => Config::for_repository(session.root(), None, &overrides)?,
    };
    ForgeLocation::find(&session.repository, &config.settings).await
}

/// Works out what this review takes over from the earlier ones, and notes in `report` where it goes
/// on from.
pub(crate) async fn inherit(
    incremental: &mut IncrementalReview,
    request: &ReviewRequest,
    settings: &Settings,
    models: Option<Models<'_>>,
    change: &Change,
    report: &mut ReviewReport,
) -> Result<PriorFindings> {
    let mut since = None;
    if let Some(Models { finder, verifier }) = models.filter(|_| request.paths.is_empty()) {
        let Settings { review, checks, paths, limits, tools, .. } = settings;
        let deciding = json!([
            [Some(finder.name()), verifier.map(Model::name)],
            [report.scope.focus, review.exclude, review.rules],
            [checks.off, paths.protected, limits.file_bytes, tools.allow],
        ]);
        // Findings that were hidden are in no marker, so a lower limit takes a whole review.
        let least = request.least_severity(settings);
        let least = if least == Severity::Suggestion { "" } else { least.name() };
        let digest = store::digest([format!("{deciding}{least}").as_str()])[..16].to_owned();
        // Only the whole change can show that a part of the task is missing.
        let is_full =
            request.states_intent() || request.pull.is_some_and(|options| options.is_full);
        since = incremental.resume(digest, is_full).await?;
    }
    if let Some(facts) = &mut report.pull {
        facts.since.clone_from(&since);
    }
    if let Some(since) = since.as_ref().filter(|_| !report.has_nothing_new()) {
        report.notes.push(format!("This is a follow-up, on what was pushed since {since:.10}."));
    }
    incremental.prior_findings(change, since.as_deref(), &request.paths).await
}
