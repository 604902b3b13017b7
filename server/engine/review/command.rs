//! The entry point of a review: from a request to a report.

use anyhow::Result;
use futures::future::BoxFuture;

use super::plan::ReviewPlan;
use super::{FailOn, ReviewReport};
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
}

/// Reviews a change. A review that fails still reports what it had found.
pub fn run<'a>(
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
        if let Some(level) = request.fail_on {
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
    plan.run(pull, report).await
}
