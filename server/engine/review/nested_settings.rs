//! Warnings about settings files below the root, which are not read.

use anyhow::Result;

use super::paths::folders_above;
use base::config::REPOSITORY_FILE;
use base::path::RepoPath;
use repo::{Change, Content, Snapshot};

/// A warning for each such file in a folder above a changed file. Nothing is listed to find them.
pub async fn above_change(change: &Change) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for folder in folders_above(change.files.iter().map(|file| &file.path)) {
        if folder != RepoPath::default() {
            paths.push(RepoPath::new(format!("{folder}/{REPOSITORY_FILE}"))?);
        }
    }
    let contents = change.new.read_all(&paths).await?;
    // A protected path, or one behind a link, reads the same whether or not a file is there.
    let found =
        paths.iter().zip(contents).filter(|(_, content)| matches!(content, Content::Text(_)));
    Ok(found.map(|(path, _)| warning(path)).collect())
}

/// A warning for each such file that git does not ignore.
pub async fn anywhere(snapshot: &Snapshot) -> Result<Vec<String>> {
    let ending = format!("/{REPOSITORY_FILE}");
    let paths = snapshot.paths_where(|path| path.as_str().ends_with(&ending)).await?;
    Ok(paths.iter().map(warning).collect())
}

fn warning(path: &RepoPath) -> String {
    format!("{path} is not read; move its settings to {REPOSITORY_FILE} at the repository's root")
}
