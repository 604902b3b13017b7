//! A read-only agent that explains a finding, or a piece of code.
//!
//! [`run`] gives the agent an [`ExplainSubject`] and returns its answer, and [`ask`] goes on with
//! questions about a finding. [`save_document`] saves a
//! long answer as a file for an editor to open. Files that git ignores are never sent to the model.

mod command;
mod follow_ups;
mod questions;

use std::sync::Arc;

use anyhow::{Result, ensure};

pub use self::command::{run, save_document};
pub use self::follow_ups::ask_about_code;
pub use self::questions::{Exchange, ask, exchanges};
use crate::fix::Problem;
use agent::dispatch::{ToolConfig, ToolDispatcher};
use agent::{Agent, tools};
use base::finding::{Finding, Span};
use base::job::Job;
use base::policy::AccessLevel;
use base::secrets::redact;
use llm::Model;
use repo::{Content, Snapshot};

const SYSTEM: &str = include_str!("explainer.md");

/// What the user wants explained.
pub enum ExplainSubject {
    /// A finding of a review or a check.
    Finding(Box<Finding>),
    /// A selected range of a file.
    Code(Span),
}

/// Asks the model for an explanation, and returns it in Markdown. `old` is the commit at which the
/// change starts.
async fn ask_model(
    job: &Job,
    model: &Model,
    config: &Arc<ToolConfig>,
    snapshot: Snapshot,
    old: String,
    subject: &ExplainSubject,
    request: &str,
) -> Result<String> {
    let problem = match subject {
        ExplainSubject::Finding(finding) => Problem::of_finding(finding),
        ExplainSubject::Code(span) => Problem::of_selection(span.clone()),
    };
    let snapshot = snapshot.without_ignored();
    if let Some(Span { path, .. }) = &problem.site {
        let is_ignored = matches!(snapshot.read(path).await?, Content::Ignored);
        ensure!(!is_ignored, "git ignores {path}, so it is not sent to a model to be explained");
    }
    let task = format!("{request}\n{}", problem.describe(model, &snapshot, &old).await?);
    let limits = snapshot.workspace().limits.clone();
    let dispatcher =
        ToolDispatcher::new(&tools::registry(), config, snapshot, old, AccessLevel::ReadOnly);
    let agent = Agent { model, dispatcher: &dispatcher, limits: &limits, system: SYSTEM };
    let answer = job.supervise(limits.job_seconds, agent.work(job, &task)).await?;
    let answer = answer.trim();
    ensure!(!answer.is_empty(), "{} gave no answer; try again", model.name());
    Ok(redact(answer))
}
