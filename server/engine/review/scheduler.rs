//! Runs a review's finders and verifiers side by side, and reuses what is cached.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use futures::FutureExt;
use futures::stream::{FuturesUnordered, StreamExt};

use super::agent_guide::GuideExtent;
use super::bundle::{self, Bundle, BundlePlan, BundleSizing};
use super::context::ReviewContext;
use super::finder::{FileResult, Finder, Surroundings};
use super::intent_judge::IntentJudge;
use super::progress::FinderProgress;
use super::related_files::Link;
use super::tracker::FindingTracker;
use super::verifier::{Verifier, VerifierResult};
use agent::dispatch::RecordedCall;
use base::finding::{Finding, Verification};
use base::job::{Event, Job, StopReason};
use base::outcome::Outcome;
use base::path::RepoPath;
use checks::Checker;
use llm::{ModelError, estimate_tokens};
use repo::FileChange;
use syntax::Outline;

/// Failures in a row after which the endpoint, not the task, is taken to be at fault.
const FAILURES_BEFORE_GIVING_UP: usize = 3;
const LONG_RULES_TOKENS: u64 = 2_000;

/// Runs the agents of one review, up to `limits.parallel_agents` at once. `tracker` and `progress`
/// outlive it, so that what was found survives a failure.
pub struct Scheduler<'a, 'b> {
    /// The job that the agents belong to.
    pub job: &'a Job,
    /// What the agents share.
    pub context: &'a ReviewContext<'a>,
    /// Looks for faults in each bundle.
    pub finder: &'a Finder<'a>,
    /// Compares the change with its intent, if it has one.
    pub judge: Option<&'a IntentJudge<'a>>,
    /// Checks each finding, unless findings are not to be verified.
    pub verifier: Option<&'a Verifier<'a>>,
    /// Takes each finding, and each verifier's result.
    pub tracker: &'a mut FindingTracker<'b>,
    /// Records which files are done.
    pub progress: &'a mut FinderProgress,
    /// For each file with findings, the finder's tool calls, whose results its verifiers are handed.
    pub finder_calls: HashMap<RepoPath, Vec<RecordedCall>>,
}

/// What an agent ended with: a finder for its bundle, a verifier for the finding at an index, or
/// the judge of the intent.
enum Done {
    Bundle(Bundle, Result<BTreeMap<RepoPath, FileResult>>),
    Finding(usize, Result<VerifierResult>),
    Intent(Result<Vec<Finding>>),
}

/// The error to report, and how many finders and verifiers have failed in a row.
#[derive(Default)]
struct Failures {
    worst: Option<anyhow::Error>,
    of_finders: usize,
    of_verifiers: usize,
}

impl Scheduler<'_, '_> {
    /// Reviews the files that have no cached result, and verifies the findings. One agent's failure
    /// does not stop the others; the worst is returned at the end.
    pub async fn run(mut self, checker: &Checker) -> Result<()> {
        let job = self.job;
        let finder = self.finder;
        let keys = self.reuse_cached().await?;
        self.reuse_cached_verdicts().await;
        let uncached = keys.keys().cloned().collect();
        let (files, surroundings) =
            Surroundings::of(self.context.change, checker, uncached).await?;
        let surroundings = &surroundings;
        let plans = plan_bundles(self.context, finder, files, surroundings).await?;
        let mut waiting: VecDeque<_> =
            plans.into_iter().flat_map(|plan| self.progress.accept(plan)).collect();
        let mut running = FuturesUnordered::new();
        let mut failures = Failures::default();
        let mut judge = self.judge;
        let (mut finders, mut differences) = (0, Vec::new());
        loop {
            // They come last, so that no other finding is merged into one and falls with it.
            if finders == 0
                && (waiting.is_empty() || failures.of_finders >= FAILURES_BEFORE_GIVING_UP)
            {
                self.tracker.add_from_finder(std::mem::take(&mut differences));
            }
            let (done, total) = self.progress.counts();
            job.emit(Event::Progress { done, total, unit: "files reviewed" });
            // Verifiers go first, since each brings a finding to someone who is waiting.
            while running.len() < self.context.limits().parallel_agents && !job.is_cancelled() {
                if let Some((index, input)) = self.tracker.next_input() {
                    match self.verifier {
                        None => self.tracker.record_result(
                            index,
                            VerifierResult::by_wording(&input),
                            Verification::NotWanted,
                        ),
                        Some(_) if failures.of_verifiers >= FAILURES_BEFORE_GIVING_UP => {
                            self.tracker.keep_unverified(index);
                        }
                        Some(verifier) => {
                            let cause = input.finding.provenance.cause.as_ref();
                            let calls = cause.and_then(|cause| self.finder_calls.get(cause));
                            let calls = calls.cloned().unwrap_or_default();
                            let verify = async move {
                                Done::Finding(index, verifier.verify(job, &input, &calls).await)
                            };
                            running.push(verify.boxed());
                        }
                    }
                } else if failures.of_finders < FAILURES_BEFORE_GIVING_UP
                    && let Some(bundle) = waiting.pop_front()
                {
                    let review = async move {
                        let results = finder.review(job, &bundle, surroundings).await;
                        Done::Bundle(bundle, results)
                    };
                    finders += 1;
                    running.push(review.boxed());
                } else if failures.of_finders < FAILURES_BEFORE_GIVING_UP
                    && let Some(judge) = judge.take()
                {
                    running.push(judge.findings(job, checker).map(Done::Intent).boxed());
                } else {
                    break;
                }
            }
            let done = running.next().await;
            finders -= usize::from(matches!(done, Some(Done::Bundle(..))));
            match done {
                Some(Done::Intent(Ok(findings))) => differences = findings,
                Some(Done::Intent(Err(error))) => {
                    failures.add(error.context("the change was not compared with its intent"));
                }
                Some(Done::Bundle(bundle, Ok(results))) => {
                    failures.of_finders = 0;
                    self.take(&bundle, results, &keys).await?;
                }
                Some(Done::Bundle(bundle, Err(error))) => {
                    if Outcome::of_error(&error) == Outcome::BudgetExceeded {
                        self.progress.note_end_of_budget(&bundle);
                    }
                    match self.split(bundle, &error) {
                        Some(smaller) => waiting.extend(smaller),
                        None => failures.of_finders += failures.add(error),
                    }
                }
                Some(Done::Finding(index, Ok(result))) => {
                    failures.of_verifiers = 0;
                    self.tracker.record_result(index, result, Verification::Passed);
                }
                Some(Done::Finding(index, Err(error))) => {
                    failures.of_verifiers +=
                        failures.add(error.context("a finding was not verified"));
                    self.tracker.keep_unverified(index);
                }
                None if job.is_cancelled() => {
                    return Err(failures.worst.unwrap_or_else(|| StopReason::Cancelled.into()));
                }
                None if self.tracker.release_followers() => {}
                None => return failures.worst.map_or(Ok(()), Err),
            }
        }
    }

    /// Takes the results that the cache has. Returns the other files, each with the key for its
    /// result.
    async fn reuse_cached(&mut self) -> Result<HashMap<RepoPath, String>> {
        let job = self.job;
        let finder = self.finder;
        let files = &self.context.change.files;
        let lookups = files.iter().map(|file| async move {
            let key = finder.key(file);
            (finder.cached_result(job, &key).await, key)
        });
        let lookups = futures::stream::iter(lookups.collect::<Vec<_>>());
        let cached: Vec<_> =
            lookups.buffered(self.context.limits().parallel_agents).collect().await;
        let mut keys = HashMap::new();
        for (file, (result, key)) in files.iter().zip(cached) {
            if let Some(result) = result {
                self.add_findings(&file.path, &result).await?;
                self.progress.reuse(&file.path, &result);
            } else {
                keys.insert(file.path.clone(), key);
            }
        }
        Ok(keys)
    }

    /// Settles the findings whose verdicts are cached, so that no verifier is told of one that is
    /// already known to be wrong.
    async fn reuse_cached_verdicts(&mut self) {
        let Some(verifier) = self.verifier else { return };
        let mut open = Vec::new();
        while let Some((index, input)) = self.tracker.next_input() {
            match verifier.cached_result(self.job, &input).await {
                Some(result) => self.tracker.record_result(index, result, Verification::Passed),
                None => open.push(index),
            }
        }
        self.tracker.put_back(open);
    }

    async fn add_findings(&mut self, path: &RepoPath, result: &FileResult) -> Result<()> {
        let findings = self.finder.findings(path, result).await?;
        if !findings.is_empty() {
            self.finder_calls.entry(path.clone()).or_default().extend(result.calls());
        }
        self.tracker.add_from_finder(findings);
        Ok(())
    }

    async fn take(
        &mut self,
        bundle: &Bundle,
        results: BTreeMap<RepoPath, FileResult>,
        keys: &HashMap<RepoPath, String>,
    ) -> Result<()> {
        for (path, result) in results {
            self.add_findings(&path, &result).await?;
            let pieces = bundle.paths().filter(|other| **other == path).count();
            if let Some(whole) = self.progress.close(&path, pieces, result) {
                self.context.cache.put(self.job, &keys[&path], &whole);
            }
        }
        Ok(())
    }

    /// Makes smaller bundles of one that overflowed the context. A server's context may be smaller
    /// than the settings say; it tells only by refusing.
    fn split(&mut self, bundle: Bundle, error: &anyhow::Error) -> Option<Vec<Bundle>> {
        let Some(ModelError::ContextOverflow { context_tokens, .. }) = error.downcast_ref() else {
            return None;
        };
        let stated =
            context_tokens.map_or(u64::MAX, |tokens| self.finder.capacity_within(tokens * 3 / 4));
        let capacity = (bundle.tokens() * 2 / 3).min(stated);
        if capacity < bundle::SMALLEST_CAPACITY {
            return None;
        }
        let paths: Vec<_> = bundle.paths().cloned().collect();
        let smaller = self.progress.accept(bundle.split(capacity));
        for path in &paths {
            self.progress.close(path, 1, FileResult::default());
        }
        Some(smaller)
    }
}

/// Groups the files into bundles, with a plan for each set of rules.
pub async fn plan_bundles(
    context: &ReviewContext<'_>,
    finder: &Finder<'_>,
    files: Vec<(FileChange, Arc<Outline>)>,
    surroundings: &Surroundings,
) -> Result<Vec<BundlePlan>> {
    let all_rules = &context.prompt_context.rules;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        groups.entry(all_rules.for_file(&file.0.path)).or_default().push(file);
    }
    let mentioned = &surroundings.callees.0;
    let used = mentioned.definitions.iter().map(|used| (used.user.clone(), used.site.path.clone()));
    let links: Arc<[Link]> = surroundings.callers.links().chain(used).collect();
    let mut plans = Vec::new();
    for (rules, files) in groups {
        let rules = estimate_tokens(&all_rules.render(&rules, GuideExtent::ForReview, u64::MAX).0);
        let agents = context.limits().parallel_agents;
        let sizing = if rules > LONG_RULES_TOKENS {
            BundleSizing::Least
        } else {
            BundleSizing::Over(agents)
        };
        let capacity = finder.capacity()?;
        let (links, imports) = (Arc::clone(&links), mentioned.import_lines.clone());
        let plan = move || bundle::plan(&files, &links, &imports, capacity, sizing);
        plans.push(tokio::task::spawn_blocking(plan).await?);
    }
    Ok(plans)
}

impl Failures {
    /// Records an error. Returns 1 if the error may be the endpoint's fault.
    fn add(&mut self, error: anyhow::Error) -> usize {
        let count = usize::from(!error.is::<StopReason>() && !error.is::<ModelError>());
        // A broken review matters more than one that only ran into a limit.
        if self.worst.as_ref().is_none_or(|worst| Outcome::of_error(worst) != Outcome::Error) {
            self.worst = Some(error);
        }
        count
    }
}
