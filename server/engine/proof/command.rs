//! The `prove` command, which tries one finding on the code as it is now.

use anyhow::{Context, Result, ensure};
use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::prover::{ProofContext, ProofResult, Prover};
use super::task::paths_of;
use crate::findings::{self, LastReview};
use crate::history::{HistoryEntry, HistoryKind, Recorder};
use crate::session::{JobConfig, MODEL_SET_UP, Session};
use base::budget::Usage;
use base::finding::{Finding, Proof};
use base::job::Job;
use base::outcome::Outcome;
use base::path::Globs;
use repo::{Change, Revision, Snapshot};

/// What the `prove` command is to try.
pub struct ProveRequest {
    /// The finding.
    pub target: ProveTarget,
    /// Whether to ignore cached results.
    pub no_cache: bool,
}

/// The finding to prove.
pub enum ProveTarget {
    /// A stored finding, by its id.
    Id(String),
    /// A finding as an editor shows it.
    Shown(Box<Finding>),
}

/// The result of the `prove` command.
#[derive(Default)]
pub struct ProveReport {
    /// The finding, with its proof. `None` if none was tried.
    pub finding: Option<Finding>,
    /// The verifier's reason, if the difference was meant and the finding is now dropped.
    pub dropped_because: Option<String>,
    /// What the model requests cost.
    pub usage: Usage,
    /// Why the proof was not run to its end.
    pub failure: Option<anyhow::Error>,
}

/// Tries to prove a finding, on unsaved code too, and stores the result with it.
pub fn run<'a>(
    session: &'a Session,
    job: &'a Job,
    request: ProveRequest,
) -> BoxFuture<'a, ProveReport> {
    Box::pin(async move {
        let mut report = ProveReport::default();
        let recorder = Recorder::start(job);
        report.failure = Box::pin(prove(session, &recorder.job, request, &mut report)).await.err();
        if recorder.has_spent() || report.finding.is_some() {
            let subject = report.finding.as_ref().map_or("a finding", |finding| &finding.title);
            let (result, failure) = (report.summary(), report.failure.as_ref());
            recorder
                .save(session, HistoryEntry::new(HistoryKind::Proof, subject, &result, failure));
        }
        ProveReport { usage: job.budget().spent(), ..report }
    })
}

async fn prove(
    session: &Session,
    job: &Job,
    request: ProveRequest,
    report: &mut ProveReport,
) -> Result<()> {
    let job_config = session.job_config().await?;
    job_config.config.warnings().into_iter().for_each(|warning| job.warn(warning));
    let job = &job.child(job_config.config.settings.limits.review_budget_limit());
    let reported = match request.target {
        ProveTarget::Id(id) => findings::reported(session, &id).await?,
        ProveTarget::Shown(finding) => *finding,
    };
    let snapshot = session.snapshot(&job_config.workspace, Revision::WorkingTree);
    let path = &reported.site.path;
    ensure!(!snapshot.is_protected(path), "{path} is a protected path, so no model may see it");
    let located = LastReview::of(std::slice::from_ref(&reported)).locate_in(&snapshot).await?;
    let mut finding = located.into_iter().next().with_context(|| {
        format!("the code of finding `{}` has changed; review again", reported.id)
    })?;
    let models = job_config.review_models().await?;
    let models = models.with_context(|| format!("this needs a model; {MODEL_SET_UP}"))?;
    let change =
        job.cancellable(Box::pin(change_of(session, &job_config, snapshot, &finding))).await?;
    let head = session.repository.commit_if_any("HEAD").await?.unwrap_or_default();
    let context = ProofContext {
        session,
        job_config: &job_config,
        change: &change,
        models: models.models(),
        purpose: session.repository.messages(change.old(), &head).await?,
        is_gate: false,
        reuses: !request.no_cache,
    };
    let earlier = finding.failing_proof().and_then(|proof| proof.test.clone());
    let earlier = earlier.filter(|_| !request.no_cache);
    let ProofResult { proof, dropped_because, obstacle } =
        Prover::new(&context).await?.prove(job, &finding, earlier.as_ref()).await;
    let mut failure = obstacle.map(|error| error.context("the proof could not be run"));
    // With no test, there is nothing to put in place of an earlier proof.
    if let Some(error) = failure.take_if(|_| proof.test.is_none()) {
        return Err(error);
    }
    let kept = dropped_because.is_none().then_some(&proof);
    session.editor_findings().set_proof(&finding.id, kept);
    if let Err(error) = session.findings.set_proof(&finding.id, kept).await {
        job.warn(format!("`fix` and editors will not know this proof: {error:#}"));
    }
    finding.provenance.proof = Some(Box::new(proof));
    report.finding = Some(finding);
    report.dropped_because = dropped_because;
    failure.map_or(Ok(()), Err)
}

/// The change from the base of the review that made the finding to the code as it is now.
async fn change_of(
    session: &Session,
    job_config: &JobConfig,
    snapshot: Snapshot,
    finding: &Finding,
) -> Result<Change> {
    let review = session.findings.last_review();
    let is_in_review = review.stored.findings.iter().any(|stored| stored.id == finding.id);
    let own =
        Some(finding.provenance.reviewed_version.base.clone()).filter(|base| !base.is_empty());
    let base = match own.or(review.base.filter(|_| is_in_review)) {
        Some(base) => base,
        None => session.current_work().await?.old,
    };
    let exclude = Globs::with_negations(&job_config.config.settings.review.exclude)?;
    if let Ok(change) = Change::since(&base, snapshot.clone(), &[], &exclude).await {
        return Ok(change);
    }
    // A change with too many files can still be reviewed by path.
    let paths: Vec<_> = paths_of(finding).into_iter().cloned().collect();
    Change::since(&base, snapshot, &paths, &exclude).await
}

impl ProveReport {
    /// The outcome of the command, which does not depend on the proof's status.
    pub fn outcome(&self) -> Outcome {
        self.failure.as_ref().map_or(Outcome::Completed, Outcome::of_error)
    }

    /// What was shown, in a sentence or two. Empty if nothing was tried.
    pub fn summary(&self) -> String {
        match (&self.dropped_because, self.finding.as_ref().and_then(Finding::proof)) {
            (Some(reason), _) => {
                format!(
                    "The finding is dropped. A test shows a difference, but it was meant: {reason}"
                )
            }
            (None, proof) => proof.map(Proof::summary).unwrap_or_default(),
        }
    }

    /// The command's JSON output.
    pub fn to_json(&self) -> Value {
        let finding = self.finding.as_ref().map(Finding::to_json).unwrap_or_default();
        let own = json!({
            "id": finding["id"],
            "proof": finding["proof"],
            "dropped": self.dropped_because.is_some(),
            "finding": finding,
        });
        self.outcome().document(self.failure.as_ref(), &self.summary(), self.usage, own)
    }
}
