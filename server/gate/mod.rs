//! The one place that every tool call passes: arguments, permission, execution, redaction, size
//! cap and event.

mod tool;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::tool::{Registry, Tool, ToolContext, schema_for};
use crate::base::outcome::describe;
use crate::base::policy::{Access, Decision, Policy, Profile};
use crate::base::secrets;
use crate::base::task::{Event, Job};
use crate::base::text::{clip, one_line};
use crate::services::model::ToolSpec;

pub struct Gate {
    registry: Registry,
    context: ToolContext,
    policy: Policy,
    /// Nobody is asked the same question twice in one run.
    answers: Mutex<HashMap<String, bool>>,
    history: Mutex<Vec<(Request, String)>>,
}

/// One call, with all that its result depends on besides the code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request {
    pub name: String,
    pub arguments: Value,
    pub max_bytes: usize,
}

impl Gate {
    pub fn new(registry: &Registry, context: ToolContext, profile: Profile) -> Self {
        let policy = context.snapshot.workspace().policy.with_profile(profile);
        let (answers, history) = Default::default();
        Self { registry: registry.within(&policy), context, policy, answers, history }
    }

    /// Every call so far, with the text that answered it.
    pub fn history(&self) -> Vec<(Request, String)> {
        self.history.lock().clone()
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.registry.specs()
    }

    /// How many questions were answered with no, or not at all.
    pub fn denials(&self) -> usize {
        self.answers.lock().values().filter(|allowed| !**allowed).count()
    }

    /// Either text is for the caller to read; the result has at most about `max_bytes`.
    pub async fn call(
        &self,
        job: &Job,
        name: &str,
        arguments: Value,
        max_bytes: usize,
    ) -> Result<String, String> {
        let subject =
            ["query", "name", "path", "glob"].iter().find_map(|key| arguments[key].as_str());
        let activity =
            secrets::redact(&one_line(&format!("{name} {}", subject.unwrap_or_default())));
        job.emit(Event::Activity(clip(&activity, 100).into_owned()));
        let request = Request { name: name.to_owned(), arguments, max_bytes };
        let result = self.call_quietly(job, &request).await;
        if let Err(error) = &result {
            tracing::debug!("{activity}: {error}");
        }
        let (Ok(text) | Err(text)) = &result;
        self.history.lock().push((request, text.clone()));
        result
    }

    /// With no event and no record, to see whether an earlier call would give the same result.
    pub async fn call_quietly(&self, job: &Job, request: &Request) -> Result<String, String> {
        let max_bytes = request.max_bytes.min(self.context.snapshot.workspace().limits.read_bytes);
        match self.dispatch(job, &request.name, request.arguments.clone(), max_bytes).await {
            Ok(output) => Ok(capped(secrets::redact(&output), max_bytes)),
            Err(error) => Err(capped(describe(&error), max_bytes.max(1_000))),
        }
    }

    async fn dispatch(
        &self,
        job: &Job,
        name: &str,
        arguments: Value,
        max_bytes: usize,
    ) -> Result<String> {
        let call = self.registry.prepare(name, arguments)?;
        for access in call.needs() {
            // A link needs permission under both of its names.
            let target = match &access {
                Access::Read(path) => Access::Read(self.context.target(path)?),
                Access::Write(path) => Access::Write(self.context.target(path)?),
            };
            self.permit(job, &access).await?;
            self.permit(job, &target).await?;
        }
        call.run(&self.context, max_bytes).await.with_context(|| format!("{name} failed"))
    }

    async fn permit(&self, job: &Job, access: &Access) -> Result<()> {
        let question = match self.policy.decide(access) {
            Decision::Allow => return Ok(()),
            Decision::Deny(reason) => bail!("refused: {reason}"),
            Decision::Ask(question) => question,
        };
        let earlier = self.answers.lock().get(&question).copied();
        let patience =
            Duration::from_secs(self.context.snapshot.workspace().limits.approval_seconds);
        let allowed = match earlier {
            Some(allowed) => allowed,
            None => job.confirm(&question, patience).await,
        };
        self.answers.lock().insert(question, allowed);
        anyhow::ensure!(allowed, "refused: this needs a person's approval, which was not given");
        Ok(())
    }
}

fn capped(mut output: String, max_bytes: usize) -> String {
    if output.len() > max_bytes {
        let cut = output.floor_char_boundary(max_bytes);
        output.truncate(output[..cut].rfind('\n').unwrap_or(cut));
        output += &format!("\n[cut at {max_bytes} bytes; ask for less at a time]");
    }
    output
}
