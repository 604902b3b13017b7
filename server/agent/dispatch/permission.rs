//! Turns the policy's decisions into a yes or a no, asking where it says to.

use anyhow::{Result, bail};

use super::context::ToolContext;
use base::config::ShellMode;
use base::job::{Approval, Job};
use base::policy::{Access, Decision, Policy, refusal};
use base::tool_error::{ErrorCode, ToolError};
use exec::ApprovalTopic;

const NOT_APPROVED: &str = "refused: this needs a person's approval, which was not given";

/// Holds a tool call's needs to one policy.
pub struct PermissionChecker {
    policy: Policy,
}

impl PermissionChecker {
    /// A checker for this policy.
    pub fn new(policy: Policy) -> Self {
        Self { policy }
    }

    /// Fails unless every need is allowed, asking a person where the policy says to.
    pub async fn permit(&self, context: &ToolContext, needs: Vec<Access>) -> Result<()> {
        for access in needs {
            // A link needs permission under both of its names.
            let in_order = match &access {
                Access::Read(path) => vec![access.clone(), Access::Read(context.target(path)?)],
                Access::Write(path) => vec![access.clone(), Access::Write(context.target(path)?)],
                Access::Run(run) => vec![Access::Read(context.target(&run.folder)?), access],
                Access::Publish(_) | Access::Destroy(_) | Access::Consent(_) => vec![access],
            };
            for access in &in_order {
                self.permit_one(context, &context.job, access).await?;
            }
        }
        Ok(())
    }

    /// Permits exactly this access, putting any question through `job`.
    pub async fn permit_one(
        &self,
        context: &ToolContext,
        job: &Job,
        access: &Access,
    ) -> Result<()> {
        let question = match self.policy.decide(access) {
            Decision::Allow => return Ok(()),
            Decision::Deny(error) => return Err(anyhow::Error::from(error).context("refused")),
            Decision::Ask(question) => question,
        };
        let environment = context.environment()?;
        let is_draft = environment.is_draft();
        // Trust in a program is the yes that a machine with no sandbox asks for.
        if let Access::Run(run) = access
            && environment.runner.rules.shell != ShellMode::Approve
            && !run.identities.is_empty()
            && run
                .identities
                .iter()
                .all(|identity| environment.runner.approvals.is_trusted(identity).unwrap_or(false))
        {
            return Ok(());
        }
        let topic = match access {
            Access::Run(run) if is_draft && run.identities.is_empty() => {
                ApprovalTopic::DraftCommand
            }
            Access::Run(run) if is_draft => ApprovalTopic::ProjectTools(&run.identities),
            Access::Read(_) | Access::Write(_) => {
                ApprovalTopic::Edit { is_refusal_final: is_draft }
            }
            Access::Consent(_) => ApprovalTopic::InPerson,
            // The same line does something else once its files have changed, and the same text sent
            // twice is two posts.
            Access::Run(_) | Access::Publish(_) | Access::Destroy(_) => ApprovalTopic::Action,
        };
        if environment
            .runner
            .approvals
            .ask(job, topic, &question, context.approval_timeout())
            .await?
            == Approval::No
        {
            bail!(refusal_of(access, topic, &question, job));
        }
        if let Access::Write(path) = access {
            environment.runner.allow_edit(path);
        }
        Ok(())
    }
}

fn refusal_of(access: &Access, topic: ApprovalTopic<'_>, question: &str, job: &Job) -> ToolError {
    let remedy = |flag: &str| {
        if job.can_ask() { String::new() } else { format!("; nobody can be asked, so see {flag}") }
    };
    let ending = match (access, topic) {
        (Access::Run(run), ApprovalTopic::ProjectTools(_)) => {
            let program =
                run.programs.iter().flatten().flatten().next().map_or("it", String::as_str);
            return refusal("shell", &format!("{program} needs a yes, or `secondlook trust`"));
        }
        (Access::Run(_), ApprovalTopic::DraftCommand) => return refusal("shell", NOT_APPROVED),
        (Access::Run(_), _) => {
            return refusal("shell", &format!("{NOT_APPROVED}{}", remedy("--shell")));
        }
        (Access::Consent(_), _) => "; --yes does not count".to_owned(),
        (Access::Publish(_) | Access::Destroy(_), _) => remedy("--yes"),
        (Access::Read(_) | Access::Write(_), _) => format!(": {question}"),
    };
    ToolError::new(ErrorCode::PermissionRequired, format!("{NOT_APPROVED}{ending}"))
}
