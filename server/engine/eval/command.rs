//! Runs cases, each with a session of its own in a temporary repository.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::eval::{
    CaseRepo, CaseResult, CaseRun, CaseTask, EvalCase, Evaluation, FixAttempt, FixTask, ReviewTask,
    Score, Unavailable,
};
use crate::fix::{self, FixReport, FixRequest, NoEdit};
use crate::review::{self, ReviewRequest};
use crate::session::{JobConfig, MODEL_SET_UP, OpenBuffers, Session, connect};
use base::budget::{Budget, BudgetLimit};
use base::config::{Config, Flag, Overrides, Settings, ShellMode};
use base::job::{Approval, Event, Frontend, Job, StopReason};
use base::outcome::{Outcome, describe};
use exec::{Approver, CommandRunner, SandboxLevel};

/// The name of the budget account that all runs share.
const ACCOUNT: &str = "evaluation";
const UNLIMITED: BudgetLimit =
    BudgetLimit { name: ACCOUNT, usd: f64::INFINITY, is_default: false, tokens: u64::MAX };

/// The options of an evaluation.
pub struct EvalRequest {
    /// The settings given on the command line.
    pub flags: Vec<Flag>,
    /// How many times each case is run.
    pub repeat: usize,
    /// How many runs go on at once.
    pub jobs: usize,
    /// The most that all runs together may cost, in dollars.
    pub budget_usd: Option<f64>,
    /// The time limit of one test command.
    pub test_limit: Duration,
    /// Whether each run's temporary repository stays on the disk.
    pub keep: bool,
}

/// Runs the cases of one evaluation, under one budget.
struct CaseRunner<'a> {
    request: &'a EvalRequest,
    overrides: Overrides,
    /// Set once the budget is spent, after which no run starts.
    stop: Mutex<Option<StopReason>>,
}

/// A front end that asks nobody, so that no analyzer runs and no result depends on who is watching.
struct Unattended {
    /// The job that is told of warnings.
    outer: Job,
    /// Whether tests and commands may run on a draft. All else is refused.
    runs_drafts: bool,
}

/// Runs the cases and scores them. On failure, the result still holds the runs that finished.
pub fn evaluate<'a: 'b, 'b>(
    job: &'b Job,
    cases: &'a [EvalCase],
    request: &'b EvalRequest,
) -> LocalBoxFuture<'b, Evaluation<'a>> {
    Box::pin(async move {
        let mut evaluation = Evaluation::default();
        let started = Instant::now();
        // Each run has time limits of its own, so only cancellation is watched for here.
        let work = job.supervise(u64::MAX, run_cases(job, cases, request, &mut evaluation));
        evaluation.failure = Box::pin(work).await.err();
        evaluation.time = started.elapsed();
        evaluation
    })
}

async fn run_cases<'a>(
    job: &Job,
    cases: &'a [EvalCase],
    request: &EvalRequest,
    evaluation: &mut Evaluation<'a>,
) -> Result<()> {
    let mut overrides = Overrides { flags: request.flags.clone(), ..Overrides::default() };
    let config = Config::for_user(&overrides)?;
    crate::session::tool_set::check_names(&config.settings)?;
    let model = connect(&config, None).await?;
    let model = model.with_context(|| format!("eval needs a model; {MODEL_SET_UP}"))?;
    // An untrusted repository may choose the model, but a case must not swap the one measured.
    let Settings { verifier, review, .. } = &config.settings;
    let verifier = verifier.name.as_deref().unwrap_or(model.name());
    let pinned = [
        ("model.name", model.name().into()),
        ("verifier.name", verifier.into()),
        ("review.verify", review.verify.into()),
        ("review.prove", false.into()),
    ];
    overrides.flags.retain(|flag| pinned.iter().all(|(key, _)| *key != flag.key));
    overrides.flags.extend(pinned.map(|(key, value)| Flag { name: "the settings", key, value }));
    evaluation.verifier = review.verify.then(|| verifier.to_owned());
    evaluation.model = Some(model.name().to_owned());
    evaluation.tools.clone_from(&config.settings.tools.allow);

    // Every case has its first run before any has its second, in case the budget ends early.
    let rounds = (1..=request.repeat)
        .flat_map(|repetition| cases.iter().map(move |case| CaseRun::new(case, repetition)));
    evaluation.runs = rounds.collect();
    let refusal = admit_commands(job, &mut evaluation.runs, &config.settings).await.err();
    let runner = CaseRunner { request, overrides, stop: Mutex::default() };
    runner.run_all(job, &mut evaluation.runs).await?;
    evaluation.shortfall(refusal).map_or(Ok(()), Err)
}

/// Skips the fix and proof cases whose commands cannot or may not run. Asks at most one question.
async fn admit_commands(job: &Job, runs: &mut [CaseRun<'_>], settings: &Settings) -> Result<()> {
    let mut waiting = Vec::new();
    let mut commands = BTreeSet::new();
    for run in runs {
        let task = match &run.case.task {
            CaseTask::Review(_) => continue,
            CaseTask::Proof(_) => None,
            CaseTask::Fix(task) => Some(task),
        };
        if let Some(program) = task.and_then(FixTask::missing_program) {
            run.ending =
                CaseResult::Skipped(format!("`{program}` is not installed; put it on PATH"));
        } else if settings.exec.shell == Some(ShellMode::Off) {
            run.ending = CaseResult::Skipped("`exec.shell` is `off`".to_owned());
        } else {
            match task {
                Some(task) => commands.extend(task.command_lines().map(|it| format!("  {it}\n"))),
                None => _ = commands.insert("  the model's own tests and commands\n".to_owned()),
            }
            waiting.push(run);
        }
    }
    if waiting.is_empty() {
        return Ok(());
    }
    let is_sandboxed = SandboxLevel::find(&settings.exec).await.is_enforced();
    let place = if is_sandboxed { "in the sandbox" } else { "with no sandbox" };
    let question = format!(
        "Fix and proof cases run these commands, {place}, on code that the model edited:\n{}Run them?",
        String::from_iter(commands)
    );
    if job.confirm(&question, Duration::from_secs(settings.limits.approval_seconds)).await {
        return Ok(());
    }
    for run in waiting {
        run.ending = CaseResult::Skipped("its commands were not approved".to_owned());
    }
    bail!(StopReason::InteractionDenied(format!(
        "fix and proof cases run commands on code that the model edited, {place}, and nobody approved that; \
         approve it when asked, or add --yes"
    )))
}

impl CaseRunner<'_> {
    async fn run_all(&self, job: &Job, runs: &mut [CaseRun<'_>]) -> Result<()> {
        let usd = self.request.budget_usd.unwrap_or(f64::INFINITY);
        let whole = Budget::unlimited().nested(BudgetLimit { usd, ..UNLIMITED });
        let due: Vec<_> =
            runs.iter_mut().filter(|run| matches!(run.ending, CaseResult::Unfinished)).collect();
        let total = due.len();
        let done = Mutex::new(0);
        stream::iter(due)
            .for_each_concurrent(self.request.jobs, async |run| {
                if self.stop.lock().is_some() {
                    return;
                }
                job.emit(Event::Progress { done: *done.lock(), total, unit: "runs" });
                job.emit(Event::Activity(run.case.id.clone()));
                let runs_drafts = matches!(run.case.task, CaseTask::Proof(_));
                let frontend = Arc::new(Unattended { outer: job.clone(), runs_drafts });
                let own = Job::new(frontend, CancellationToken::new());
                self.run(&own.with_budget(whole.nested(UNLIMITED)), run).await;
                *done.lock() += 1;
            })
            .await;
        self.stop.lock().take().map_or(Ok(()), |stop| Err(stop.into()))
    }

    async fn run(&self, job: &Job, run: &mut CaseRun<'_>) {
        let case = run.case;
        let mut timer = CaseTimer { job, run };
        let ending = match &case.task {
            CaseTask::Review(task) | CaseTask::Proof(task) => self.review(&mut timer, task).await,
            CaseTask::Fix(task) => self.fix(&mut timer, task).await,
        };
        timer.run.ending = ending.unwrap_or_else(|error| self.result_of_error(&error));
    }

    async fn review(&self, timer: &mut CaseTimer<'_, '_>, task: &ReviewTask) -> Result<CaseResult> {
        let mut case_repo = CaseRepo::new().await?;
        let scope = case_repo.set_for_review(&task.change).await?;
        timer.run.folder = self.request.keep.then(|| case_repo.keep());
        let prove = matches!(timer.run.case.task, CaseTask::Proof(_));
        let request = ReviewRequest {
            scope: Some(scope),
            prove,
            is_unfiltered: true,
            ..ReviewRequest::default()
        };
        let report = timer
            .time(review::run_unrecorded(&self.session(&case_repo), timer.job, &request))
            .await;
        if let Some(failure) = report.failure {
            return Err(failure);
        }
        match report.proof_obstacle.clone() {
            Some(cause) if cause.contains("is not installed") => bail!(Unavailable(cause)),
            Some(cause) => bail!("a proof was not run: {cause}"),
            None => {}
        }
        ensure!(report.reviewed > 0, "mend the case: {}", report.headline());
        let score = Score::of(&report.findings, &task.expected);
        Ok(CaseResult::Reviewed { score, not_reviewed: report.skipped })
    }

    async fn fix(&self, timer: &mut CaseTimer<'_, '_>, task: &FixTask) -> Result<CaseResult> {
        let unfixed = CaseRepo::new().await?;
        unfixed.set_for_fix(task).await?;
        task.validate(&self.command_runner(&unfixed).await?, self.request.test_limit).await?;
        let mut case_repo = CaseRepo::new().await?;
        case_repo.set_for_fix(task).await?;
        timer.run.folder = self.request.keep.then(|| case_repo.keep());
        let error = Some(task.problem.clone());
        let request = FixRequest { error, ..FixRequest::default() };
        let FixReport { changes, notes, failure, .. } =
            timer.time(fix::run(&self.session(&case_repo), timer.job, request)).await;
        let account = match failure {
            None => notes.join("\n"),
            Some(failure) if left_the_code_alone(&failure) => describe(&failure),
            Some(failure) => return Err(failure),
        };
        let patch = changes.redacted().patch()?;
        let tests =
            task.test(&self.command_runner(&case_repo).await?, self.request.test_limit).await?;
        Ok(CaseResult::Tested(FixAttempt { account, patch, tests }))
    }

    fn session(&self, case_repo: &CaseRepo) -> Session {
        Session::new(case_repo.repository.clone(), self.overrides.clone(), OpenBuffers::default())
    }

    async fn command_runner(&self, case_repo: &CaseRepo) -> Result<CommandRunner> {
        let JobConfig { workspace, config, .. } = self.session(case_repo).job_config().await?;
        CommandRunner::new(&workspace, &config.settings, Approver::Person, false).await
    }

    fn result_of_error(&self, error: &anyhow::Error) -> CaseResult {
        if error.is::<Unavailable>() {
            return CaseResult::Skipped(describe(error));
        }
        match (error.downcast_ref(), self.request.budget_usd) {
            (Some(StopReason::BudgetExceeded { account: ACCOUNT, .. }), Some(usd)) => {
                let message = format!(
                    "the next model request would pass the budget of ${usd} for all runs; raise \
                     --budget, or choose fewer cases with --case"
                );
                *self.stop.lock() = Some(StopReason::BudgetExceeded { account: ACCOUNT, message });
                CaseResult::Unfinished
            }
            _ => CaseResult::Failed(describe(error)),
        }
    }
}

/// Times a run. It writes down what the run cost when it is dropped, so that an interrupted run
/// counts too.
struct CaseTimer<'a, 'case> {
    job: &'a Job,
    run: &'a mut CaseRun<'case>,
}

impl CaseTimer<'_, '_> {
    async fn time<T>(&mut self, work: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let result = work.await;
        self.run.time = started.elapsed();
        result
    }
}

impl Drop for CaseTimer<'_, '_> {
    fn drop(&mut self) {
        self.run.usage = self.job.budget().spent();
    }
}

/// `fix` calls it a failure when the model makes no edit that is allowed. Here that is a result.
fn left_the_code_alone(failure: &anyhow::Error) -> bool {
    Outcome::of_error(failure) == Outcome::InteractionDenied || failure.is::<NoEdit>()
}

#[async_trait]
impl Frontend for Unattended {
    fn emit(&self, event: Event) {
        if let Event::Warning(_) = event {
            self.outer.emit(event);
        }
    }

    async fn confirm(&self, _question: &str) -> bool {
        false
    }

    async fn approve(&self, _question: &str, _scope: &str) -> Option<Approval> {
        Some(if self.runs_drafts { Approval::Once } else { Approval::No })
    }
}
