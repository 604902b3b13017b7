//! The `get_default_cwd` tool, which gives the folder that relative paths start from.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::{Audience, Tool, ToolContext, ToolEnvironment, ToolOutput};

/// The arguments of a call to `get_default_cwd`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetDefaultCwd {}

/// The workspace and its default folder. `set_default_cwd` gives the same.
#[derive(Serialize)]
struct DefaultCwdResult {
    /// The absolute path of the root.
    workspace: String,
    /// From the root.
    default_cwd: String,
}

#[async_trait]
impl Tool for GetDefaultCwd {
    const NAME: &'static str = "get_default_cwd";
    const DESCRIPTION: &'static str = "Gives the folder that relative paths start from.";
    const AUDIENCE: Audience = Audience::Clients;

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        Ok(describe(context.environment()?))
    }
}

/// Builds the output that names the default folder.
pub fn describe(environment: &ToolEnvironment) -> ToolOutput {
    let result = DefaultCwdResult {
        workspace: environment.workspace.repository.root.to_string_lossy().into_owned(),
        default_cwd: default_folder(environment),
    };
    ToolOutput::new(result.default_cwd.clone(), json!(result))
}

/// The folder that relative paths start from, with `.` for the root.
pub fn default_folder(environment: &ToolEnvironment) -> String {
    let folder = environment.folder.lock();
    if folder.as_str().is_empty() { "." } else { folder.as_str() }.to_owned()
}
