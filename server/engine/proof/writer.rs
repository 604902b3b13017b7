//! The agent that writes a finding's test, and the tool with which it tries one.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::prover::LOGIC;
use super::sides::{Side, Sides};
use super::task;
use super::trial::{Trial, TrialResult};
use crate::review::ReviewCache;
use agent::Agent;
use agent::dispatch::{
    Audience, PreparedCall, ToolContext, ToolDispatcher, ToolOutput, ToolRegistry, schema_for,
};
use agent::tools::names::{EXEC_COMMAND, RUN_TESTS};
use base::finding::{Finding, ProofStatus, ProofTest};
use base::job::Job;
use base::path::RepoPath;
use base::policy::{Access, AccessLevel, Effect};
use base::secrets::redact;
use base::store;
use base::text::{clip, one_line};
use base::tool_error::ToolError;
use llm::{Model, ToolSpec};
use repo::Snapshot;
use toolchains::test_runners::{self, PLAIN_SCRIPT, TestStyle};

const PROMPT: &str = include_str!("writer.md");
const TRY_PROOF: &str = "try_proof";
const REASON_CHARACTERS: usize = 300;

/// Gets a test for one finding, and has it tried.
pub struct TestWriter {
    state: Arc<TrialState>,
    draft: Snapshot,
    dispatcher: ToolDispatcher,
}

/// What an agent ended with. This is what is cached.
#[derive(Clone, Serialize, Deserialize)]
pub enum Submission {
    /// A test.
    Test(ProofTest),
    /// Why there is none.
    NoTest(String),
}

/// What the calls of `try_proof` for one finding share.
struct TrialState {
    sides: Arc<Sides>,
    cache: Arc<ReviewCache>,
    finding: Finding,
    /// The results so far, the newest last.
    results: Mutex<Vec<TrialResult>>,
}

#[derive(Deserialize, JsonSchema)]
struct TryProofArguments {
    /// A new file, from the repository's root.
    path: String,
    /// Its whole text.
    content: String,
}

/// One call of `try_proof`.
struct TryProof(ProofTest, Arc<TrialState>);

#[derive(Deserialize, JsonSchema)]
struct SubmitProofArguments {
    /// The test's file, which is new.
    path: Option<String>,
    /// Its whole text, unless it is what you last tried at `path`.
    content: Option<String>,
    /// In place of a test: why none can show the fault, in one sentence.
    reason: Option<String>,
}

/// The arguments of `submit_proof`, once they are known to hold a path or a reason.
#[derive(Deserialize)]
#[serde(try_from = "SubmitProofArguments")]
enum Submitted {
    Test { path: RepoPath, content: Option<String> },
    Reason(String),
}

impl Submission {
    /// The submission of an agent that wrote no test, for this reason.
    pub fn none_because(reason: &str) -> Self {
        Self::NoTest(format!("no test was written ({})", reason.trim_end_matches('.')))
    }
}

impl TestWriter {
    /// A writer whose agent gets those of `registry`'s tools that read, edit and run a draft.
    pub fn new(
        sides: &Arc<Sides>,
        cache: &Arc<ReviewCache>,
        registry: &ToolRegistry,
        finding: &Finding,
    ) -> Self {
        let state = Arc::new(TrialState {
            sides: Arc::clone(sides),
            cache: Arc::clone(cache),
            finding: finding.clone(),
            results: Mutex::default(),
        });
        let spec = ToolSpec {
            name: TRY_PROOF,
            description: "Runs a test on the code before and after the change, and says what that shows.",
            parameters: schema_for::<TryProofArguments>(),
        };
        let shared = Arc::clone(&state);
        let registry = registry
            .only(|tool| {
                tool.audience == Audience::Everyone
                    || [RUN_TESTS, EXEC_COMMAND].contains(&tool.spec.name)
            })
            .with_dynamic(spec, Effect::Runs, move |arguments| {
                let TryProofArguments { path, content } = serde_json::from_value(arguments)?;
                let path = RepoPath::new(path).map_err(serde::de::Error::custom)?;
                Ok(Box::new(TryProof(test_of(path, &content), Arc::clone(&shared))))
            })
            .last_allowed_as(RUN_TESTS);
        let draft = sides.code(Side::Change).fork();
        let base = sides.base_commit.clone();
        let dispatcher = ToolDispatcher::on_draft(
            &registry,
            &sides.environment,
            &draft,
            base,
            AccessLevel::Full,
        );
        Self { state, draft, dispatcher }
    }

    /// Fails unless tests in this style may run, which may take a question.
    pub async fn permit(&self, job: &Job, style: &TestStyle) -> Result<()> {
        let task = style.plan.shown();
        let mut access = task.access();
        if let Access::Run(request) = &mut access {
            let purpose = "It will run tests that the model writes, on copies of your code.";
            request.details.push(purpose.to_owned());
        }
        if let Err(refusal) = self.dispatcher.permit(job, access).await {
            let ToolError { message, .. } = ToolError::of(&refusal);
            let is_script = task.identity == Some(test_runners::identity(PLAIN_SCRIPT));
            let note = "; trust covers plain scripts only with `review.prove` set";
            bail!("{message}{}", if is_script { note } else { "" });
        }
        let is_offered = self.dispatcher.registry().names().contains(&TRY_PROOF);
        ensure!(is_offered, "`tools.allow` does not have `{RUN_TESTS}`");
        Ok(())
    }

    /// Has the agent write the test.
    pub async fn write(&self, job: &Job, model: &Model, style: &TestStyle) -> Result<Submission> {
        let TrialState { sides, finding, results, .. } = &*self.state;
        let ending = ToolSpec {
            name: "submit_proof",
            description: "Ends the work, with a test or with the reason that there is none.",
            parameters: schema_for::<SubmitProofArguments>(),
        };
        let task = format!(
            "Write a test that shows this fault.\n\n{}{}",
            task::finding_and_code(sides, finding, model),
            task::how_to_test(sides, style).await?
        );
        let limits = &sides.environment.settings.limits;
        let agent = Agent { model, dispatcher: &self.dispatcher, limits, system: PROMPT };
        let (path, content) = match agent.submit(job, task.trim_end(), &ending).await? {
            Submitted::Test { path, content } => (path, content),
            Submitted::Reason(reason) => return Ok(Submission::none_because(&reason)),
        };
        let tried = || {
            let results = results.lock();
            let mut tests = results.iter().filter_map(|result| result.proof.test.as_ref());
            tests.rfind(|test| test.path == path).map(|test| test.content.clone())
        };
        let written = || {
            let edit = self.draft.pending().files().get(&path).cloned()?;
            Some(edit.after?.as_str().to_owned())
        };
        Ok(match content.or_else(tried).or_else(written) {
            Some(content) => Submission::Test(test_of(path, &content)),
            None => Submission::none_because(&format!("the agent only named {path}")),
        })
    }

    /// The agent's last try, if it could not be run here.
    pub fn last_try_if_not_run(&self) -> Option<TrialResult> {
        self.state.results.lock().last().filter(|result| result.could_not_run).cloned()
    }

    /// Tries a test as the agent's own call would, so that hooks, guards and permissions apply.
    pub async fn try_test(&self, job: &Job, test: &ProofTest) -> Result<TrialResult, ToolError> {
        let output = self.dispatcher.call_for_user(job, TRY_PROOF, json!(test)).await?;
        serde_json::from_value(output.data).map_err(|error| ToolError::of(&error.into()))
    }
}

#[async_trait]
impl PreparedCall for TryProof {
    async fn needs(&self, _context: &ToolContext) -> Result<Vec<Access>> {
        let Self(test, state) = self;
        Ok(vec![Trial::new(&state.sides, &state.finding, test).await?.plan.shown().access()])
    }

    async fn written_lines(&self, _context: &ToolContext) -> Result<Vec<String>> {
        Ok(self.0.content.lines().map(str::to_owned).collect())
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput> {
        let Self(test, state) = &*self;
        let is_of_test = |result: &&TrialResult| result.proof.test.as_ref() == Some(test);
        let known = state.results.lock().iter().find(is_of_test).cloned();
        let result = match known {
            Some(result) => result,
            None => state.try_anew(&context.job, test).await?,
        };
        state.results.lock().push(result.clone());
        Ok(ToolOutput::new(describe(&result), json!(result)))
    }
}

impl TrialState {
    /// Any file may decide how a test ends, so its result is cached for exactly this code.
    async fn try_anew(&self, job: &Job, test: &ProofTest) -> Result<TrialResult> {
        let Self { sides, cache, finding, .. } = self;
        let trial = Trial::new(sides, finding, test).await?;
        let settings = &sides.environment.settings;
        let places: Vec<_> = finding.sites().map(|site| (&site.path, site.lines())).collect();
        let inputs = json!([test, places, settings.exec, settings.fix.verify_seconds]).to_string();
        let command = trial.plan.shown().line();
        let key = store::digest([LOGIC.as_str(), &sides.digests().await?.all, &inputs, &command]);
        if let Some(result) = cache.get(&key) {
            return Ok(result);
        }
        let result = trial.run(job).await?;
        if !result.could_not_run {
            cache.put(job, &key, &result);
        }
        Ok(result)
    }
}

impl TryFrom<SubmitProofArguments> for Submitted {
    type Error = String;

    fn try_from(arguments: SubmitProofArguments) -> Result<Self, String> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        match (given(arguments.path), given(arguments.content), given(arguments.reason)) {
            (Some(path), content, _) => match RepoPath::new(path) {
                Ok(path) => Ok(Self::Test { path, content }),
                Err(error) => Ok(Self::Reason(error.to_string())),
            },
            (None, None, Some(reason)) => {
                Ok(Self::Reason(clip(&one_line(&redact(&reason)), REASON_CHARACTERS).into_owned()))
            }
            (None, ..) => Err("give the test's `path`, or only a `reason`".to_owned()),
        }
    }
}

fn test_of(path: RepoPath, content: &str) -> ProofTest {
    let content = content.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let ending = if content.ends_with('\n') { "" } else { "\n" };
    ProofTest { path, content: content + ending }
}

/// A result as the agent is told it.
fn describe(result: &TrialResult) -> String {
    let TrialResult { proof, base_output, details, .. } = result;
    let mut text = proof.summary();
    let on_change = if proof.status.shows_fault() { &proof.output } else { details };
    for (side, output) in [("After the change", on_change), ("Before it", base_output)] {
        if !output.is_empty() {
            text += &format!("\n\n{side}:\n{output}");
        }
    }
    text + match proof.status {
        ProofStatus::Proven | ProofStatus::Reproduced => {
            "\n\nIf that is the reported fault, submit it."
        }
        ProofStatus::NotReproduced => "\n\nIf it has the reported trigger, submit it as it is.",
        ProofStatus::Inconclusive => "",
    }
}
