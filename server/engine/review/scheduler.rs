//! Runs a review's finders and verifiers side by side, and reuses what is cached.

use std::collections::{BTreeMap, HashMap, VecDeque};

use anyhow::Result;
use futures::FutureExt;
use futures::stream::{FuturesUnordered, StreamExt};

use super::bundle::{self, Bundle, BundleSizing};
use super::callers::Callers;
use super::context::ReviewContext;
use super::coverage::Coverage;
use super::finder::{FileResult, Finder};
use super::tracker::FindingTracker;
use super::verifier::{Verifier, VerifierResult};
use base::finding::Verification;
use base::job::{Event, Job, StopReason};
use base::outcome::Outcome;
use base::path::RepoPath;
use checks::Checker;
use llm::{ModelError, estimate_tokens};

/// Failures in a row after which the endpoint, not the task, is taken to be at fault.
const FAILURES_BEFORE_GIVING_UP: usize = 3;
const LONG_RULES_TOKENS: u64 = 2_000;

/// `ledger` and `coverage` outlive it, so that what was found survives a failure.
pub struct Scheduler<'a, 'b> {
    pub job: &'a Job,
    pub bench: &'a ReviewContext<'a>,
    pub finder: &'a Finder<'a>,
    pub verifier: Option<&'a Verifier<'a>>,
    pub ledger: &'a mut FindingTracker<'b>,
    pub coverage: &'a mut Coverage,
}

enum Done {
    Bundle(Bundle, Result<BTreeMap<RepoPath, FileResult>>),
    Case(usize, Result<VerifierResult>),
}

#[derive(Default)]
struct Failures {
    worst: Option<anyhow::Error>,
    of_finders: usize,
    of_verifiers: usize,
}

impl Scheduler<'_, '_> {
    pub async fn run(mut self, checker: &Checker) -> Result<()> {
        let (job, finder) = (self.job, self.finder);
        let keys = self.reuse_cached().await?;
        let mut waiting = self.plan(&keys, checker).await?;
        let callers = &Callers::of(self.bench.change, checker, |it| keys.contains_key(it)).await?;
        let (mut running, mut failures) = (FuturesUnordered::new(), Failures::default());
        loop {
            let (done, total) = self.coverage.progress();
            job.emit(Event::Progress { done, total, unit: "files reviewed" });
            // Verifiers go first, since each brings a finding to someone who is waiting.
            while running.len() < self.bench.limits().parallel_agents {
                if let Some((place, case)) = self.ledger.next_case() {
                    match self.verifier {
                        None => self.ledger.rule(
                            place,
                            VerifierResult::by_wording(&case),
                            Verification::NotWanted,
                        ),
                        Some(_) if failures.of_verifiers >= FAILURES_BEFORE_GIVING_UP => {
                            self.ledger.keep_unverified(place);
                        }
                        Some(verifier) => running.push(
                            async move { Done::Case(place, verifier.judge(job, &case).await) }
                                .boxed(),
                        ),
                    }
                } else if failures.of_finders < FAILURES_BEFORE_GIVING_UP
                    && let Some(bundle) = waiting.pop_front()
                {
                    let review = async move {
                        let results = finder.review(job, &bundle, callers).await;
                        Done::Bundle(bundle, results)
                    };
                    running.push(review.boxed());
                } else {
                    break;
                }
            }
            match running.next().await {
                Some(Done::Bundle(bundle, Ok(results))) => {
                    failures.of_finders = 0;
                    self.take(&bundle, results, &keys).await?;
                }
                Some(Done::Bundle(bundle, Err(error))) => match self.split(bundle, &error) {
                    Some(smaller) => waiting.extend(smaller),
                    None => failures.of_finders += failures.add(error),
                },
                Some(Done::Case(place, Ok(ruling))) => {
                    failures.of_verifiers = 0;
                    self.ledger.rule(place, ruling, Verification::Passed);
                }
                Some(Done::Case(place, Err(error))) => {
                    failures.of_verifiers +=
                        failures.add(error.context("a finding was not verified"));
                    self.ledger.keep_unverified(place);
                }
                None if self.ledger.release_followers() => {}
                None => return failures.worst.map_or(Ok(()), Err),
            }
        }
    }

    /// Returns the other files, each with the key for its result.
    async fn reuse_cached(&mut self) -> Result<HashMap<RepoPath, String>> {
        let (job, finder) = (self.job, self.finder);
        let files = &self.bench.change.files;
        let recalls = files.iter().map(|file| async move {
            let key = finder.key(file);
            (finder.recall(job, &key).await, key)
        });
        let recalls = futures::stream::iter(recalls.collect::<Vec<_>>());
        let recalled: Vec<_> =
            recalls.buffered(self.bench.limits().parallel_agents).collect().await;
        let mut keys = HashMap::new();
        for (file, (result, key)) in files.iter().zip(recalled) {
            if let Some(result) = result {
                self.ledger.add_claimed(finder.findings(&file.path, &result).await?);
                self.coverage.reuse(&file.path, &result);
            } else {
                keys.insert(file.path.clone(), key);
            }
        }
        Ok(keys)
    }

    /// Files share a bundle only if they have the same rules.
    async fn plan(
        &mut self,
        wanted: &HashMap<RepoPath, String>,
        checker: &Checker,
    ) -> Result<VecDeque<Bundle>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for file in self.bench.change.files.iter().filter(|it| wanted.contains_key(&it.path)) {
            groups
                .entry(self.bench.brief.rules.for_file(&file.path))
                .or_default()
                .push(file.clone());
        }
        let mut bundles = VecDeque::new();
        for (rules, files) in groups {
            let rules = estimate_tokens(&self.bench.brief.rules.render(&rules, u64::MAX).0);
            let agents = self.bench.limits().parallel_agents;
            let spread = if rules > LONG_RULES_TOKENS {
                BundleSizing::Least
            } else {
                BundleSizing::Over(agents)
            };
            let (capacity, files) = (self.finder.capacity()?, checker.outline(files).await?);
            let plan =
                tokio::task::spawn_blocking(move || bundle::plan(&files, capacity, spread)).await?;
            bundles.extend(self.coverage.accept(plan));
        }
        Ok(bundles)
    }

    async fn take(
        &mut self,
        bundle: &Bundle,
        results: BTreeMap<RepoPath, FileResult>,
        keys: &HashMap<RepoPath, String>,
    ) -> Result<()> {
        for (path, result) in results {
            self.ledger.add_claimed(self.finder.findings(&path, &result).await?);
            let pieces = bundle.paths().filter(|it| **it == path).count();
            if let Some(whole) = self.coverage.close(&path, pieces, result) {
                self.bench.cache.put(self.job, &keys[&path], &whole);
            }
        }
        Ok(())
    }

    /// A server's context may be smaller than the settings say; it tells only by refusing.
    fn split(&mut self, bundle: Bundle, error: &anyhow::Error) -> Option<Vec<Bundle>> {
        let Some(ModelError::ContextOverflow { context_tokens, .. }) = error.downcast_ref() else {
            return None;
        };
        let stated = context_tokens.map_or(u64::MAX, |it| self.finder.capacity_within(it * 3 / 4));
        let capacity = (bundle.tokens() * 2 / 3).min(stated);
        if capacity < bundle::SMALLEST_CAPACITY {
            return None;
        }
        let paths: Vec<_> = bundle.paths().cloned().collect();
        let smaller = self.coverage.accept(bundle.split(capacity));
        for path in &paths {
            self.coverage.close(path, 1, FileResult::default());
        }
        Some(smaller)
    }
}

impl Failures {
    /// Returns 1 if the error may be the endpoint's fault.
    fn add(&mut self, error: anyhow::Error) -> usize {
        let count = usize::from(!error.is::<StopReason>() && !error.is::<ModelError>());
        // A broken review matters more than one that only ran into a limit.
        if self.worst.as_ref().is_none_or(|it| Outcome::of_error(it) != Outcome::Error) {
            self.worst = Some(error);
        }
        count
    }
}
