//! The files whose presence shows that a folder uses some tool.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use base::path::RepoPath;
use base::text::Text;
use repo::{Content, Snapshot};

/// The files that show that a tool is in use: each file's name, and a word that it must hold, if
/// any. A word such as `[tool.mypy` stands for the heading of that section, or of one within it.
pub type Markers = &'static [(&'static str, &'static str)];

/// The texts of the configuration files that were found, by path.
pub type Manifests = BTreeMap<RepoPath, Arc<Text>>;

/// Finds the first marker file in `folder` or above it.
pub async fn find(
    snapshot: &Snapshot,
    markers: Markers,
    folder: &RepoPath,
) -> Result<Option<RepoPath>> {
    let folders = std::iter::once(folder.clone()).chain(folders_above(folder));
    let candidates = folders
        .flat_map(|folder| markers.iter().filter_map(move |(name, _)| joined(&folder, name)));
    let manifests = read(snapshot, candidates.collect()).await?;
    Ok(nearest(markers, folder, |path| manifests.get(path).cloned()))
}

/// Finds the first marker file in `folder` or above it, with `read` giving each file's text. A word
/// in a `#` comment line does not count.
pub fn nearest(
    markers: Markers,
    folder: &RepoPath,
    read: impl Fn(&RepoPath) -> Option<Arc<Text>>,
) -> Option<RepoPath> {
    let mentions = |text: &Text, word: &str| {
        let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        if word.starts_with('[') {
            return code.into_iter().any(|line| is_heading(line, word));
        }
        word.is_empty()
            || code
                .flat_map(|line| line.split(|character: char| !character.is_alphanumeric()))
                .any(|token| token == word)
    };
    std::iter::once(folder.clone()).chain(folders_above(folder)).find_map(|folder| {
        markers.iter().find_map(|(name, word)| {
            joined(&folder, name)
                .filter(|path| read(path).is_some_and(|text| mentions(&text, word)))
        })
    })
}

fn is_heading(line: &str, start: &str) -> bool {
    let plain = line.replace([' ', '\t', '"', '\''], "").replacen("[[", "[", 1);
    plain.strip_prefix(start).is_some_and(|rest| rest.starts_with([']', '.', '-']))
}

/// Reads those of `paths` that are text files. A link counts as an empty file.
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

/// The folders that hold `path`, from the nearest up to the root.
pub fn folders_above(path: &RepoPath) -> impl Iterator<Item = RepoPath> {
    std::iter::successors(path.parent(), RepoPath::parent)
}

/// Joins `path` to `folder`. `None` for a path that is absolute or goes up.
pub fn joined(folder: &RepoPath, path: &str) -> Option<RepoPath> {
    RepoPath::new(Path::new(folder.as_str()).join(path)).ok()
}

/// A path for a command that runs in `folder`. The dot keeps it from being taken for an option.
pub fn argument(path: &RepoPath, folder: &RepoPath) -> Option<String> {
    Some(format!("./{}", path.below(folder)?))
}
