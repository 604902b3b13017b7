//! From a path as a caller wrote it to the file that it names.

use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::dispatch::ToolContext;
use base::path::RepoPath;
use base::policy::Access;
use base::text::Text;
use base::tool_error::{ErrorCode, ToolError};
use repo::{RenamedSecrets, Snapshot};

/// The permissions needed to read these paths.
pub fn reading<'a>(
    context: &ToolContext,
    written: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<Access>> {
    written.into_iter().map(|path| context.path(path).map(Access::Read)).collect()
}

/// Resolves these paths from the default folder, without following links.
pub fn all<'a>(
    context: &ToolContext,
    written: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<RepoPath>> {
    written.into_iter().map(|path| context.path(path)).collect()
}

/// Resolves a path with links followed, and refuses a protected one.
pub async fn locate(context: &ToolContext, written: &str) -> Result<RepoPath> {
    hide_renamed(context).await?;
    let path = context.target(&context.path(written)?)?;
    ensure_unprotected(&context.snapshot, &path)?;
    Ok(path)
}

/// Tells the snapshot what protected files are now called. With a `ToolEnvironment`, the snapshot
/// is new with each call and does not know that yet.
pub async fn hide_renamed(context: &ToolContext) -> Result<()> {
    if context.environment().is_ok() {
        RenamedSecrets::now(context.snapshot.workspace()).await?.apply_to(&context.snapshot);
    }
    Ok(())
}

/// Fails if the path is protected in this snapshot.
pub fn ensure_unprotected(snapshot: &Snapshot, path: &RepoPath) -> Result<()> {
    ensure!(!snapshot.is_protected(path), protected(path));
    Ok(())
}

/// The error for a protected path.
pub fn protected(path: &RepoPath) -> ToolError {
    ToolError::new(
        ErrorCode::ProtectedPath,
        format!("{path} is a protected path, or was one before a rename"),
    )
}

/// Reads a text file. `advice` ends the error if there is no such file.
pub async fn text(snapshot: &Snapshot, path: &RepoPath, advice: &str) -> Result<Arc<Text>> {
    Ok(snapshot.read(path).await?.into_text(path)?.ok_or_else(|| missing(path, advice))?)
}

/// The error for a file that does not exist.
pub fn missing(path: &RepoPath, advice: &str) -> ToolError {
    ToolError::new(ErrorCode::NotFound, format!("{path} does not exist; {advice}"))
}
