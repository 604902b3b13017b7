//! The `apply_patch` tool, which changes several files at once, or none.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{paths, truncation};
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use base::path::RepoPath;
use base::policy::{Access, Effect};
use repo::patch::{FilePatch, Patch, PatchAction};

/// The arguments of a call to `apply_patch`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyPatch {
    /// A unified diff or a `*** Begin Patch` envelope, with paths from the root.
    patch: String,
    /// Check the patch, and write nothing.
    #[serde(default)]
    dry_run: bool,
}

/// What a patch changed or, in a dry run, would change.
#[derive(Serialize)]
struct ApplyPatchResult<'a> {
    dry_run: bool,
    /// Always true, since a patch that does not apply is an error.
    clean: bool,
    /// A line for each file.
    summary: String,
    affected_files: Vec<AffectedFile<'a>>,
    warnings: &'a [String],
}

/// One file of a patch.
#[derive(Serialize)]
struct AffectedFile<'a> {
    path: &'a RepoPath,
    #[serde(flatten)]
    operation: Operation<'a>,
}

/// What a patch does to a file.
#[derive(Serialize)]
#[serde(tag = "operation", rename_all = "lowercase")]
enum Operation<'a> {
    Add,
    Update,
    Delete,
    Move { old_path: &'a RepoPath },
}

#[async_trait]
impl Tool for ApplyPatch {
    const NAME: &'static str = "apply_patch";
    const DESCRIPTION: &'static str = "Adds, changes, moves and deletes files: all of them or none. \
                                       A hunk's old lines must match one place.";
    const EFFECT: Effect = Effect::Edits;

    /// A dry run needs the same, so that it fails where the real one would.
    async fn written_lines(&self, context: &ToolContext) -> Result<Vec<String>> {
        super::added_lines::by_patch(context, &self.patch).await
    }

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
        let affected_files: Vec<_> = patch.files.iter().map(AffectedFile::of).collect();
        let rows: Vec<_> = affected_files.iter().map(AffectedFile::to_text).collect();
        let result = ApplyPatchResult {
            dry_run: self.dry_run,
            clean: true,
            summary: rows.join("\n"),
            affected_files,
            warnings: &patch.warnings,
        };
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}

impl ApplyPatchResult<'_> {
    fn to_text(&self) -> String {
        let heading = if self.dry_run { "It would apply:" } else { "Applied:" };
        let rows = self.affected_files.iter().map(AffectedFile::to_text);
        format!("{heading}\n{}", truncation::rows(rows, self.warnings, ""))
    }
}

impl<'a> AffectedFile<'a> {
    fn of(FilePatch { path, action, .. }: &'a FilePatch) -> Self {
        match action {
            PatchAction::Add { .. } => Self { path, operation: Operation::Add },
            PatchAction::Update => Self { path, operation: Operation::Update },
            PatchAction::Delete => Self { path, operation: Operation::Delete },
            PatchAction::MoveTo(to) => {
                Self { path: to, operation: Operation::Move { old_path: path } }
            }
        }
    }

    fn to_text(&self) -> String {
        let path = self.path;
        match self.operation {
            Operation::Add => format!("A {path}"),
            Operation::Update => format!("M {path}"),
            Operation::Delete => format!("D {path}"),
            Operation::Move { old_path } => format!("R {old_path} -> {path}"),
        }
    }
}
