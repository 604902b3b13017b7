//! The content of changed protected files, for the local secret check and for nothing else.

use anyhow::Result;

use crate::git::Blob;
use crate::{CandidatePath, Snapshot};
use base::path::RepoPath;

/// A protected file that a change adds or edits. Its bytes must reach no model, report or log,
/// which is why it can be neither printed nor serialized.
pub struct ProtectedChange {
    /// Its name after the change.
    pub path: RepoPath,
    /// Whether git tracks it under this name now, and did not before.
    pub is_newly_tracked: bool,
    /// Its content before the change, under whatever name it had.
    pub old: Option<Blob>,
    /// Its content as git stores it, or would.
    pub new: Blob,
}

impl ProtectedChange {
    /// Reads both sides of a file. `None` if the change leaves no regular file there.
    pub(crate) async fn read(
        old: &Snapshot,
        new: &Snapshot,
        file: &CandidatePath,
    ) -> Result<Option<Self>> {
        let Some(mut content) = new.read_ignoring_protection(&file.path).await? else {
            return Ok(None);
        };
        // A filter such as git-crypt encrypts what is plain on disk.
        if file.attributes.filtered
            && content.is_whole()
            && let Ok(bytes) = new.workspace().repository.clean(&file.path, &content.bytes).await
        {
            content = Blob { size: bytes.len() as u64, bytes };
        }
        Ok(Some(Self {
            path: file.path.clone(),
            is_newly_tracked: file.difference.newly_tracked,
            old: old.read_ignoring_protection(file.old_path()).await?,
            new: content,
        }))
    }
}
