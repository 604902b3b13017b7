//! The entry point of a review: from a request to a report.

use anyhow::Result;
use futures::future::BoxFuture;

use super::plan::ReviewPlan;
use super::{FailOn, ReviewReport};
use crate::history::{HistoryEntry, Recorder};
use crate::pull_request::{IncrementalReview, PullOptions, review_pull};
use crate::session::Session;
use base::job::Job;
use base::path::RepoPath;
use repo::Scope;

/// What to review, and how.
#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of its own")]
pub struct ReviewRequest {
    /// The change to review. `None` is the work on this branch or, where that cannot be told, the
    /// nearest thing to it.
    pub scope: Option<Scope>,
    /// A pull request to review. It takes the place of `scope`.
    pub pull: Option<PullOptions>,
    /// Only these files and folders; empty for all.
    pub paths: Vec<RepoPath>,
    /// What to look at most closely, in place of `review.focus`.
    pub focus: Option<String>,
    /// What the change was asked to do, in the words of whoever asked. It is untrusted text.
    pub intent: Option<String>,
    /// Whether to ask no model. The analyzers still run.
    pub checks_only: bool,
    /// Whether to run none of the project's analyzers.
    pub no_analyzers: bool,
    /// Whether to ignore cached results.
    pub no_cache: bool,
    /// Whether to try to show the model's findings with tests, whatever `review.prove` says.
    pub prove: bool,
    /// Makes the review a gate, and says which findings fail it.
    pub fail_on: Option<FailOn>,
    /// Whether a save started it, not a person. It then counts against the daily limit, and runs no
    /// analyzer.
    pub is_automatic: bool,
    /// Whether to report findings that are milder than `review.min_severity` too.
    pub is_unfiltered: bool,
    /// Whether only to say what would be sent, and to run nothing.
    pub is_dry_run: bool,
}

/// Reviews a change, and adds that to the history. A review that fails still reports what it had
/// found.
pub fn run<'a>(
    session: &'a Session,
    job: &'a Job,
    request: &'a ReviewRequest,
) -> BoxFuture<'a, ReviewReport> {
    Box::pin(async move {
        let recorder = Recorder::start(job);
        let report = run_unrecorded(session, &recorder.job, request).await;
        let is_asked_for = !request.is_automatic && !request.is_dry_run;
        if recorder.has_spent() || (is_asked_for && report.verdict().is_some()) {
            recorder.save(session, HistoryEntry::of_review(&report));
        }
        report
    })
}

/// Like [`run`], for a review that is a step of other work and counts as part of that.
pub(crate) fn run_unrecorded<'a>(
    session: &'a Session,
    job: &'a Job,
    request: &'a ReviewRequest,
) -> BoxFuture<'a, ReviewReport> {
    Box::pin(async move {
        let mut report = ReviewReport::default();
        report.failure = match request.pull {
            Some(options) => {
                Box::pin(review_pull(session, job, request, options, &mut report)).await.err()
            }
            None => Box::pin(review_change(session, job, request, None, &mut report)).await.err(),
        };
        report.usage = job.budget().spent();
        if let Some(level) = request.fail_on.filter(|_| !request.is_dry_run) {
            report.enforce(level);
        }
        report
    })
}

/// Does the part that all reviews share, whether of a pull request or not.
pub(crate) async fn review_change(
    session: &Session,
    job: &Job,
    request: &ReviewRequest,
    pull: Option<&mut IncrementalReview>,
    report: &mut ReviewReport,
) -> Result<()> {
    let plan = ReviewPlan::resolve(session, job, request, pull.as_deref(), report).await?;
    if request.is_dry_run {
        return Box::pin(plan.preview(pull, report)).await;
    }
    plan.run(pull, report).await
}
