//! The tools with which another agent lists, proves and dismisses a review's findings.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Standing, on_branch};
use crate::proof::{self, ProveRequest, ProveTarget};
use crate::review::dismissals::{self, DismissalScope};
use crate::review::tool::REVIEW_CHANGES;
use crate::session::{OpenBuffers, Session};
use agent::dispatch::{PreparedCall, ToolContext, ToolOutput, ToolRegistry, schema_for};
use base::config::Overrides;
use base::job::Job;
use base::outcome::describe;
use base::policy::{Access, Effect};
use base::tool_error::{ErrorCode, ToolError};
use llm::ToolSpec;
use repo::git::Repository;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListFindings {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ProveFinding {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DismissFinding {
    id: String,
    /// Why it is wrong, for the user to read.
    reason: String,
}

/// What is asked of the findings.
enum FindingAction {
    List,
    Prove(ProveFinding),
    Dismiss(DismissFinding),
}

/// One call, with the overrides of the settings that it runs under.
struct FindingCall(FindingAction, Overrides);

/// `review_changes` from `all`, and the three tools for its findings.
pub fn for_reviewing(all: &ToolRegistry, overrides: &Overrides) -> ToolRegistry {
    let registry = all.only(|tool| tool.spec.name == REVIEW_CHANGES);
    let list =
        ("list_findings", "Lists this branch's open findings, with no model call.", Effect::Reads);
    let registry = add(registry, list, overrides, |ListFindings {}| FindingAction::List);
    let prove = (
        "prove_finding",
        "Tries to show a finding with a test, in a copy of a trusted repository.",
        Effect::Reads,
    );
    let registry = add(registry, prove, overrides, FindingAction::Prove);
    let dismiss = (
        "dismiss_finding",
        "Hides a finding that is wrong. The user is shown the reason, and a gate still counts it.",
        Effect::Steers,
    );
    add(registry, dismiss, overrides, FindingAction::Dismiss)
}

fn add<T: DeserializeOwned + JsonSchema + 'static>(
    registry: ToolRegistry,
    (name, description, effect): (&'static str, &'static str, Effect),
    overrides: &Overrides,
    action: fn(T) -> FindingAction,
) -> ToolRegistry {
    let overrides = overrides.clone();
    let spec = ToolSpec { name, description, parameters: schema_for::<T>() };
    let registry = registry.with_dynamic(spec, effect, move |arguments| {
        Ok(Box::new(FindingCall(action(serde_json::from_value(arguments)?), overrides.clone())))
    });
    registry.last_allowed_as(REVIEW_CHANGES)
}

#[async_trait]
impl PreparedCall for FindingCall {
    async fn needs(&self, _context: &ToolContext) -> Result<Vec<Access>> {
        Ok(Vec::new())
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput> {
        let Self(action, overrides) = *self;
        let failure = |code| move |error: anyhow::Error| ToolError::new(code, describe(&error));
        let repository = Repository::discover(&context.snapshot.workspace().repository.root).await;
        let repository = repository.map_err(failure(ErrorCode::GitError))?;
        let session = Session::new(repository, overrides, OpenBuffers::default());
        let data = match action {
            FindingAction::List => list(&session).await.map_err(failure(ErrorCode::GitError)),
            FindingAction::Prove(ProveFinding { id }) => {
                let proven = prove(&session, &context.job.unattended(), id).await;
                proven.map_err(failure(ErrorCode::ReviewUnfinished))
            }
            FindingAction::Dismiss(call) => {
                dismiss(&session, call).await.map_err(failure(ErrorCode::InvalidArgument))
            }
        };
        Ok(ToolOutput::new("", data?))
    }
}

async fn list(session: &Session) -> Result<Value> {
    let stored = on_branch(session).await?;
    let open = stored.iter().filter(|stored| stored.standing == Standing::Open);
    let outdated = stored.iter().filter(|it| matches!(it.standing, Standing::Outdated(_))).count();
    let findings: Vec<_> = open.map(|stored| stored.finding.to_json()).collect();
    Ok(
        json!({"findings": findings, "outdated": outdated, "reviewed": session.findings.has_review().await?}),
    )
}

async fn prove(session: &Session, job: &Job, id: String) -> Result<Value> {
    let request = ProveRequest { target: ProveTarget::Id(id), no_cache: false };
    let report = proof::run(session, job, request).await;
    let (text, finding) = (report.summary(), report.finding.map(|finding| finding.to_json()));
    report.failure.map_or(Ok(json!({"text": text, "finding": finding})), Err)
}

async fn dismiss(
    session: &Session,
    DismissFinding { id, reason }: DismissFinding,
) -> Result<Value> {
    ensure!(!reason.trim().is_empty(), "`reason` is empty; say why the finding is wrong");
    let finding = dismissals::resolve(session, &id).await?;
    let text = format!("Dismissed: {}. Tell the user that you did so, and why.", finding.title);
    let id = finding.id.clone();
    dismissals::dismiss(session, finding, &reason, DismissalScope::Agent)?;
    Ok(json!({"id": id, "text": text}))
}
