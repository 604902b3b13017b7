//! What travels with every piece of work: cancellation, a budget, events and a way to ask.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use crate::budget::{Budget, BudgetLimit};
use crate::finding::{Finding, Severity};
use crate::job_log::JobLog;

/// The context of one piece of work: its cancellation, its budget, and the front end that it
/// reports to and asks. Clones share all of these.
#[derive(Clone)]
pub struct Job {
    cancel: CancellationToken,
    budget: Budget,
    frontend: Arc<dyn Frontend>,
    listener: Option<Arc<Listener>>,
    may_ask: bool,
    is_automatic: bool,
    are_findings_early: bool,
    least_severity: Severity,
    denials: Arc<AtomicUsize>,
    log: Arc<Mutex<JobLog>>,
}

/// A callback that is given each finding as it is reported.
type Listener = dyn Fn(&Finding) + Send + Sync;

/// The terminal, editor or MCP client that a job reports to.
#[async_trait]
pub trait Frontend: Send + Sync {
    /// Shows or forwards an event.
    fn emit(&self, event: Event);

    /// Puts a yes-or-no question to a person. With nobody to ask, the answer is no.
    async fn confirm(&self, question: &str) -> bool;

    /// Like `confirm`, but no flag, such as `--yes`, may answer for the person.
    async fn confirm_in_person(&self, question: &str) -> bool {
        self.confirm(question).await
    }

    /// Like `confirm`, but a yes may also be for good, and then covers `scope`. `None` if nobody
    /// can be asked.
    async fn approve(&self, question: &str, _scope: &str) -> Option<Approval> {
        if !self.can_ask() {
            return None;
        }
        Some(if self.confirm(question).await { Approval::Once } else { Approval::No })
    }

    /// Lets a person pick among the options or answer in their own words. `None` if nobody did.
    async fn choose(
        &self,
        _question: &str,
        _options: &[String],
        _several: bool,
    ) -> Option<Vec<String>> {
        None
    }

    /// Whether `confirm` can reach a person.
    fn can_ask(&self) -> bool {
        true
    }

    /// Whether a question makes the whole call start again, so that none may follow a command.
    fn repeats_calls(&self) -> bool {
        false
    }
}

/// A person's answer to a request for permission.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    /// Refused.
    No,
    /// Allowed this time.
    Once,
    /// Allowed for good, within the scope that the question named.
    Always,
}

/// Something that a running job tells its front end.
#[derive(Clone, Debug)]
pub enum Event {
    /// What is happening right now.
    Activity(String),
    /// How far the work has come.
    Progress {
        /// How many items are finished.
        done: usize,
        /// How many items there are.
        total: usize,
        /// What is counted, such as "files reviewed".
        unit: &'static str,
    },
    /// A problem that does not stop the job.
    Warning(String),
    /// A finding, as soon as it is known. It comes again, with the same id, if another finding is
    /// merged into it.
    Finding(Box<Finding>),
    /// A finding that may yet be merged into another, proven or dropped. The report has its last form.
    EarlyFinding(Box<Finding>),
}

/// Why a job ended early although nothing is broken. Each has its own exit code.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StopReason {
    /// The user or the client cancelled it.
    #[error("cancelled")]
    Cancelled,
    /// The next model request would pass a budget.
    #[error("{message}")]
    BudgetExceeded {
        /// The name of the [`BudgetLimit`] that was reached.
        account: &'static str,
        /// The limit, and how to raise it.
        message: String,
    },
    /// An agent took this many steps, which is all that it may.
    #[error("the agent took all of its {0} steps; raise --max-steps or `limits.agent_steps`")]
    MaxStepsReached(u64),
    /// It needed a yes that it did not get. The text says what to do.
    #[error("{0}")]
    InteractionDenied(String),
}

impl Job {
    /// A job with no limit on its spending, which may ask questions.
    pub fn new(frontend: Arc<dyn Frontend>, cancel: CancellationToken) -> Self {
        Self {
            cancel,
            budget: Budget::unlimited(),
            frontend,
            listener: None,
            may_ask: true,
            is_automatic: false,
            are_findings_early: false,
            least_severity: Severity::Suggestion,
            denials: Arc::default(),
            log: Arc::default(),
        }
    }

    /// A child of this job with a limit of its own, whose spending counts against both budgets.
    pub fn child(&self, limit: BudgetLimit) -> Self {
        Self { budget: self.budget.nested(limit), ..self.clone() }
    }

    /// The same job, charged to `budget` in place of its own.
    pub fn with_budget(&self, budget: Budget) -> Self {
        Self { budget, ..self.clone() }
    }

    /// The same job, whose budget and log tell only of what is done from here on.
    pub fn with_own_counts(&self) -> Self {
        Self { budget: self.budget.counted(), log: Arc::default(), ..self.clone() }
    }

    /// What the job's models were given to read.
    pub fn log(&self) -> MutexGuard<'_, JobLog> {
        self.log.lock()
    }

    /// The same job, which announces no finding that is milder than `least_severity`.
    pub fn with_least_severity(&self, least_severity: Severity) -> Self {
        Self { least_severity, ..self.clone() }
    }

    /// The same job, whose findings also go to `listener`.
    pub fn with_listener(&self, listener: impl Fn(&Finding) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self.clone() }
    }

    /// The same job, whose findings reach the front end as [`Event::EarlyFinding`]s.
    pub fn with_early_findings(&self) -> Self {
        Self { are_findings_early: true, ..self.clone() }
    }

    /// The same job, in which every question is answered with no.
    pub fn unattended(&self) -> Self {
        Self { may_ask: false, ..self.clone() }
    }

    /// The same job, as one that a save started.
    pub fn automatic(&self) -> Self {
        Self { is_automatic: true, ..self.clone() }
    }

    /// Whether a save started it, and nobody asked for it.
    pub fn is_automatic(&self) -> bool {
        self.is_automatic
    }

    /// The budget that this job's model requests are charged to.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Sends an event to the front end, and a finding to the listener too.
    pub fn emit(&self, event: Event) {
        if let Event::Finding(finding) | Event::EarlyFinding(finding) = &event
            && finding.severity < self.least_severity
        {
            return;
        }
        if let (Event::Finding(finding), Some(listener)) = (&event, &self.listener) {
            listener(finding);
        }
        self.frontend.emit(match event {
            Event::Finding(finding) if self.are_findings_early => Event::EarlyFinding(finding),
            event => event,
        });
    }

    /// Sends a warning to the front end.
    pub fn warn(&self, message: impl Into<String>) {
        self.emit(Event::Warning(message.into()));
    }

    /// Whether a person or their script started it, and not an agent.
    pub fn is_attended(&self) -> bool {
        self.may_ask
    }

    /// Whether a question can reach a person.
    pub fn can_ask(&self) -> bool {
        self.may_ask && self.frontend.can_ask()
    }

    /// The same job, in which a question is put only if that does not run a command twice.
    pub fn after_command(&self) -> Self {
        if self.frontend.repeats_calls() { self.unattended() } else { self.clone() }
    }

    /// Asks a yes-or-no question. No answer within `timeout` means no.
    pub async fn confirm(&self, question: &str, timeout: Duration) -> bool {
        self.await_yes(self.frontend.confirm(question), timeout).await
    }

    /// Like [`Self::confirm`], but no flag can give this yes.
    pub async fn confirm_in_person(&self, question: &str, timeout: Duration) -> bool {
        self.await_yes(self.frontend.confirm_in_person(question), timeout).await
    }

    async fn await_yes(&self, answer: impl Future<Output = bool>, timeout: Duration) -> bool {
        if !self.may_ask {
            return false;
        }
        let is_allowed = self.await_answer(answer, timeout).await == Some(true);
        self.denials.fetch_add(usize::from(!is_allowed), Ordering::Relaxed);
        is_allowed
    }

    async fn await_answer<T>(
        &self,
        answer: impl Future<Output = T>,
        timeout: Duration,
    ) -> Option<T> {
        let answer = tokio::time::timeout(timeout, answer).await.ok();
        if answer.is_none() {
            let seconds = timeout.as_secs();
            self.warn(format!("no answer came in {seconds} s, which is `limits.approval_seconds`"));
        }
        answer
    }

    /// Asks for permission, once or for good within `scope`. No answer within `timeout` means no.
    /// `None` if nobody can be asked.
    pub async fn approve(
        &self,
        question: &str,
        scope: &str,
        timeout: Duration,
    ) -> Option<Approval> {
        if !self.may_ask {
            return None;
        }
        let answer = self.await_answer(self.frontend.approve(question, scope), timeout).await;
        answer.unwrap_or(Some(Approval::No))
    }

    /// Lets a person pick one or `several` of the options, or answer in their own words. `None` if
    /// nobody did within `timeout`.
    pub async fn choose(
        &self,
        question: &str,
        options: &[String],
        several: bool,
        timeout: Duration,
    ) -> Option<Vec<String>> {
        self.await_answer(self.frontend.choose(question, options, several), timeout).await?
    }

    /// How many yes-or-no questions were answered with no or not at all, in the whole job. Those of
    /// [`Self::approve`] are not counted.
    pub fn denials(&self) -> usize {
        self.denials.load(Ordering::Relaxed)
    }

    /// Whether the job has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Runs `work` until it ends, the job is cancelled, or `limits.job_seconds` have passed.
    pub async fn supervise<T>(
        &self,
        seconds: u64,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let work = Box::pin(work);
        let timed = async {
            let done = tokio::time::timeout(Duration::from_secs(seconds), work).await;
            done.unwrap_or_else(|_| {
                anyhow::bail!("the job took over {seconds} s; raise `limits.job_seconds`")
            })
        };
        self.cancellable(timed).await
    }

    /// Runs `work` until it ends or the job is cancelled, for work that has its own time limits.
    pub async fn cancellable<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(StopReason::Cancelled.into()),
            done = work => done,
        }
    }
}
