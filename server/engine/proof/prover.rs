//! Takes one finding from its report to a proof, reusing whatever is cached.

use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow, bail};
use include_dir::{Dir, include_dir};
use serde_json::json;

use super::intent::{IntentVerdict, IntentVerifier};
use super::outcome::TestOutcome;
use super::sides::{Digests, Replacements, Side, Sides};
use super::task::paths_of;
use super::trial::TrialResult;
use super::writer::{Submission, TestWriter};
use crate::review::{Models, ReviewCache, text_digest};
use crate::session::{JobConfig, Session};
use agent::dispatch::ToolRegistry;
use base::finding::{Finding, Proof, ProofStatus, ProofTest};
use base::job::{Event, Job, StopReason};
use base::outcome::describe;
use base::store;
use base::tool_error::{ErrorCode, ToolError};
use repo::Change;
use toolchains::test_runners::{self, TestRequest, TestStyle};

/// What proofs of one change are made from.
pub struct ProofContext<'a> {
    /// The repository.
    pub session: &'a Session,
    /// The settings in force.
    pub job_config: &'a JobConfig,
    /// The change that the findings are about.
    pub change: &'a Change,
    /// The finder's model writes the tests, and the verifier's judges what they show.
    pub models: Models<'a>,
    /// What the author says that the change is for: a pull request's text, and the commits' messages.
    pub purpose: String,
    /// Whether the review is a gate, which the author's words must not weaken.
    pub is_gate: bool,
    /// Whether cached results count.
    pub reuses: bool,
}

/// Proves the findings of one change.
pub struct Prover<'a> {
    context: &'a ProofContext<'a>,
    sides: Arc<Sides>,
    cache: Arc<ReviewCache>,
    registry: ToolRegistry,
}

/// What came of one finding.
pub struct ProofResult {
    /// Its proof.
    pub proof: Proof,
    /// The verifier's reason, if the difference was meant and the finding is to be dropped.
    pub dropped_because: Option<String>,
    /// What kept the proof from being run to its end, if anything did.
    pub obstacle: Option<anyhow::Error>,
}

/// A digest of the code and the prompts that make and judge proofs, for the keys of their results.
pub static LOGIC: LazyLock<String> = LazyLock::new(|| {
    static SOURCE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/proof");
    let own = SOURCE.files().filter_map(include_dir::File::contents_utf8);
    store::digest(own.chain(agent::wording::sources()).chain([env!("CARGO_PKG_VERSION")]))
});

impl<'a> Prover<'a> {
    /// Sets up the sandbox and the tools.
    pub async fn new(context: &'a ProofContext<'a>) -> Result<Self> {
        let ProofContext { session, job_config, change, reuses, .. } = *context;
        let tool_set = Box::pin(session.draft_tool_set(job_config, false, None)).await?;
        Ok(Self {
            context,
            sides: Arc::new(Sides::new(tool_set.environment, change)),
            cache: Arc::new(ReviewCache::new(session.common_file("cache"), reuses)),
            registry: tool_set.registry,
        })
    }

    /// Tries to prove a finding. `earlier` is a test that has shown it on another version of the code.
    pub async fn prove(
        &self,
        job: &Job,
        finding: &Finding,
        earlier: Option<&ProofTest>,
    ) -> ProofResult {
        let mut result =
            ProofResult { proof: Proof::default(), dropped_because: None, obstacle: None };
        let seconds = self.sides.environment.settings.limits.job_seconds;
        let work = job.supervise(seconds, Box::pin(self.work(job, finding, earlier, &mut result)));
        if let Err(error) = work.await {
            if result.proof.test.is_none() {
                result.proof =
                    Proof::inconclusive(&format!("it was not run: {}", describe(&error)));
            }
            result.obstacle = Some(error);
        }
        result
    }

    /// Fails if one of the project's own tests does not start either, so that the fault is not in
    /// the test that was written for this finding.
    pub async fn require_working_runner(&self, finding: &Finding) -> Result<()> {
        let style = self.style(finding).await?;
        let Some(path) = style.example.filter(|_| style.runner.is_some()) else { return Ok(()) };
        let configured = &self.sides.environment.settings.tests.command;
        let request = TestRequest { path: path.clone(), filter: None, runner: None };
        let plan = test_runners::plan(self.sides.code(Side::Change), configured, &request).await?;
        if !plan.has_suite_of(&style.plan) {
            return Ok(());
        }
        let mut limit = self.sides.time_limit();
        match self.sides.run(Side::Change, &Replacements::new(), &plan, &path, &mut limit).await? {
            TestOutcome::NotLoaded(failure) => {
                bail!("the project's own {path} cannot load ({})", failure.cause())
            }
            _ => Ok(()),
        }
    }

    async fn work(
        &self,
        job: &Job,
        finding: &Finding,
        earlier: Option<&ProofTest>,
        result: &mut ProofResult,
    ) -> Result<()> {
        let style = self.style(finding).await?;
        let writer = TestWriter::new(&self.sides, &self.cache, &self.registry, finding);
        // No request is paid for unless its test may be run.
        writer.permit(job, &style).await?;
        let trial = self.find_test(job, &writer, &style, finding, earlier).await?;
        result.proof = trial.proof.clone();
        if trial.could_not_run {
            return Err(anyhow!(trial.proof.reason.unwrap_or_default()));
        }
        let verifier = self.context.models.verifier.filter(|_| trial.proof.status.shows_fault());
        let Some(model) = verifier else { return Ok(()) };
        let ProofContext { purpose, is_gate, .. } = self.context;
        let verifier = IntentVerifier { model, sides: &self.sides, cache: &self.cache, purpose };
        result.apply(verifier.judge(job, finding, &trial).await?, *is_gate);
        Ok(())
    }

    /// Tries the test that is known for the finding, and has one written if there is none or it has
    /// stopped working.
    async fn find_test(
        &self,
        job: &Job,
        writer: &TestWriter,
        style: &TestStyle,
        finding: &Finding,
        earlier: Option<&ProofTest>,
    ) -> Result<TrialResult> {
        let key = self.key(finding).await?;
        let digests = self.sides.digests().await?;
        let cached = self.cache.get::<(Submission, String)>(&key);
        let earlier = earlier.map(|test| (Submission::Test(test.clone()), String::new()));
        if let Some((submission, written_for)) = cached.or(earlier) {
            let trial = try_submission(job, writer, &submission).await?;
            let is_settled = trial.proof.status != ProofStatus::Inconclusive
                || written_for == digest_for(&submission, digests);
            if is_settled {
                return Ok(trial);
            }
        }
        job.emit(Event::Activity(format!("writing a test for {}", finding.site.location())));
        let submission = match writer.write(job, self.context.models.finder, style).await {
            Ok(submission) => submission,
            // More steps may do it, so this is not cached.
            Err(error) if matches!(error.downcast_ref(), Some(StopReason::MaxStepsReached(_))) => {
                return try_submission(job, writer, &Submission::none_because(&describe(&error)))
                    .await;
            }
            Err(error) => return Err(error),
        };
        // An agent that gives up because nothing runs here has said nothing about the finding.
        if let (Submission::NoTest(_), Some(trial)) = (&submission, writer.last_try_if_not_run()) {
            return Ok(trial);
        }
        let trial = try_submission(job, writer, &submission).await?;
        // A test that was refused may hold a credential, so only the reason is kept.
        let submission = match (&trial.proof.test, submission) {
            (None, Submission::Test(_)) => {
                Submission::NoTest(trial.proof.reason.clone().unwrap_or_default())
            }
            (_, submission) => submission,
        };
        self.cache.put(job, &key, &(&submission, digest_for(&submission, digests)));
        Ok(trial)
    }

    async fn style(&self, finding: &Finding) -> Result<TestStyle> {
        let configured = &self.sides.environment.settings.tests.command;
        TestStyle::of(self.sides.code(Side::Change), configured, &finding.site.path).await
    }

    /// The key of a finding's test, which is good for as long as the finding's own files are.
    async fn key(&self, finding: &Finding) -> Result<String> {
        let mut versions = Vec::new();
        for path in paths_of(finding) {
            for side in [Side::Base, Side::Change] {
                versions.push((path, text_digest(self.sides.code(side).read(path).await?.text())));
            }
        }
        let subject = json!([finding.title, finding.message, finding.site.lines(), versions]);
        let model = self.context.models.finder.identity();
        Ok(store::digest([LOGIC.as_str(), &model, &subject.to_string()]))
    }
}

impl ProofResult {
    /// Drops the finding or its proof as the verifier says. Under a gate, that is only a label.
    fn apply(&mut self, verdict: IntentVerdict, is_gate: bool) {
        let IntentVerdict { reason, keep, bad_test } = verdict;
        let proof = &mut self.proof;
        if bad_test == Some(true) && is_gate {
            proof.objection = Some(format!("The verifier doubts the test: {reason}"));
        } else if bad_test == Some(true) {
            let reason = reason.trim_end_matches('.');
            proof.status = ProofStatus::Inconclusive;
            proof.reason = Some(format!("the verifier found the test beside the point ({reason})"));
        } else if !keep && is_gate {
            proof.objection = Some(format!("The difference seems to be meant: {reason}"));
        } else if !keep {
            self.dropped_because = Some(reason);
        }
    }
}

/// The digest whose change makes an inconclusive submission worth another try.
fn digest_for<'a>(submission: &Submission, digests: &'a Digests) -> &'a str {
    match submission {
        Submission::Test(_) => &digests.all,
        Submission::NoTest(_) => &digests.installed,
    }
}

/// Fails only if the test may not or cannot be run here. One that is at fault itself is a result.
async fn try_submission(
    job: &Job,
    writer: &TestWriter,
    submission: &Submission,
) -> Result<TrialResult> {
    let reason = match submission {
        Submission::NoTest(reason) => reason.clone(),
        Submission::Test(test) => match writer.try_test(job, test).await {
            Ok(trial) => return Ok(trial),
            Err(error) if is_fault_of_test(&error) => error.message,
            Err(error) => return Err(error.into()),
        },
    };
    Ok(TrialResult { proof: Proof::inconclusive(&reason), ..TrialResult::default() })
}

fn is_fault_of_test(error: &ToolError) -> bool {
    use ErrorCode::{BinaryFile, Blocked, InvalidArgument, NotADirectory};
    matches!(error.code, InvalidArgument | Blocked | BinaryFile | NotADirectory)
}
