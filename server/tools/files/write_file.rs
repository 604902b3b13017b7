use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::path::RepoPath;
use crate::base::policy::{Access, Effect};
use crate::base::text::Text;
use crate::gate::{Output, Tool, ToolContext};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    path: RepoPath,
    content: String,
}

#[async_trait]
impl Tool for WriteFile {
    const NAME: &'static str = "write_file";
    const DESCRIPTION: &'static str = "Creates a new file. It never replaces an existing one.";
    const EFFECT: Effect = Effect::Edits;

    async fn needs(&self, _: &ToolContext) -> Result<Vec<Access>> {
        Ok(vec![Access::Write(self.path.clone())])
    }

    async fn run(self, context: &ToolContext) -> Result<Output> {
        let path = context.target(&self.path)?;
        let existing = context.snapshot.read(&path).await?.into_text(&path)?;
        ensure!(existing.is_none(), "{path} exists; change it with edit_file");
        context.snapshot.edit(&path, Text::new(self.content).into()).await?;
        Ok(Output::text(format!("Created {path}.")))
    }
}
