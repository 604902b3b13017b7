//! What settings can add to the tool dispatcher: guards, hooks and tools.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::path::Globs;

/// The `[tools]` table.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct ToolSettings {
    /// The only tools that are offered, by name; `["none"]` for no tools. Empty means all.
    pub allow: Vec<String>,
    /// [Commands to offer as tools](agent.md#your-own-tools), each with a `name`, `description`, `command` and `parameters`.
    pub custom: Vec<CustomTool>,
    /// [Commands to run around tool calls](agent.md#hooks), each with an `event`, `run`, `match` and `timeout_seconds`.
    pub hooks: Vec<Hook>,
}

/// The `[guards]` table.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct GuardSettings {
    /// `off`, `confirm` or `block`, for edits and commands that read the environment or `.env`.
    pub secrets: Strictness,
    /// Further regular expressions for that guard.
    pub secret_patterns: Vec<String>,
    /// The same, for those that make a request or run a download.
    pub network: Strictness,
    /// The same, for those that add or run a package's lifecycle scripts.
    pub package_scripts: Strictness,
}

/// What a guard does with a call that it matches: nothing, ask a person, or refuse.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum Strictness {
    #[default]
    Off,
    Confirm,
    Block,
}

/// One entry of `tools.custom`: a command that is offered as a tool.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub struct CustomTool {
    pub name: String,
    pub description: String,
    /// A program and its arguments, which no shell sees. `{NAME}` stands for a parameter.
    pub command: Vec<String>,
    /// What each is for, by name. All are required strings.
    #[serde(default)]
    pub parameters: BTreeMap<String, String>,
}

/// One entry of `tools.hooks`: a command that runs at an event.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub struct Hook {
    pub event: HookEvent,
    /// A shell line.
    pub run: String,
    /// Globs of tool names; with none, every tool.
    #[serde(default, rename = "match")]
    pub tools: Vec<String>,
    pub timeout_seconds: Option<u64>,
}

/// When a hook runs.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "")]
pub enum HookEvent {
    PreTool,
    PostTool,
    SessionStart,
    SessionEnd,
}

impl ToolSettings {
    /// Fails if a custom tool or a hook cannot be used.
    pub(super) fn check(&self) -> Result<()> {
        for CustomTool { name, command, parameters, .. } in &self.custom {
            let is_plain = |name: &str| {
                !name.is_empty()
                    && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
            };
            for name in parameters.keys().chain([name]) {
                ensure!(is_plain(name), "the name `{name}` must be small letters, digits and `_`");
            }
            ensure!(
                command
                    .first()
                    .is_some_and(|program| !program.is_empty() && !program.contains('{')),
                "the `command` of {name} must start with a program, and not with a parameter"
            );
        }
        for hook in &self.hooks {
            ensure!(!hook.run.trim().is_empty(), "a hook's `run` is empty");
            Globs::new(&hook.tools)?;
        }
        Ok(())
    }
}

impl GuardSettings {
    /// Fails if a pattern is not a valid regular expression.
    pub(super) fn check(&self) -> Result<()> {
        self.secret_patterns.iter().try_for_each(|pattern| {
            Regex::new(pattern)
                .map(drop)
                .with_context(|| format!("`{pattern}` is not a valid pattern"))
        })
    }
}
