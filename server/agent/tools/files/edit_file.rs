//! The `edit_file` tool, which replaces one quoted piece of a file.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{invalid, paths};
use crate::dispatch::{Audience, Tool, ToolContext, ToolOutput};
use base::path::RepoPath;
use base::policy::{Access, Effect};
use base::secrets::Redacted;
use base::text::accent_mismatch;
use base::tool_error::{ErrorCode, ToolError};
use repo::{keep_credentials_covered, listing, pictures, quote};

/// The arguments of a call to `edit_file`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditFile {
    path: String,
    /// Code that occurs exactly once in the file, without line numbers.
    old: String,
    new: String,
}

/// Where the new code is. Lines count from 1, and the last is included.
#[derive(Serialize)]
struct EditFileResult<'a> {
    path: &'a RepoPath,
    start_line: usize,
    end_line: usize,
}

#[async_trait]
impl Tool for EditFile {
    const NAME: &'static str = "edit_file";
    const DESCRIPTION: &'static str = "Replaces one piece of an existing file.";
    const AUDIENCE: Audience = Audience::Everyone;
    const EFFECT: Effect = Effect::Edits;

    async fn written_lines(&self, context: &ToolContext) -> Result<Vec<String>> {
        super::added_lines::by_replacement(context, &self.path, &self.old, &self.new).await
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        Ok(vec![Access::Write(context.path(&self.path)?)])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let path = paths::locate(context, &self.path).await?;
        let text = paths::text(&context.snapshot, &path, "use write_file").await?;
        let failure = |message: String| ToolError::new(ErrorCode::PatchFailed, message);
        let (range, new) = if text.as_str().trim().is_empty() && self.old.trim().is_empty() {
            (0..text.as_str().len(), self.new)
        } else {
            ensure!(!self.old.trim().is_empty(), invalid("`old` must hold some code"));
            match &quote::locate(&text, &self.old)[..] {
                [found] => quote::substitute(&text, found, &self.old, &self.new),
                [] => {
                    let shown = Redacted::of(&text).text;
                    let mut lines = self.old.lines().map(str::trim);
                    let advice = lines.find_map(|line| accent_mismatch(shown.as_str(), line));
                    let advice = advice.unwrap_or("read the file again and copy the code exactly");
                    bail!(failure(format!("`old` is not in {path}; {advice}")))
                }
                several => bail!(failure(format!(
                    "`old` is in {path} {} times; include more lines around it",
                    several.len()
                ))),
            }
        };
        let edited = Arc::new(text.edited([(range.clone(), new.as_str())]));
        ensure!(edited != text, invalid("that would change nothing"));
        keep_credentials_covered(&text, &edited)?;
        let lines = edited.lines_of(&(range.start..range.start + new.len()));
        let view = pictures::redacted_without(&path, &edited);
        context.snapshot.edit(&path, edited).await?;
        let excerpt: String =
            listing::numbered(&view, lines.start.saturating_sub(2)..lines.end + 2).collect();
        let result =
            EditFileResult { path: &path, start_line: lines.start + 1, end_line: lines.end };
        Ok(ToolOutput::new(format!("Edited {path}. It now reads:\n{excerpt}"), json!(result)))
    }
}
