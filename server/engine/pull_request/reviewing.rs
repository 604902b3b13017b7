//! The review of a pull request, around the part that all reviews share.

use anyhow::Result;
use serde_json::json;

use crate::pull_request::{IncrementalReview, PullContext};
use crate::review::{Models, PriorFindings, ReviewReport, ReviewRequest};
use crate::session::Session;
use base::config::{Config, Overrides, Settings};
use base::job::{Event, Job, StopReason};
use base::store;
use forge::ForgeLocation;
use llm::Model;
use repo::{Change, Revision};

#[derive(Clone, Copy, Debug)]
pub struct PullOptions {
    pub number: u64,
    pub posts: bool,
    /// Review all of it, whatever was reviewed before.
    pub is_full: bool,
}

impl Session {
    pub(crate) async fn review_pull(
        &self,
        job: &Job,
        request: &ReviewRequest,
        options: PullOptions,
        report: &mut ReviewReport,
    ) -> Result<()> {
        let location = self.locate_forge().await?;
        if options.posts {
            location.require_token()?;
        }
        job.emit(Event::Activity(format!("reading {} on {}", location.repo, location.kind.name())));
        let begin = async {
            IncrementalReview::begin(
                PullContext::open(location, options.number).await?,
                &self.repository,
            )
            .await
        };
        let mut pull = job.cancellable(begin).await?;
        report.pull = Some(pull.facts());
        if let Some(cause) = pull.fetch_failure() {
            job.warn(format!("the head cannot be fetched: {cause}"));
        }
        report.failure = self.fill(job, request, Some(&mut pull), report).await.err();
        report.notes.extend(pull.remarks.iter().cloned());
        if let Some(level) = request.fail_on {
            report.enforce(level);
        }
        let is_cancelled =
            |it: &anyhow::Error| matches!(it.downcast_ref(), Some(StopReason::Cancelled));
        if options.posts && !report.failure.as_ref().is_some_and(is_cancelled) {
            match self.post_review(job, &pull, report).await {
                Ok(None) => {
                    report.notes.push(format!("Posted to {}.", pull.pull.request.url));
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
        &self,
        job: &Job,
        pull: &IncrementalReview,
        report: &ReviewReport,
    ) -> Result<Option<&'static str>> {
        job.emit(Event::Activity("posting the review".to_owned()));
        let base = self.setup_from(Revision::Tree(pull.endpoints().old)).await;
        pull.post(job, report, base.is_ok_and(|it| it.config.settings.forge.resolve_threads)).await
    }

    /// The checkout may be a stranger's pull request. So `--trust-repo` does not let its settings
    /// say where a token goes, and a fault in them stops nothing.
    pub(crate) async fn locate_forge(&self) -> Result<ForgeLocation> {
        let overrides = Overrides { trust_repo: false, ..self.overrides.lock().clone() };
        let config = match self.setup_with(Revision::WorkingTree, &overrides).await {
            Ok(setup) => setup.config,
            Err(_) => Config::for_repository(self.root(), None, &overrides)?,
        };
        ForgeLocation::find(&self.repository, &config.settings).await
    }
}

/// What this review takes over from the earlier ones.
pub(crate) async fn inherit(
    pull: &mut IncrementalReview,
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
            [report.extent.focus, review.exclude, review.rules],
            [checks.off, paths.protected, limits.file_bytes, tools.allow],
        ]);
        let digest = store::digest([deciding.to_string().as_str()])[..16].to_owned();
        since = pull.resume(digest, request.pull.is_some_and(|it| it.is_full)).await?;
    }
    if let Some(facts) = &mut report.pull {
        facts.since.clone_from(&since);
    }
    if let Some(since) = since.as_ref().filter(|_| !report.has_nothing_new()) {
        report.notes.push(format!("This is a follow-up, on what was pushed since {since:.10}."));
    }
    pull.sequel(change, since.as_deref(), &request.paths).await
}
