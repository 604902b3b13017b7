//! The tools that a dispatcher can offer, in a fixed order.

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::context::{Caller, ToolEnvironment};
use super::tool::{Audience, PreparedCall, Tool, full_schema_for, schema_for};
use base::policy::{Effect, Policy};
use base::tool_error::{ErrorCode, ToolError};
use llm::ToolSpec;

/// Arguments that a reviewer understands with no description, from the listings that it is shown.
const PLAIN_ARGUMENTS: [&str; 5] = ["context_lines", "glob", "path", "start_line", "end_line"];

/// A list of tools.
#[derive(Clone, Default)]
pub struct ToolRegistry(Vec<Arc<RegisteredTool>>);

/// One tool, with what it takes to offer and to call it.
#[derive(Clone)]
pub struct RegisteredTool {
    /// Its name, description and the schema for our own agents.
    pub spec: ToolSpec,
    /// The schema for clients, with every argument and its bounds.
    pub full_schema: Value,
    /// The most that it does.
    pub effect: Effect,
    /// The widest group that is offered it.
    pub audience: Audience,
    not_for_reviewers: &'static [&'static str],
    /// The name in `tools.allow` that lets it be offered.
    allowed_as: &'static str,
    can_work: fn(&ToolEnvironment) -> bool,
    parse: Arc<Parse>,
}

type Parse = dyn Fn(Value) -> serde_json::Result<Box<dyn PreparedCall>> + Send + Sync;

impl ToolRegistry {
    /// Adds a tool.
    pub fn with<T: Tool>(mut self) -> Self {
        let mut parameters = schema_for::<T>();
        if let Some(properties) = parameters["properties"].as_object_mut() {
            properties.retain(|name, _| !T::FOR_CLIENTS.contains(&name.as_str()));
            for schema in properties.values_mut() {
                if let Some(Value::Array(choices)) = schema.get_mut("enum") {
                    choices.retain(|choice| {
                        !T::VALUES_FOR_CLIENTS.iter().any(|value| choice == value)
                    });
                }
            }
        }
        self.0.push(Arc::new(RegisteredTool {
            spec: ToolSpec { name: T::NAME, description: T::DESCRIPTION, parameters },
            full_schema: full_schema_for::<T>(),
            effect: T::EFFECT,
            audience: T::AUDIENCE,
            not_for_reviewers: T::NOT_FOR_REVIEWERS,
            allowed_as: T::NAME,
            can_work: T::can_work,
            parse: Arc::new(|arguments| Ok(Box::new(serde_json::from_value::<T>(arguments)?))),
        }));
        self
    }

    /// Adds a tool that comes from the settings, or from a crate above.
    pub fn with_dynamic(
        mut self,
        spec: ToolSpec,
        effect: Effect,
        parse: impl Fn(Value) -> serde_json::Result<Box<dyn PreparedCall>> + Send + Sync + 'static,
    ) -> Self {
        let full_schema = spec.parameters.clone();
        let parse = Arc::new(parse);
        let audience = Audience::EditingAgents;
        self.0.push(Arc::new(RegisteredTool {
            allowed_as: spec.name,
            spec,
            full_schema,
            effect,
            audience,
            not_for_reviewers: &[],
            can_work: |_| true,
            parse,
        }));
        self
    }

    /// Narrows the audience of the tool that was just added to [`Audience::Clients`].
    pub fn last_only_for_clients(mut self) -> Self {
        if let Some(tool) = self.0.last_mut().and_then(Arc::get_mut) {
            tool.audience = Audience::Clients;
        }
        self
    }

    /// Has the tool that was just added offered wherever `tools.allow` has the tool `name`.
    pub fn last_allowed_as(mut self, name: &'static str) -> Self {
        if let Some(tool) = self.0.last_mut().and_then(Arc::get_mut) {
            tool.allowed_as = name;
        }
        self
    }

    /// The tools that this group is offered.
    pub fn offered_to(&self, audience: Audience) -> Self {
        self.only(|tool| tool.audience >= audience)
    }

    /// The same tools with the shortest descriptions and schemas that will do for a review. They still take every argument.
    pub fn for_reviewers(&self) -> Self {
        let shortened = self.tools().cloned().map(|mut tool| {
            let mut sentences = tool.spec.description.split_inclusive(". ");
            tool.spec.description = sentences.next().unwrap_or_default().trim_end();
            let schema = &mut tool.spec.parameters;
            if let Some(properties) = schema["properties"].as_object_mut() {
                properties.retain(|name, _| !tool.not_for_reviewers.contains(&name.as_str()));
                for (name, property) in properties {
                    if let (true, Some(keywords)) =
                        (PLAIN_ARGUMENTS.contains(&name.as_str()), property.as_object_mut())
                    {
                        keywords.shift_remove("description");
                    }
                }
            }
            if let Some(keywords) = schema.as_object_mut() {
                keywords.shift_remove("additionalProperties");
            }
            Arc::new(tool)
        });
        Self(shortened.collect())
    }

    /// The tools that `keep` picks.
    pub fn only(&self, keep: impl Fn(&RegisteredTool) -> bool) -> Self {
        Self(self.0.iter().filter(|tool| keep(tool)).cloned().collect())
    }

    /// The tools, in order.
    pub fn tools(&self) -> impl Iterator<Item = &RegisteredTool> {
        self.0.iter().map(|tool| &**tool)
    }

    /// Their names, in order.
    pub fn names(&self) -> Vec<&'static str> {
        self.tools().map(|tool| tool.spec.name).collect()
    }

    /// The tools that the policy allows and that can work in this environment.
    pub(super) fn allowed_by(
        &self,
        policy: &Policy,
        environment: Option<&ToolEnvironment>,
    ) -> Self {
        self.only(|tool| {
            // A draft is only a proposal, and what is published cannot be taken back.
            let is_premature = tool.effect == Effect::Publishes
                && environment.is_none_or(ToolEnvironment::is_draft);
            policy.offers(tool.allowed_as, tool.effect)
                && environment.is_none_or(tool.can_work)
                && !is_premature
        })
    }

    /// The tool with this name.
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
    /// Checks and reads the arguments of one call.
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
        (self.parse)(arguments.clone()).map_err(|error| {
            bad(crate::arguments::explained(&error, &arguments, &self.full_schema))
        })
    }
}
