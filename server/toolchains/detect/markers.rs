//! The files whose presence shows that a folder uses some tool.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use base::path::RepoPath;
use base::text::Text;
use repo::{Content, Snapshot};

/// Each file's name, and a word that it must hold, if any.
pub type Markers = &'static [(&'static str, &'static str)];

/// The configuration files that were found.
pub type Manifests = BTreeMap<RepoPath, Arc<Text>>;

/// The first marker in `folder` or above it.
pub async fn find(
    snapshot: &Snapshot,
    markers: Markers,
    folder: &RepoPath,
) -> Result<Option<RepoPath>> {
    let folders = std::iter::once(folder.clone()).chain(folders_above(folder));
    let candidates =
        folders.flat_map(|it| markers.iter().filter_map(move |(name, _)| joined(&it, name)));
    let manifests = read(snapshot, candidates.collect()).await?;
    Ok(nearest(markers, folder, |path| manifests.get(path).cloned()))
}

pub async fn is_any_among(
    snapshot: &Snapshot,
    markers: Markers,
    files: &[RepoPath],
) -> Result<bool> {
    let named = files.iter().filter(|it| markers.iter().any(|(name, _)| *name == it.file_name()));
    let manifests = read(snapshot, named.cloned().collect()).await?;
    let mut folders = manifests.keys().filter_map(RepoPath::parent);
    Ok(folders.any(|it| nearest(markers, &it, |path| manifests.get(path).cloned()).is_some()))
}

pub fn nearest(
    markers: Markers,
    folder: &RepoPath,
    read: impl Fn(&RepoPath) -> Option<Arc<Text>>,
) -> Option<RepoPath> {
    let mentions = |text: &Text, word: &str| {
        let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        word.is_empty()
            || code
                .flat_map(|line| line.split(|it: char| !it.is_alphanumeric()))
                .any(|it| it == word)
    };
    std::iter::once(folder.clone()).chain(folders_above(folder)).find_map(|folder| {
        markers.iter().find_map(|(name, word)| {
            joined(&folder, name)
                .filter(|path| read(path).is_some_and(|text| mentions(&text, word)))
        })
    })
}

pub async fn read(snapshot: &Snapshot, paths: Vec<RepoPath>) -> Result<Manifests> {
    let contents = snapshot.read_all(&paths).await?;
    let present = paths.into_iter().zip(contents).filter_map(|(path, content)| match content {
        Content::Text(text) => Some((path, text)),
        // The tool follows a link to a shared configuration, although a snapshot does not.
        Content::Symlink => Some((path, Arc::new(Text::new("")))),
        _ => None,
    });
    Ok(present.collect())
}

/// Nearest first, down to the root.
pub fn folders_above(path: &RepoPath) -> impl Iterator<Item = RepoPath> {
    std::iter::successors(path.parent(), RepoPath::parent)
}

/// `None` for a path that is absolute or goes up.
pub fn joined(folder: &RepoPath, path: &str) -> Option<RepoPath> {
    RepoPath::new(Path::new(folder.as_str()).join(path)).ok()
}

/// A path for a command that runs in `folder`. The dot keeps it from being taken for an option.
pub fn argument(path: &RepoPath, folder: &RepoPath) -> Option<String> {
    Some(format!("./{}", path.below(folder)?))
}
