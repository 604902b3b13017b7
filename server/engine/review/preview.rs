//! What a review would send and cost, worked out with no request to a model.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use super::context::ReviewContext;
use super::finder::{Finder, Surroundings};
use super::intent_judge::IntentJudge;
use super::scheduler::plan_bundles;
use crate::history::FileReading;
use base::budget::Usage;
use base::job::Job;
use checks::Checker;
use llm::Model;
use repo::Skipped;

/// The requests that a bundle is expected to take: the first, one after the finder has looked
/// things up, and one to verify a finding.
const REQUESTS_PER_BUNDLE: u64 = 3;
const OUTPUT_TOKENS_PER_REQUEST: u64 = 1_000;

/// What a review would do.
#[derive(Debug, Default, Serialize)]
pub struct ReviewPreview {
    /// The changed files that would be reviewed.
    pub files: Vec<FileReading>,
    /// The names of the project's analyzers that apply to the change.
    pub analyzers: Vec<String>,
    /// The finders' first requests, without their replies. A review costs no less.
    pub least: Usage,
    /// What the review is expected to take.
    pub estimate: Usage,
    /// The limit on the review's spending, in USD.
    pub budget_usd: f64,
}

/// Fills in which files the cache has and what the rest would cost. Returns those that are too
/// large for the model.
pub(super) async fn estimate(
    job: &Job,
    context: &ReviewContext<'_>,
    model: &Model,
    preview: &mut ReviewPreview,
) -> Result<Vec<Skipped>> {
    context.prompt_context.analyzers.assume_finished(&preview.analyzers);
    let finder = Finder::new(context, model);
    let mut uncached = HashSet::new();
    for (file, reading) in context.change.files.iter().zip(&mut preview.files) {
        reading.cached = finder.cached_result(job, &finder.key(file)).await.is_some();
        uncached.extend((!reading.cached).then(|| file.path.clone()));
    }
    let (files, surroundings) =
        Surroundings::of(context.change, &Checker::default(), uncached).await?;
    let mut too_large = Vec::new();
    let mut least = Usage::default();
    for plan in plan_bundles(context, &finder, files, &surroundings).await? {
        too_large.extend(plan.too_large);
        for bundle in &plan.bundles {
            least.requests += 1;
            least.input_tokens += finder.first_request_tokens(job, bundle, &surroundings).await;
        }
    }
    if let Some(judge) =
        IntentJudge::new(context, model).filter(|_| !context.change.files.is_empty())
        && let Some(tokens) = judge.first_request_tokens(job, &Checker::default()).await?
    {
        least.requests += 1;
        least.input_tokens += tokens;
    }
    let requests = least.requests * REQUESTS_PER_BUNDLE;
    preview.least = model.estimate(least);
    preview.estimate = model.estimate(Usage {
        requests,
        input_tokens: least.input_tokens * REQUESTS_PER_BUNDLE,
        output_tokens: requests * OUTPUT_TOKENS_PER_REQUEST,
        ..Usage::default()
    });
    Ok(too_large)
}
