use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetDefaultCwd {}

#[async_trait]
impl Tool for GetDefaultCwd {
    const NAME: &'static str = "get_default_cwd";
    const DESCRIPTION: &'static str = "Gives the folder that relative paths start from.";

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        Ok(describe(context.desk()?))
    }
}

pub fn describe(desk: &ToolEnvironment) -> ToolOutput {
    let (root, folder) = (desk.workspace.repository.root.to_string_lossy(), default_folder(desk));
    ToolOutput::new(folder.clone(), json!({"workspace": root, "default_cwd": folder}))
}

pub fn default_folder(desk: &ToolEnvironment) -> String {
    let folder = desk.folder.lock();
    if folder.as_str().is_empty() { "." } else { folder.as_str() }.to_owned()
}
