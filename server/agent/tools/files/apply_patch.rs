use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{paths, truncation};
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use base::policy::{Access, Effect};
use repo::patch::{FilePatch, Patch, PatchAction};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyPatch {
    /// A unified diff or a `*** Begin Patch` envelope, with paths from the root.
    patch: String,
    /// Check the patch, and write nothing.
    #[serde(default)]
    dry_run: bool,
}

#[async_trait]
impl Tool for ApplyPatch {
    const NAME: &'static str = "apply_patch";
    const DESCRIPTION: &'static str = "Adds, changes, moves and deletes files: all of them or none. \
                                       A hunk's old lines must match one place.";
    const EFFECT: Effect = Effect::Edits;

    /// A dry run needs the same, so that it fails where the real one would.
    async fn needs(&self, _: &ToolContext) -> Result<Vec<Access>> {
        Ok(Patch::parse(&self.patch)?.paths().cloned().map(Access::Write).collect())
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let patch = Patch::parse(&self.patch)?;
        paths::hide_renamed(context).await?;
        let patched = patch.applied_to(&context.snapshot).await?;
        if !self.dry_run {
            context.snapshot.adopt(&patched);
        }
        let (rows, files): (Vec<_>, Vec<_>) = patch.files.iter().map(describe).unzip();
        let data = json!({
            "dry_run": self.dry_run,
            "clean": true,
            "summary": rows.join("\n"),
            "affected_files": files,
            "warnings": patch.warnings,
        });
        let heading = if self.dry_run { "It would apply:" } else { "Applied:" };
        Ok(ToolOutput::new(
            format!("{heading}\n{}", truncation::rows(rows, &patch.warnings, "")),
            data,
        ))
    }
}

fn describe(FilePatch { path, action, .. }: &FilePatch) -> (String, Value) {
    let (letter, operation) = match action {
        PatchAction::Add { .. } => ('A', "add"),
        PatchAction::Update => ('M', "update"),
        PatchAction::Delete => ('D', "delete"),
        PatchAction::MoveTo(to) => {
            let data = json!({"path": to, "operation": "move", "old_path": path});
            return (format!("R {path} -> {to}"), data);
        }
    };
    (format!("{letter} {path}"), json!({"path": path, "operation": operation}))
}
