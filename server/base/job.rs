//! What travels with every piece of work: cancellation, a budget, events and a way to ask.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use crate::budget::{Budget, BudgetLimit};
use crate::finding::Finding;

#[derive(Clone)]
pub struct Job {
    cancel: CancellationToken,
    budget: Budget,
    host: Arc<dyn Frontend>,
    listener: Option<Arc<Listener>>,
    may_ask: bool,
    denials: Arc<AtomicUsize>,
}

type Listener = dyn Fn(&Finding) + Send + Sync;

/// The terminal or editor that a job reports to.
#[async_trait]
pub trait Frontend: Send + Sync {
    fn emit(&self, event: Event);

    /// Puts a yes-or-no question to a person. With nobody to ask, the answer is no.
    async fn confirm(&self, question: &str) -> bool;

    /// The same, where no flag may answer for the person.
    async fn consent(&self, question: &str) -> bool {
        self.confirm(question).await
    }

    /// The same, where a yes may also be for good, and then covers `scope`. `None` if nobody can be
    /// asked.
    async fn approve(&self, question: &str, _scope: &str) -> Option<Approval> {
        self.can_ask().then_some(())?;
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    No,
    Once,
    Always,
}

#[derive(Clone, Debug)]
pub enum Event {
    /// What is happening right now.
    Activity(String),
    Progress {
        done: usize,
        total: usize,
        /// Such as "files reviewed".
        unit: &'static str,
    },
    Warning(String),
    /// It comes again, with the same id, if another finding is merged into it.
    Finding(Box<Finding>),
}

/// Why a job ended early although nothing is broken. Each has its own exit code.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StopReason {
    #[error("cancelled")]
    Cancelled,
    #[error("{message}")]
    BudgetExceeded { account: &'static str, message: String },
    #[error("the agent took all of its {0} steps; raise --max-steps or `limits.agent_steps`")]
    MaxStepsReached(u64),
    #[error("{0}")]
    InteractionDenied(String),
}

impl Job {
    pub fn new(host: Arc<dyn Frontend>, cancel: CancellationToken) -> Self {
        Self {
            cancel,
            budget: Budget::unlimited(),
            host,
            listener: None,
            may_ask: true,
            denials: Arc::default(),
        }
    }

    /// A part of this job, whose spending counts against both budgets.
    pub fn part(&self, allowance: BudgetLimit) -> Self {
        Self { budget: self.budget.nested(allowance), ..self.clone() }
    }

    pub fn with_budget(&self, budget: Budget) -> Self {
        Self { budget, ..self.clone() }
    }

    /// The same job, whose findings also go to `listener`.
    pub fn overheard(&self, listener: impl Fn(&Finding) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self.clone() }
    }

    /// The same job, in which every question is answered with no.
    pub fn unattended(&self) -> Self {
        Self { may_ask: false, ..self.clone() }
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    pub fn emit(&self, event: Event) {
        if let (Event::Finding(finding), Some(listener)) = (&event, &self.listener) {
            listener(finding);
        }
        self.host.emit(event);
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.emit(Event::Warning(message.into()));
    }

    /// Whether a person or their script started it, and not an agent or a save.
    pub fn is_attended(&self) -> bool {
        self.may_ask
    }

    pub fn can_ask(&self) -> bool {
        self.may_ask && self.host.can_ask()
    }

    /// The same job, in which a question is put only if that does not run a command twice.
    pub fn after_command(&self) -> Self {
        if self.host.repeats_calls() { self.unattended() } else { self.clone() }
    }

    pub async fn confirm(&self, question: &str, patience: Duration) -> bool {
        self.await_yes(self.host.confirm(question), patience).await
    }

    /// No flag can give this yes.
    pub async fn consent(&self, question: &str, patience: Duration) -> bool {
        self.await_yes(self.host.consent(question), patience).await
    }

    async fn await_yes(&self, answer: impl Future<Output = bool>, patience: Duration) -> bool {
        if !self.may_ask {
            return false;
        }
        let is_allowed = self.await_answer(answer, patience).await == Some(true);
        self.denials.fetch_add(usize::from(!is_allowed), Ordering::Relaxed);
        is_allowed
    }

    async fn await_answer<T>(
        &self,
        answer: impl Future<Output = T>,
        patience: Duration,
    ) -> Option<T> {
        let answer = tokio::time::timeout(patience, answer).await.ok();
        if answer.is_none() {
            let seconds = patience.as_secs();
            self.warn(format!("no answer came in {seconds} s, which is `limits.approval_seconds`"));
        }
        answer
    }

    pub async fn approve(
        &self,
        question: &str,
        scope: &str,
        patience: Duration,
    ) -> Option<Approval> {
        self.may_ask.then_some(())?;
        let answer = self.await_answer(self.host.approve(question, scope), patience).await;
        answer.unwrap_or(Some(Approval::No))
    }

    pub async fn choose(
        &self,
        question: &str,
        options: &[String],
        several: bool,
        patience: Duration,
    ) -> Option<Vec<String>> {
        self.await_answer(self.host.choose(question, options, several), patience).await?
    }

    /// How many questions were answered with no or not at all, in the whole job.
    pub fn denials(&self) -> usize {
        self.denials.load(Ordering::Relaxed)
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

    /// For work that has its own time limits.
    pub async fn cancellable<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(StopReason::Cancelled.into()),
            done = work => done,
        }
    }
}
