//! Proves the findings of a review, and puts the results in its report.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::{FutureExt, StreamExt, stream};

use super::prover::{ProofContext, ProofResult, Prover};
use crate::history::ListedFinding;
use crate::review::{FailOn, ReviewReport};
use base::finding::{Finding, Proof, ProofStatus, ProofTest, Severity};
use base::job::{Event, Job, StopReason};
use base::outcome::describe;

/// Tries each of the model's criticals and warnings, and drops those whose difference was meant.
/// `earlier` has, by a finding's id, the test that showed it before. It fails only if the job was
/// cancelled or ran out of money; what else keeps a proof from running is noted in the report.
pub async fn prove_findings(
    job: &Job,
    context: &ProofContext<'_>,
    earlier: &BTreeMap<String, ProofTest>,
    fail_on: Option<FailOn>,
    report: &mut ReviewReport,
) -> Result<()> {
    let mut wanted: Vec<_> = report.findings.iter().filter(|it| is_wanted(it)).cloned().collect();
    if wanted.is_empty() {
        return Ok(());
    }
    // If the budget ends early, the gravest have had their turn.
    wanted.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let prover = match Prover::new(context).await {
        Ok(prover) => prover,
        Err(error) => {
            skip_findings(report, &describe(&error));
            return Ok(());
        }
    };
    let total = wanted.len();
    job.emit(Event::Progress { done: 0, total, unit: "proofs tried" });
    let mut work = Vec::new();
    for finding in &wanted {
        let proving = prover.prove(job, finding, earlier.get(&finding.id));
        work.push(proving.map(move |result| (finding, result)).boxed());
    }
    let at_once = context.job_config.config.settings.limits.parallel_agents.max(1);
    let mut results = stream::iter(work).buffer_unordered(at_once);
    let mut done = 0;
    let mut stop = None;
    let mut unsettled = None;
    while let Some((finding, result)) = results.next().await {
        done += 1;
        job.emit(Event::Progress { done, total, unit: "proofs tried" });
        if result.proof.status == ProofStatus::Inconclusive && result.obstacle.is_none() {
            unsettled.get_or_insert(finding);
        }
        stop = stop.or(record(report, finding, result));
    }
    // A gate must not pass merely because no test can run here.
    if let Some(finding) = unsettled.filter(|_| fail_on == Some(FailOn::Proven) && stop.is_none())
        && let Err(error) = job.cancellable(Box::pin(prover.require_working_runner(finding))).await
    {
        report.proof_obstacle.get_or_insert(describe(&error));
    }
    stop.map_or(Ok(()), Err)
}

/// Notes that none of the findings can be tried, and why.
pub fn skip_findings(report: &mut ReviewReport, cause: &str) {
    for finding in report.findings.iter_mut().filter(|finding| is_wanted(finding)) {
        let proof = Proof::inconclusive(&format!("it was not run: {cause}"));
        finding.provenance.proof = Some(Box::new(proof));
        report.proof_obstacle = Some(cause.to_owned());
    }
}

/// Puts a finding's result in the report. Returns the error, if it is one that ends the review.
fn record(
    report: &mut ReviewReport,
    finding: &Finding,
    result: ProofResult,
) -> Option<anyhow::Error> {
    let ProofResult { proof, dropped_because, obstacle } = result;
    if let Some(reason) = dropped_because {
        report.findings.retain(|other| other.id != finding.id);
        report.dropped += 1;
        report.dropped_findings.push(ListedFinding::dropped(finding, &reason));
        let Finding { title, site, .. } = finding;
        report.notes.push(format!("Dropped as meant: {title} ({}). {reason}", site.location()));
    } else if let Some(own) = report.findings.iter_mut().find(|other| other.id == finding.id) {
        own.provenance.proof = Some(Box::new(proof));
    }
    let error = obstacle?;
    report.proof_obstacle.get_or_insert(describe(&error));
    matches!(error.downcast_ref(), Some(StopReason::Cancelled | StopReason::BudgetExceeded { .. }))
        .then_some(error)
}

fn is_wanted(finding: &Finding) -> bool {
    finding.is_from_model() && finding.severity >= Severity::Warning
}
