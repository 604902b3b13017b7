//! The `write_file` tool, which creates a file.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::paths;
use crate::dispatch::{Audience, Tool, ToolContext, ToolOutput};
use base::path::RepoPath;
use base::policy::{Access, Effect};
use base::text::Text;
use base::tool_error::{ErrorCode, ToolError};

/// The arguments of a call to `write_file`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    path: String,
    content: String,
}

/// The file that was created, and its size.
#[derive(Serialize)]
struct WriteFileResult<'a> {
    path: &'a RepoPath,
    bytes: usize,
}

#[async_trait]
impl Tool for WriteFile {
    const NAME: &'static str = "write_file";
    const DESCRIPTION: &'static str = "Creates a new file. It never replaces an existing one.";
    const AUDIENCE: Audience = Audience::Everyone;
    const EFFECT: Effect = Effect::Edits;

    async fn written_lines(&self, _context: &ToolContext) -> Result<Vec<String>> {
        Ok(vec![self.content.clone()])
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        Ok(vec![Access::Write(context.path(&self.path)?)])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let path = paths::locate(context, &self.path).await?;
        let existing = context.snapshot.read(&path).await?.into_text(&path)?;
        let taken = ToolError::new(
            ErrorCode::PatchFailed,
            format!("{path} exists; change it with edit_file"),
        );
        ensure!(existing.is_none(), taken);
        let result = WriteFileResult { path: &path, bytes: self.content.len() };
        context.snapshot.edit(&path, Text::new(self.content).into()).await?;
        Ok(ToolOutput::new(format!("Created {path}."), json!(result)))
    }
}
