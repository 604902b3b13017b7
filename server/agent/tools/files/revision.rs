//! From a revision as a caller wrote it to a commit. Git is only ever given the commit's id.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::invalid;
use crate::dispatch::{ToolContext, ToolOutput};
use repo::{Buffers, RenamedSecrets, Revision, Snapshot};

pub struct RevisionArgument {
    pub commit: String,
    pub snapshot: Snapshot,
    pub hidden: RenamedSecrets,
}

impl RevisionArgument {
    /// Blobs and trees are refused, since they have no name that could be protected.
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

/// The answer where there is no history, which is no error. `data` is an object.
pub fn no_repository(mut data: Value) -> ToolOutput {
    const NOTE: &str = "the workspace is not in a git repository";
    data["is_repo"] = json!(false);
    data["truncated"] = json!(false);
    data["warnings"] = json!([NOTE]);
    ToolOutput::new(NOTE, data)
}
