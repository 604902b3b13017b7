//! An agent edits a snapshot until its edits pass validation. A front end decides where they go.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;

use super::Problem;
use super::suggestion::unapproved;
use super::validation::{EditValidator, TestExpectations, Validation};
use crate::edit_until_valid::{Validator, edit_until_valid};
use crate::review::Rules;
use agent::Agent;
use agent::dispatch::{Audience, ToolDispatcher, ToolEnvironment, ToolRegistry};
use base::job::{Event, Job};
use base::policy::AccessLevel;
use base::secrets::redact;
use base::text::clip;
use llm::Model;
use repo::{ChangeSet, Snapshot};
use toolchains::test_runners::Test;

const FIXER: &str = concat!(include_str!("fixer.md"), include_str!("draft.md"));
const TESTER: &str = concat!(include_str!("tester.md"), include_str!("draft.md"));
const ASSISTANT: &str = concat!(include_str!("assistant.md"), include_str!("draft.md"));
const HEALER: &str = concat!(include_str!("healer.md"), include_str!("draft.md"));
const RESPONDER: &str = concat!(include_str!("responder.md"), include_str!("draft.md"));
/// In a smaller context, the schemas of all the tools would leave no room for code.
const TOKENS_FOR_ALL_TOOLS: u64 = 16_000;

/// Has an agent edit a snapshot, validates the edits, and sends failures back to it up to twice.
pub struct FixLoop<'a> {
    /// The job that the agent and the commands belong to.
    pub job: &'a Job,
    /// The state that tools share. It must have a draft view, or edits would go to the disk.
    pub environment: &'a Arc<ToolEnvironment>,
    /// The tools that the agent's own are picked from.
    pub registry: &'a ToolRegistry,
    /// Where the branch's change starts.
    pub old: &'a str,
    /// What the tests have to show.
    pub expectations: &'a TestExpectations,
    /// Whether an attempt is formatted and tested, and not only put through the built-in checks.
    pub runs_tests: bool,
    /// What an attempt has to pass before it is tested.
    pub further_check: Option<&'a dyn AttemptCheck>,
}

/// A check of an agent's edits that is particular to its task.
#[async_trait]
pub trait AttemptCheck: Send + Sync {
    /// Why the draft's edits do not do the task. Each starts with a line that can stand alone.
    async fn faults(&self, draft: &Snapshot) -> Result<Vec<String>>;
}

/// What the editing agent is asked to do.
pub enum EditTask {
    /// Fix a problem.
    Fix(Problem),
    /// Fix a command that failed, with its tests as they are.
    Heal(Problem),
    /// Write a test for a problem.
    Test(Problem),
    /// Follow the author's instruction, with the code that was selected, if any.
    Instruction(String, Option<Problem>),
    /// Respond to a comment on a pull request, given with all that goes with it.
    Comment(String),
}

/// What the agent said of its work, and what validation showed. The edits are in the snapshot.
#[derive(Default)]
pub struct EditResult {
    /// The agent's own words.
    pub text: String,
    /// What the validation of all the snapshot's edits showed, unless the agent made none.
    pub evidence: Vec<String>,
    /// The tests that passed with the edits.
    pub passed: Vec<Test>,
    /// Whether every suite that the project has for the edits ran to its end.
    pub is_fully_tested: bool,
}

/// Why there is no edit to offer.
#[derive(Debug, thiserror::Error)]
pub enum NoEdit {
    /// The agent ended without editing anything.
    #[error("{model} made no edit; mend it by hand or try again. It said: {account}")]
    Declined {
        /// The model's name.
        model: String,
        /// The start of its reply.
        account: String,
    },
    /// The edit failed validation, for this reason.
    #[error("the edit did not pass, so nothing was changed: {0}")]
    Failed(String),
}

/// Validates each attempt at an [`EditTask`].
struct FixValidator<'a> {
    fix_loop: &'a FixLoop<'a>,
    draft: &'a Snapshot,
    /// The edits that the draft had before the agent began.
    earlier: ChangeSet,
    /// What the agent said of its last attempt.
    account: String,
    /// How that attempt fared. `None` if it left the draft as it was at the start.
    validation: Option<Validation>,
}

impl FixLoop<'_> {
    /// The same loop for edits that will be tested later, together with others.
    pub fn without_tests(self) -> Self {
        Self { runs_tests: false, ..self }
    }

    /// Has an agent do the task, and leaves its edits pending in `draft`. Fails with [`NoEdit`] if
    /// they do not pass, or if it makes none where the task needs some.
    pub async fn carry_out(
        &self,
        model: &Model,
        draft: &Snapshot,
        edit_task: &EditTask,
    ) -> Result<EditResult> {
        let work = Box::pin(self.work(model, draft, edit_task));
        self.job.supervise(self.environment.settings.limits.job_seconds, work).await
    }

    /// Validates edits that no agent made.
    pub async fn validate_only(&self, draft: &Snapshot) -> Result<Validation> {
        let validation = Box::pin(self.validate(draft));
        self.job.supervise(self.environment.settings.limits.job_seconds, validation).await
    }

    async fn work(
        &self,
        model: &Model,
        draft: &Snapshot,
        edit_task: &EditTask,
    ) -> Result<EditResult> {
        let (system, task) = self.prompts(model, draft, edit_task).await?;
        let has_room = model.input_tokens_limit() >= TOKENS_FOR_ALL_TOOLS;
        let audience = if has_room { Audience::EditingAgents } else { Audience::Everyone };
        let dispatcher = self.dispatcher(&self.registry.offered_to(audience), draft);
        let agent = Agent {
            model,
            dispatcher: &dispatcher,
            limits: &self.environment.settings.limits,
            system,
        };
        let denials = self.job.denials();
        let mut validator = FixValidator {
            fix_loop: self,
            draft,
            earlier: draft.pending(),
            account: String::new(),
            validation: None,
        };
        edit_until_valid(agent.begin(self.job, &task), &mut validator).await?;
        let FixValidator { account, validation, .. } = validator;
        let Some(validation) = validation else {
            return unedited(model, self.job.denials() > denials, edit_task, &account);
        };
        if let Some(fault) = validation.faults.first() {
            bail!(NoEdit::failing(fault));
        } else if self.job.denials() > denials {
            self.job.warn("an edit was not approved, so the fix may be incomplete");
        }
        Ok(EditResult {
            text: redact(account.trim()),
            evidence: validation.evidence.lines(),
            passed: validation.passed,
            is_fully_tested: !validation.has_untested_suite,
        })
    }

    /// The system prompt and the first message for a task.
    async fn prompts(
        &self,
        model: &Model,
        draft: &Snapshot,
        edit_task: &EditTask,
    ) -> Result<(&'static str, String)> {
        let (system, order, problem) = match edit_task {
            EditTask::Fix(problem) => (FIXER, "Fix this problem.".to_owned(), Some(problem)),
            EditTask::Heal(problem) => {
                (HEALER, "Make this command pass.".to_owned(), Some(problem))
            }
            EditTask::Test(problem) => (TESTER, "Write a test for this.".to_owned(), Some(problem)),
            EditTask::Instruction(words, selection) => {
                (ASSISTANT, format!("The author's instruction: {words}"), selection.as_ref())
            }
            EditTask::Comment(task) => (RESPONDER, task.clone(), None),
        };
        let files = Vec::from_iter(problem.and_then(|it| Some(it.site.as_ref()?.path.clone())));
        let rules =
            Rules::load(self.job, draft, &self.environment.settings.review.rules, &files).await?;
        let mut task = format!("{}{order}\n", rules.for_editing(model.input_tokens_limit() / 8));
        if let Some(problem) = problem {
            task += &problem.describe(model, draft, self.old).await?;
        }
        Ok((system, task))
    }

    async fn validate(&self, draft: &Snapshot) -> Result<Validation> {
        let Self { job, environment, old, expectations, .. } = *self;
        if let Some(check) = self.further_check {
            let faults = check.faults(draft).await?;
            if !faults.is_empty() {
                return Ok(Validation { faults, ..Validation::default() });
            }
        }
        let dispatcher = &self.dispatcher(self.registry, draft);
        let validator = EditValidator { job, environment, dispatcher, draft, old, expectations };
        let validation =
            if self.runs_tests { validator.run().await } else { validator.check().await };
        validation.context("cannot test the edit")
    }

    fn dispatcher(&self, registry: &ToolRegistry, draft: &Snapshot) -> ToolDispatcher {
        ToolDispatcher::on_draft(
            registry,
            self.environment,
            draft,
            self.old.to_owned(),
            AccessLevel::Full,
        )
    }
}

impl Validator for FixValidator<'_> {
    type Progress = ChangeSet;

    fn progress(&self) -> ChangeSet {
        self.draft.pending()
    }

    async fn validate(&mut self, account: String, is_retry: bool) -> Result<Vec<String>> {
        self.account = account;
        self.validation = None;
        if self.draft.pending() == self.earlier {
            return Ok(Vec::new());
        }
        let validation = self.fix_loop.validate(self.draft).await?;
        let mut objections = validation.faults.clone();
        if !is_retry {
            objections.extend_from_slice(&validation.warnings);
        }
        self.validation = Some(validation);
        Ok(objections)
    }

    fn prepare_retry(&self, objections: &str) -> String {
        self.fix_loop.job.emit(Event::Activity("the edit did not pass; trying again".to_owned()));
        format!(
            "Your edits did not pass:\n\n{objections}\n\nMend them, and then describe the whole \
             change anew. If you cannot, edit nothing more and say why."
        )
    }
}

impl NoEdit {
    /// The error for an edit that failed validation, with the redacted start of `fault`.
    pub fn failing(fault: &str) -> Self {
        Self::Failed(
            clip(&redact(fault.lines().take(4).collect::<Vec<_>>().join("\n").trim()), 600)
                .into_owned(),
        )
    }
}

fn unedited(
    model: &Model,
    was_denied: bool,
    edit_task: &EditTask,
    reply: &str,
) -> Result<EditResult> {
    let text = redact(reply.trim());
    if was_denied {
        return Err(unapproved());
    } else if matches!(edit_task, EditTask::Instruction(..) | EditTask::Comment(_))
        && !text.is_empty()
    {
        return Ok(EditResult { text, ..EditResult::default() });
    }
    bail!(NoEdit::Declined {
        model: model.name().to_owned(),
        account: clip(&text, 600).into_owned()
    })
}
