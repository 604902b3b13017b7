//! A review: built-in checks, then bundles, the finder and anchoring.

mod anchor;
mod bundle;
mod callers;
mod finder;
mod report;

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use futures::stream::{FuturesUnordered, StreamExt};

use self::bundle::Bundle;
use self::callers::Callers;
pub use self::finder::Brief;
use self::finder::Finder;
pub use self::report::{Report, Verdict};
use crate::base::finding::{self, Finding};
use crate::base::outcome::Outcome;
use crate::base::path::RepoPath;
use crate::base::task::{Event, Job, Stop};
use crate::checks::Checker;
use crate::services::model::{Model, ModelError};
use crate::workspace::{Change, SkipReason, Skipped};

/// Fills in `report` as it goes, so that what was found survives a failure.
pub async fn run(
    job: &Job,
    change: &Change,
    model: Option<&Model>,
    brief: &Brief,
    report: &mut Report,
) -> Result<()> {
    report.skipped.clone_from(&change.skipped);
    let checker = Checker::default();
    report.findings = checker.within_files(change).await?;
    report.findings.extend(checker.across_files(change).await?);
    let mut progress = Progress::default();
    let mut result = Ok(());
    if let Some(model) = model.filter(|_| !change.files.is_empty()) {
        let finder = Finder::new(change, model, brief, Callers::of(change, &checker).await?);
        let seconds = change.new.workspace().limits.job_seconds;
        progress.unfinished = change.files.iter().map(|file| (file.path.clone(), 0)).collect();
        result = job.supervise(seconds, find_all(job, change, &finder, &mut progress)).await;
    }

    let Progress { findings, mut summaries, too_large, mut unfinished } = progress;
    unfinished.retain(|path, _| !too_large.contains_key(path));
    report.reviewed = change.files.len() - unfinished.len() - too_large.len();
    report.skipped.extend(too_large.into_values());
    report
        .skipped
        .extend(unfinished.into_keys().map(|it| Skipped::new(it, SkipReason::ReviewFailed)));
    summaries.sort();
    report.summaries = summaries.into_iter().map(|(_, summary)| summary).collect();
    report.summaries.dedup();
    report.findings.extend(findings);
    finding::identify(&mut report.findings);
    result
}

#[derive(Default)]
struct Progress {
    findings: Vec<Finding>,
    /// By the first file of their bundle, so that their order does not depend on timing.
    summaries: Vec<(RepoPath, String)>,
    too_large: BTreeMap<RepoPath, Skipped>,
    /// With the number of their pieces that are in bundles still to be reviewed.
    unfinished: BTreeMap<RepoPath, usize>,
}

/// Failures in a row after which the endpoint, not the bundle, is taken to be at fault.
const FAILURES_BEFORE_GIVING_UP: usize = 3;

async fn find_all(
    job: &Job,
    change: &Change,
    finder: &Finder<'_>,
    progress: &mut Progress,
) -> Result<()> {
    let (files, capacity) = (change.files.clone(), finder.capacity()?);
    let plan = tokio::task::spawn_blocking(move || bundle::plan(&files, capacity)).await?;
    let mut waiting = VecDeque::from(progress.accept(plan));
    let mut running = FuturesUnordered::new();
    let (mut failure, mut failures) = (None, 0);
    loop {
        let total = change.files.len();
        job.emit(Event::Progress { done: total - progress.unfinished.len(), total });
        while running.len() < change.new.workspace().limits.parallel_agents
            && failures < FAILURES_BEFORE_GIVING_UP
            && let Some(bundle) = waiting.pop_front()
        {
            running.push(async move { (finder.review(job, &bundle).await, bundle) });
        }
        let Some((result, bundle)) = running.next().await else { break };
        let done: Vec<_> = bundle.paths().cloned().collect();
        match result {
            Ok((summary, findings)) => {
                failures = 0;
                progress.summaries.push((done[0].clone(), summary));
                progress.add(job, findings);
            }
            Err(error) => {
                let Some(plan) = smaller_plan(finder, bundle, &error) else {
                    failures += usize::from(!error.is::<Stop>() && !error.is::<ModelError>());
                    // A broken review matters more than one that only ran into a limit.
                    if failure.as_ref().is_none_or(|it| Outcome::of_error(it) != Outcome::Error) {
                        failure = Some(error);
                    }
                    continue;
                };
                waiting.extend(progress.accept(plan));
            }
        }
        for path in &done {
            progress.close_piece(path);
        }
    }
    failure.map_or(Ok(()), Err)
}

/// A server's context may be smaller than the settings say; it tells only by refusing.
fn smaller_plan(
    finder: &Finder<'_>,
    bundle: Bundle,
    error: &anyhow::Error,
) -> Option<bundle::Plan> {
    let Some(ModelError::ContextOverflow { context_tokens, .. }) = error.downcast_ref() else {
        return None;
    };
    let stated = context_tokens.map_or(u64::MAX, |tokens| finder.capacity_within(tokens * 3 / 4));
    let capacity = (bundle.tokens() * 2 / 3).min(stated);
    (capacity >= bundle::SMALLEST_CAPACITY).then(|| bundle.split(capacity))
}

impl Progress {
    fn accept(&mut self, plan: bundle::Plan) -> Vec<Bundle> {
        self.too_large.extend(plan.too_large.into_iter().map(|it| (it.path.clone(), it)));
        for path in plan.bundles.iter().flat_map(Bundle::paths) {
            *self.unfinished.entry(path.clone()).or_default() += 1;
        }
        plan.bundles
    }

    fn close_piece(&mut self, path: &RepoPath) {
        match self.unfinished.get_mut(path) {
            Some(pieces) if *pieces > 1 => *pieces -= 1,
            _ => _ = self.unfinished.remove(path),
        }
    }

    /// Two bundles can lead to the same broken caller.
    fn add(&mut self, job: &Job, mut findings: Vec<Finding>) {
        finding::identify(&mut findings);
        for finding in findings {
            let repeats = |known: &Finding| {
                (&known.site.path, &known.site.range, &known.title)
                    == (&finding.site.path, &finding.site.range, &finding.title)
            };
            if !self.findings.iter().any(repeats) {
                job.emit(Event::Finding(Box::new(finding.clone())));
                self.findings.push(finding);
            }
        }
    }
}
