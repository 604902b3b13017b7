//! `delegate`: a subagent with a fresh context and fewer tools, on its parent's budget.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;

use agent::Agent;
use agent::dispatch::{
    PreparedCall, ToolContext, ToolDispatcher, ToolOutput, ToolRegistry, schema_for,
};
use base::job::StopReason;
use base::policy::{Access, AccessLevel, Effect};
use llm::{Model, ToolSpec};

/// The tool's name.
pub const NAME: &str = "delegate";

/// Connects to the subagent's model. It is called only when a subagent is wanted, since a key may
/// take a password to get.
pub type Connect = Arc<dyn Fn() -> BoxFuture<'static, Result<Arc<Model>>> + Send + Sync>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DelegateArguments {
    agent: Subagent,
    /// All that it needs to know, since it sees nothing of your conversation.
    task: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Subagent {
    Explorer,
    #[serde(alias = "test-writer")]
    TestWriter,
}

/// One call of `delegate`.
struct Delegation {
    arguments: DelegateArguments,
    registry: ToolRegistry,
    connect: Connect,
}

/// Adds `delegate` to the registry. A subagent has the tools that are in `registry` so far, but
/// cannot turn to the user or publish.
pub fn add(registry: ToolRegistry, connect: Connect) -> ToolRegistry {
    let own = registry.only(|tool| !matches!(tool.effect, Effect::Asks | Effect::Publishes));
    let spec = ToolSpec {
        name: NAME,
        description: "Hands a task to a fresh agent and gives its report. The explorer only reads; the test writer adds and runs tests.",
        parameters: schema_for::<DelegateArguments>(),
    };
    registry.with_dynamic(spec, Effect::Runs, move |arguments| {
        let registry = own.clone();
        let connect = Arc::clone(&connect);
        Ok(Box::new(Delegation {
            arguments: serde_json::from_value(arguments)?,
            registry,
            connect,
        }))
    })
}

#[async_trait]
impl PreparedCall for Delegation {
    async fn needs(&self, _: &ToolContext) -> Result<Vec<Access>> {
        Ok(Vec::new())
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput> {
        let (system, access) = match self.arguments.agent {
            Subagent::Explorer => (include_str!("explorer.md"), AccessLevel::ReadOnly),
            Subagent::TestWriter => (include_str!("test_writer.md"), AccessLevel::Full),
        };
        let environment = context.environment()?;
        let model = (self.connect)().await?;
        let dispatcher = ToolDispatcher::inside(&self.registry, context, access)?;
        let agent = Agent {
            model: &model,
            dispatcher: &dispatcher,
            limits: &environment.settings.limits,
            system,
        };
        let report = agent.work(&context.job, &self.arguments.task).await;
        report.map(ToolOutput::text).map_err(|error| match error.downcast_ref() {
            Some(StopReason::BudgetExceeded { .. }) => {
                error.context("the subagent ran out of budget")
            }
            Some(StopReason::MaxStepsReached(_)) => error.context("the subagent ran out of steps"),
            _ => error,
        })
    }
}
