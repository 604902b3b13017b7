//! Asks the verifier whether the difference that a test shows was meant.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::prover::LOGIC;
use super::sides::{Side, Sides};
use super::task::{finding_and_code, quoted};
use super::trial::TrialResult;
use crate::review::ReviewCache;
use agent::dispatch::{ToolDispatcher, schema_for};
use agent::{Agent, tools};
use base::finding::Finding;
use base::job::{Event, Job};
use base::policy::AccessLevel;
use base::secrets::redact;
use base::store;
use base::text::{clip, one_line};
use llm::{Model, ToolSpec};

const PROMPT: &str = include_str!("intent.md");
const PURPOSE_CHARACTERS: usize = 6_000;
const REASON_CHARACTERS: usize = 400;

/// Judges the proofs of one change.
pub struct IntentVerifier<'a> {
    /// The model that judges.
    pub model: &'a Model,
    /// The change.
    pub sides: &'a Sides,
    /// The earlier verdicts.
    pub cache: &'a ReviewCache,
    /// What the author says that the change is for. Empty if they say nothing.
    pub purpose: &'a str,
}

// The arguments of `submit_verdict`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "a comment here would be sent to the model")]
pub struct IntentVerdict {
    #[serde(default)]
    #[schemars(!default)]
    pub reason: String,
    pub keep: bool,
    pub bad_test: Option<bool>,
}

impl IntentVerifier<'_> {
    /// The verdict on a finding whose test has failed.
    pub async fn judge(
        &self,
        job: &Job,
        finding: &Finding,
        trial: &TrialResult,
    ) -> Result<IntentVerdict> {
        let Self { model, sides, cache, purpose } = *self;
        let TrialResult { proof, base_output, .. } = trial;
        let purpose = match purpose.trim() {
            "" => "The change has no description.\n\n".to_owned(),
            words => quoted("description", &clip(&redact(words), PURPOSE_CHARACTERS)),
        };
        let subject = finding_and_code(sides, finding, model) + &purpose;
        // The outputs may hold times and addresses, which differ with each run.
        let shown = json!([proof.test, proof.status]).to_string();
        let key = store::digest([LOGIC.as_str(), &model.identity(), &subject, &shown]);
        // With the verdict is the digest of all the code, if the verifier read more than its task.
        if let Some((verdict, code)) = cache.get::<(IntentVerdict, Option<String>)>(&key)
            && (code.is_none() || code.as_deref() == Some(sides.digests().await?.all.as_str()))
        {
            return Ok(verdict);
        }

        job.emit(Event::Activity(format!("verifying the proof of {}", finding.site.location())));
        let test = proof.test.iter().map(|test| format!("{}\n{}", test.path, test.content));
        let task = [
            "Check this finding. It comes with a test.\n\n".to_owned(),
            subject,
            quoted("test", &test.collect::<String>()),
            quoted("before_the_change", base_output),
            quoted("after_the_change", &proof.output),
        ];
        let environment = &sides.environment;
        let dispatcher = ToolDispatcher::new(
            &tools::registry().for_reviewers(),
            &environment.config,
            sides.code(Side::Change).fork(),
            sides.base_commit.clone(),
            AccessLevel::ReadOnly,
        );
        let limits = &environment.settings.limits;
        let agent = Agent { model, dispatcher: &dispatcher, limits, system: PROMPT };
        let ending = ToolSpec {
            name: "submit_verdict",
            description: "Ends the check of the finding.",
            parameters: schema_for::<IntentVerdict>(),
        };
        let mut verdict: IntentVerdict =
            agent.submit(job, task.concat().trim_end(), &ending).await?;
        verdict.reason = clip(&one_line(&redact(&verdict.reason)), REASON_CHARACTERS).into_owned();
        let code = if dispatcher.history().is_empty() {
            None
        } else {
            Some(sides.digests().await?.all.as_str())
        };
        cache.put(job, &key, &(&verdict, code));
        Ok(verdict)
    }
}
