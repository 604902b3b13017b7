//! Turns the policy's decisions into a yes or a no, asking where it says to.

use std::collections::HashMap;

use anyhow::{Result, bail};
use parking_lot::Mutex;

use super::context::ToolContext;
use crate::base::fault::{Code, Fault};
use crate::base::policy::{Access, Decision, Policy, refusal};

pub struct Keeper {
    policy: Policy,
    /// Nobody is asked twice about the same file in one run.
    answers: Mutex<HashMap<String, bool>>,
}

impl Keeper {
    pub fn new(policy: Policy) -> Self {
        Self { policy, answers: Mutex::default() }
    }

    /// How many questions were answered with no, or not at all.
    pub fn denials(&self) -> usize {
        self.answers.lock().values().filter(|allowed| !**allowed).count()
    }

    pub async fn permit(&self, context: &ToolContext, needs: Vec<Access>) -> Result<()> {
        for access in needs {
            // A link needs permission under both of its names.
            let target = match &access {
                Access::Read(path) => Access::Read(context.target(path)?),
                Access::Write(path) => Access::Write(context.target(path)?),
                Access::Run(run) => {
                    self.permit_one(context, &Access::Read(context.target(&run.folder)?)).await?;
                    self.permit_one(context, &access).await?;
                    continue;
                }
                Access::Publish(_) | Access::Destroy(_) | Access::Consent(_) => {
                    self.permit_one(context, &access).await?;
                    continue;
                }
            };
            self.permit_one(context, &access).await?;
            self.permit_one(context, &target).await?;
        }
        Ok(())
    }

    async fn permit_one(&self, context: &ToolContext, access: &Access) -> Result<()> {
        let question = match self.policy.decide(access) {
            Decision::Allow => return Ok(()),
            Decision::Deny(fault) => return Err(anyhow::Error::from(fault).context("refused")),
            Decision::Ask(question) => question,
        };
        let staging = context.desk.as_ref().and_then(|desk| desk.staging.as_ref());
        if let (Access::Run(run), Some(staging)) = (access, staging) {
            return staging
                .approvals
                .request(&context.job, run, &question, context.patience())
                .await;
        }
        // The same line does something else once its files have changed, and the same text sent twice
        // is two posts. And on disk a refusal may be only the first round of a client's question.
        let is_command = matches!(access, Access::Run(_));
        let is_personal = matches!(access, Access::Consent(_));
        let earlier = self.answers.lock().get(&question).copied();
        let is_final = context.desk.is_none() || staging.is_some();
        let is_lasting = matches!(access, Access::Read(_) | Access::Write(_));
        let earlier = earlier.filter(|yes| is_lasting && (*yes || is_final));
        let allowed = match earlier {
            Some(allowed) => allowed,
            None if is_personal => context.job.consent(&question, context.patience()).await,
            None => context.job.confirm(&question, context.patience()).await,
        };
        self.answers.lock().insert(question.clone(), allowed);
        let message = "refused: this needs a person's approval, which was not given";
        match (allowed, is_command) {
            (true, _) => Ok(()),
            (false, true) if !context.job.can_ask() => {
                bail!(refusal("shell", &format!("{message}; nobody can be asked, so see --shell")))
            }
            (false, true) => bail!(refusal("shell", message)),
            (false, false) if is_personal => {
                bail!(Fault::new(
                    Code::PermissionRequired,
                    format!("{message}; --yes does not count")
                ))
            }
            (false, false) if !is_lasting => {
                let remedy =
                    if context.job.can_ask() { "" } else { "; nobody can be asked, so see --yes" };
                bail!(Fault::new(Code::PermissionRequired, format!("{message}{remedy}")))
            }
            (false, false) => {
                bail!(Fault::new(Code::PermissionRequired, format!("{message}: {question}")))
            }
        }
    }
}
