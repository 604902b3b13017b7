//! The `set_default_cwd` tool, which sets the folder that relative paths start from.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::existing_folder;
use super::get_default_cwd::describe;
use crate::dispatch::{Audience, Tool, ToolContext, ToolOutput};
use base::path::RepoPath;
use base::policy::{Access, Effect};

/// The arguments of a call to `set_default_cwd`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetDefaultCwd {
    /// From the root of the workspace.
    #[serde(default)]
    #[schemars(extend("default" = "."))]
    path: String,
}

#[async_trait]
impl Tool for SetDefaultCwd {
    const NAME: &'static str = "set_default_cwd";
    const DESCRIPTION: &'static str =
        "Sets the folder that relative paths start from, except those in a patch.";
    const AUDIENCE: Audience = Audience::Clients;
    const EFFECT: Effect = Effect::Steers;

    async fn needs(&self, _: &ToolContext) -> Result<Vec<Access>> {
        Ok(vec![Access::Read(RepoPath::new(&self.path)?)])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let folder = existing_folder(context, &RepoPath::new(&self.path)?)?;
        let environment = context.environment()?;
        *environment.folder.lock() = folder;
        Ok(describe(environment))
    }
}
