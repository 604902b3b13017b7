//! From a revision as a caller wrote it to a commit. Git is only ever given the commit's id.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::invalid;
use crate::dispatch::{ToolContext, ToolOutput};
use repo::{Buffers, RenamedSecrets, Revision, Snapshot};

/// The commit that a caller named, ready to be read.
pub struct RevisionArgument {
    /// The commit's full id.
    pub commit: String,
    /// The commit's files.
    pub snapshot: Snapshot,
    /// The other names that protected files have had.
    pub hidden: RenamedSecrets,
}

impl RevisionArgument {
    /// Resolves a revision to a commit. Blobs and trees are refused, since they have no name that
    /// could be protected.
    pub async fn named(context: &ToolContext, written: &str) -> Result<Self> {
        let workspace = context.snapshot.workspace();
        let is_plain = !written.starts_with('-') && !written.contains(char::is_control);
        ensure!(is_plain, invalid(format!("{written:?} is not a revision")));
        let commit = workspace.repository.commit(written).await?;
        let hidden = RenamedSecrets::with_history(workspace, &commit).await?;
        let snapshot = Snapshot::new(workspace, Revision::Tree(commit.clone()), Buffers::new());
        hidden.apply_to(&snapshot);
        Ok(Self { commit, snapshot, hidden })
    }
}

/// A git tool's result outside a repository.
#[derive(Serialize)]
struct NoRepositoryResult<T> {
    #[serde(flatten)]
    empty: T,
    is_repo: bool,
    truncated: bool,
    warnings: [&'static str; 1],
}

/// The answer where there is no history, which is no error. `empty` must serialize as an object.
pub fn no_repository(empty: impl Serialize) -> ToolOutput {
    const NOTE: &str = "the workspace is not in a git repository";
    let result = NoRepositoryResult { empty, is_repo: false, truncated: false, warnings: [NOTE] };
    ToolOutput::new(NOTE, json!(result))
}
