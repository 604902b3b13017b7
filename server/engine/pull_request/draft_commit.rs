//! Turns a draft's pending edits into a commit.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use base::path::RepoPath;
use repo::git::StoredFile;
use repo::{Buffers, ChangeSet, Content, Revision, Snapshot};

/// Commits the pending edits on top of `parent`, and returns the commit and its edits. It moves no
/// branch.
pub(crate) async fn commit_edits(
    draft: &Snapshot,
    parent: &str,
    message: &str,
) -> Result<(String, ChangeSet)> {
    let repository = &draft.workspace().repository;
    let edits = committable(draft, parent).await?;
    let executables = repository.executables(Some(parent)).await?;
    let files = edits.files().iter().map(|(path, edit)| StoredFile {
        path: path.clone(),
        bytes: edit.after.as_ref().and_then(|text| text.encode()),
        is_raw: edit.before.is_none(),
        is_executable: edits
            .mode_of(path)
            .map_or(executables.contains(path), |mode| mode & 0o100 != 0),
    });
    let index = repository.index_of(parent).await?;
    index.put(&files.collect::<Vec<_>>()).await?;
    let commit = repository.commit_tree(&index.tree().await?, parent, message).await?;
    Ok((commit, edits))
}

/// The pending edits, against the files of `head`.
async fn committable(draft: &Snapshot, head: &str) -> Result<ChangeSet> {
    let repository = &draft.workspace().repository;
    let head = Snapshot::new(draft.workspace(), Revision::Tree(head.to_owned()), Buffers::new());
    let edits = draft.pending();
    let mut committed = BTreeMap::new();
    let paths: Vec<_> = edits.files().keys().collect();
    let attributes = repository.attributes_on_disk(&paths).await?;
    for path in paths {
        let is_filtered =
            attributes.get(path.as_str()).is_some_and(|file| file.filtered || file.encoded);
        ensure!(!is_filtered, "git stores {path} through a filter, so a person has to commit it");
        let folders: Vec<_> = std::iter::successors(path.parent(), RepoPath::parent).collect();
        let is_foreign = |content: &Content| matches!(content, Content::Folder | Content::Symlink);
        ensure!(
            !head.read_all(&folders).await?.iter().any(is_foreign),
            "{path} is in a submodule, or behind a link"
        );
        let text = head.read(path).await?.into_text(path)?;
        ensure!(
            text.is_some() || !repository.is_ignored(path).await?,
            "the edit needs {path}, which git ignores"
        );
        committed.insert(path, text);
    }
    let edits = edits.rebase(|path| Ok(committed[path].clone()));
    let edits = edits.context("the edit cannot be told from uncommitted work in the checkout")?;
    ensure!(!edits.is_empty(), "the edit only undoes uncommitted work in the checkout");
    Ok(edits)
}
