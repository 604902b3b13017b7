//! An agent edits a snapshot until its edits pass a trial. A door decides where they land.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::Problem;
use super::suggestion::unapproved;
use super::validation::{EditValidator, TestExpectations, Validation};
use crate::review::Rules;
use agent::dispatch::{ToolDispatcher, ToolEnvironment, ToolRegistry};
use agent::{Agent, tools};
use base::job::{Event, Job};
use base::policy::AccessLevel;
use base::secrets::redact;
use base::text::clip;
use llm::Model;
use repo::Snapshot;
use toolchains::test_runners::Test;

const FIXER: &str = concat!(include_str!("fixer.md"), include_str!("staging.md"));
const TESTER: &str = concat!(include_str!("tester.md"), include_str!("staging.md"));
const ASSISTANT: &str = concat!(include_str!("assistant.md"), include_str!("staging.md"));
const RESPONDER: &str = concat!(include_str!("responder.md"), include_str!("staging.md"));
const RETRIES: usize = 2;
/// In a smaller context, the schemas of all the tools would leave no room for code.
const TOKENS_FOR_ALL_TOOLS: u64 = 16_000;
/// To agents whose edits are tested for them. A review would not see pending edits, and the others
/// only cost tokens.
pub const NOT_OFFERED: [&str; 5] = [
    "review_changes",
    "server_info",
    "check_exec_environment",
    "get_default_cwd",
    "set_default_cwd",
];

pub struct FixLoop<'a> {
    pub job: &'a Job,
    /// It must have a stage.
    pub desk: &'a Arc<ToolEnvironment>,
    pub registry: &'a ToolRegistry,
    /// Where the branch's change starts.
    pub old: &'a str,
    pub aim: &'a TestExpectations,
}

pub enum EditTask {
    Fix(Problem),
    Test(Problem),
    /// With the code that was selected.
    Instruction(String, Option<Problem>),
    /// A comment on a pull request, with all that goes with it.
    Comment(String),
}

#[derive(Default)]
pub struct EditResult {
    /// The agent's own words.
    pub text: String,
    /// What the trial of all the snapshot's edits showed, unless the agent made none.
    pub evidence: Vec<String>,
    pub passed: Vec<Test>,
}

#[derive(Debug, thiserror::Error)]
pub enum NoEdit {
    #[error("{model} made no edit; mend it by hand or try again. It said: {account}")]
    Declined { model: String, account: String },
    #[error("the edit did not pass, so nothing was changed: {0}")]
    Failed(String),
}

impl FixLoop<'_> {
    pub async fn carry_out(
        &self,
        model: &Model,
        draft: &Snapshot,
        assignment: &EditTask,
    ) -> Result<EditResult> {
        let work = Box::pin(self.work(model, draft, assignment));
        self.job.supervise(self.desk.settings.limits.job_seconds, work).await
    }

    /// For edits that no agent made.
    pub async fn try_out(&self, draft: &Snapshot) -> Result<Validation> {
        let trial = Box::pin(self.trial(draft));
        self.job.supervise(self.desk.settings.limits.job_seconds, trial).await
    }

    async fn work(
        &self,
        model: &Model,
        draft: &Snapshot,
        assignment: &EditTask,
    ) -> Result<EditResult> {
        let (system, task) = self.brief(model, draft, assignment).await?;
        let has_room = model.input_tokens_limit() >= TOKENS_FOR_ALL_TOOLS;
        let few = tools::registry().names();
        let is_offered =
            |name| if has_room { !NOT_OFFERED.contains(&name) } else { few.contains(&name) };
        let gate = self.gate(&self.registry.only(|tool| is_offered(tool.spec.name)), draft);
        let agent = Agent { model, gate: &gate, limits: &self.desk.settings.limits, system };
        let (mut work, earlier) = (agent.begin(self.job, &task), draft.pending());
        let denials = self.job.denials();
        let mut text = work.until_reply().await?;
        let mut retries = 0;
        let outcome = loop {
            if draft.pending() == earlier {
                return unedited(model, self.job.denials() > denials, assignment, &text);
            }
            let outcome = self.trial(draft).await?;
            let doubts = outcome.doubts.iter().filter(|_| retries == 0);
            let objections: Vec<_> = outcome.faults.iter().chain(doubts).cloned().collect();
            if objections.is_empty() || retries == RETRIES {
                break outcome;
            }
            retries += 1;
            self.job.emit(Event::Activity("the edit did not pass; trying again".to_owned()));
            work.object(&format!(
                "Your edits did not pass:\n\n{}\n\nMend them, and then describe the whole change anew. \
                 If you cannot, edit nothing more and say why.",
                clip(&objections.join("\n\n"), 12_000)
            ));
            let tried = draft.pending();
            let reply = work.until_reply().await?;
            if draft.pending() == tried {
                break outcome;
            }
            text = reply;
        };
        if let Some(fault) = outcome.faults.first() {
            bail!(NoEdit::failing(fault));
        } else if self.job.denials() > denials {
            self.job.warn("an edit was not approved, so the fix may be incomplete");
        }
        Ok(EditResult {
            text: redact(text.trim()),
            evidence: outcome.evidence,
            passed: outcome.passed,
        })
    }

    async fn brief(
        &self,
        model: &Model,
        draft: &Snapshot,
        assignment: &EditTask,
    ) -> Result<(&'static str, String)> {
        let (system, order, problem) = match assignment {
            EditTask::Fix(problem) => (FIXER, "Fix this problem.".to_owned(), Some(problem)),
            EditTask::Test(problem) => (TESTER, "Write a test for this.".to_owned(), Some(problem)),
            EditTask::Instruction(words, selection) => {
                (ASSISTANT, format!("The author's instruction: {words}"), selection.as_ref())
            }
            EditTask::Comment(task) => (RESPONDER, task.clone(), None),
        };
        let rules = Rules::load(self.job, draft, &self.desk.settings.review.rules, &[]).await?;
        let mut task = format!("{}{order}\n", rules.for_repository(model.input_tokens_limit() / 8));
        if let Some(problem) = problem {
            task += &problem.describe(model, draft, self.old).await?;
        }
        Ok((system, task))
    }

    async fn trial(&self, draft: &Snapshot) -> Result<Validation> {
        let Self { job, desk, old, aim, .. } = *self;
        let gate = &self.gate(self.registry, draft);
        EditValidator { job, desk, gate, draft, old, aim }
            .hold()
            .await
            .context("cannot test the edit")
    }

    fn gate(&self, registry: &ToolRegistry, draft: &Snapshot) -> ToolDispatcher {
        ToolDispatcher::at_desk(registry, self.desk, self.old.to_owned(), AccessLevel::Full)
            .on(draft)
    }
}

impl NoEdit {
    pub fn failing(fault: &str) -> Self {
        Self::Failed(
            clip(&redact(&fault.lines().take(4).collect::<Vec<_>>().join("\n")), 600).into_owned(),
        )
    }
}

fn unedited(
    model: &Model,
    was_denied: bool,
    assignment: &EditTask,
    reply: &str,
) -> Result<EditResult> {
    let text = redact(reply.trim());
    if was_denied {
        return Err(unapproved());
    } else if matches!(assignment, EditTask::Instruction(..) | EditTask::Comment(_))
        && !text.is_empty()
    {
        return Ok(EditResult { text, ..EditResult::default() });
    }
    bail!(NoEdit::Declined {
        model: model.name().to_owned(),
        account: clip(&text, 600).into_owned()
    })
}
