use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::path::RepoPath;
use crate::base::policy::{Access, Effect};
use crate::base::secrets::{self, Redacted};
use crate::base::text::Text;
use crate::gate::{Output, Tool, ToolContext};
use crate::workspace::{listing, quote};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditFile {
    path: RepoPath,
    /// Code that occurs exactly once in the file, without line numbers.
    old: String,
    new: String,
}

#[async_trait]
impl Tool for EditFile {
    const NAME: &'static str = "edit_file";
    const DESCRIPTION: &'static str = "Replaces one piece of an existing file.";
    const EFFECT: Effect = Effect::Edits;

    async fn needs(&self, _: &ToolContext) -> Result<Vec<Access>> {
        Ok(vec![Access::Write(self.path.clone())])
    }

    async fn run(self, context: &ToolContext) -> Result<Output> {
        let path = context.target(&self.path)?;
        let text = context.snapshot.read(&path).await?.into_text(&path)?;
        let text = text.with_context(|| format!("{path} does not exist; use write_file"))?;
        let (range, new) = if text.as_str().trim().is_empty() && self.old.trim().is_empty() {
            (0..text.as_str().len(), self.new)
        } else {
            ensure!(!self.old.trim().is_empty(), "`old` must hold some code");
            match &quote::locate(&text, &self.old)[..] {
                [found] => quote::substitute(&text, found, &self.old, &self.new),
                [] => {
                    bail!("`old` is not in {path}; read the file again and copy the code exactly")
                }
                several => {
                    bail!(
                        "`old` is in {path} {} times; include more lines around it",
                        several.len()
                    )
                }
            }
        };
        let edited = Arc::new(text.edited([(range.clone(), new.as_str())]));
        ensure!(edited != text, "that would change nothing");
        let lines = edited.lines_of(&(range.start..range.start + new.len()));
        let view = Redacted::of(&edited).text;
        ensure!(
            !uncovers_credential(&text, &view),
            "that would uncover a hidden credential; remove the value, or leave its line alone"
        );
        context.snapshot.edit(&path, edited).await?;
        let result: String =
            listing::numbered(&view, lines.start.saturating_sub(2)..lines.end + 2).collect();
        Ok(Output::text(format!("Edited {path}. It now reads:\n{result}")))
    }
}

/// A password is known by the name beside it, so renaming that would show it to the model.
fn uncovers_credential(before: &Arc<Text>, shown_after: &Text) -> bool {
    let shown_before = Redacted::of(before).text;
    secrets::find(before.as_str()).into_iter().any(|credential| {
        let value = &before.as_str()[credential.range];
        shown_after.as_str().contains(value) && !shown_before.as_str().contains(value)
    })
}
