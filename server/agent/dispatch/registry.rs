//! The tools that a gate can offer, in a fixed order.

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::context::{Caller, ToolEnvironment};
use super::tool::{PreparedCall, Tool, full_schema_for, schema_for};
use base::policy::{Effect, Policy};
use base::tool_error::{ErrorCode, ToolError};
use llm::ToolSpec;

#[derive(Clone, Default)]
pub struct ToolRegistry(Vec<Arc<RegisteredTool>>);

pub struct RegisteredTool {
    /// With the schema for our own agents.
    pub spec: ToolSpec,
    pub full_schema: Value,
    pub effect: Effect,
    can_work: fn(&ToolEnvironment) -> bool,
    parse: Box<Parse>,
}

type Parse = dyn Fn(Value) -> serde_json::Result<Box<dyn PreparedCall>> + Send + Sync;

impl ToolRegistry {
    pub fn with<T: Tool>(mut self) -> Self {
        let mut parameters = schema_for::<T>();
        if let Some(properties) = parameters["properties"].as_object_mut() {
            properties.retain(|name, _| !T::FOR_CLIENTS.contains(&name.as_str()));
        }
        self.0.push(Arc::new(RegisteredTool {
            spec: ToolSpec { name: T::NAME, description: T::DESCRIPTION, parameters },
            full_schema: full_schema_for::<T>(),
            effect: T::EFFECT,
            can_work: T::can_work,
            parse: Box::new(|arguments| Ok(Box::new(serde_json::from_value::<T>(arguments)?))),
        }));
        self
    }

    /// For a tool that comes from the settings, or from a layer above.
    pub fn with_dynamic(
        mut self,
        spec: ToolSpec,
        effect: Effect,
        parse: impl Fn(Value) -> serde_json::Result<Box<dyn PreparedCall>> + Send + Sync + 'static,
    ) -> Self {
        let (full_schema, parse) = (spec.parameters.clone(), Box::new(parse));
        self.0.push(Arc::new(RegisteredTool {
            spec,
            full_schema,
            effect,
            can_work: |_| true,
            parse,
        }));
        self
    }

    pub fn only(&self, keep: impl Fn(&RegisteredTool) -> bool) -> Self {
        Self(self.0.iter().filter(|tool| keep(tool)).cloned().collect())
    }

    pub fn tools(&self) -> impl Iterator<Item = &RegisteredTool> {
        self.0.iter().map(|tool| &**tool)
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.tools().map(|tool| tool.spec.name).collect()
    }

    pub(super) fn within(&self, policy: &Policy, environment: Option<&ToolEnvironment>) -> Self {
        self.only(|tool| {
            // Work on a stage is only a proposal, and what is published cannot be taken back.
            let is_premature =
                tool.effect == Effect::Publishes && environment.is_none_or(|it| it.draft.is_some());
            policy.offers(tool.spec.name, tool.effect)
                && environment.is_none_or(tool.can_work)
                && !is_premature
        })
    }

    pub(super) fn find(&self, name: &str) -> Result<&RegisteredTool, ToolError> {
        self.tools().find(|tool| tool.spec.name == name).ok_or_else(|| {
            let names = self.names().join(", ");
            ToolError::new(
                ErrorCode::UnknownTool,
                format!("there is no tool `{name}` here; there are {names}"),
            )
        })
    }
}

impl RegisteredTool {
    pub(super) fn prepare(
        &self,
        mut arguments: Value,
        caller: Caller,
    ) -> Result<Box<dyn PreparedCall>, ToolError> {
        let bad = |cause: String| {
            let message = format!("bad arguments for {}: {cause}", self.spec.name);
            ToolError::new(ErrorCode::InvalidArgument, message)
                .with(serde_json::json!({"reason": "invalid_arguments"}))
        };
        // Models write null for an argument that they mean to leave out.
        if let Some(fields) = arguments.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        // Our agents are not told the bounds, so a tool holds their numbers within them.
        for (name, value) in
            arguments.as_object().into_iter().flatten().filter(|_| caller == Caller::Client)
        {
            let bound = |keyword: &str| self.full_schema["properties"][name][keyword].as_f64();
            match (value.as_f64(), bound("minimum"), bound("maximum")) {
                (Some(number), Some(least), _) if number < least => {
                    return Err(bad(format!("`{name}` must be at least {least}")));
                }
                (Some(number), _, Some(most)) if number > most => {
                    return Err(bad(format!("`{name}` must be at most {most}")));
                }
                _ => {}
            }
        }
        (self.parse)(arguments).map_err(|error| bad(error.to_string()))
    }
}
