//! Which folder holds an application, and of which framework.

use std::path::Path;

use super::adapters::{FRAMEWORKS, Framework};
use crate::detect::markers::joined;
use base::path::RepoPath;
use base::policy::DEPENDENCY_FOLDERS;
use repo::Content;

/// Of several sub-folders, these are tried first.
const USUAL: [&str; 6] = ["backend", "server", "api", "app", "src", "web"];
/// An application in one of these is not what the repository is for.
const ASIDE: &str = "build demo dist doc docs example examples fixtures sample samples spec target \
    template templates test testdata tests tmp";
/// At each depth, so that a wide repository does not slow the start.
const MOST_FOLDERS: usize = 300;
const MARKER_BYTES: usize = 1 << 20;

/// Finds an application's folder and framework. With no `chosen` folder it tries the root, then the
/// folders in it, then theirs.
pub fn find(root: &Path, chosen: Option<&RepoPath>) -> Option<(RepoPath, &'static Framework)> {
    let identify = |folder: &RepoPath| Some((folder.clone(), framework_in(root, folder)?));
    if let Some(folder) = chosen {
        let found = identify(folder);
        if found.is_none() {
            tracing::warn!("`app.folder` is {folder}, which holds no application that is known");
        }
        return found;
    }
    let mut folders = vec![RepoPath::default()];
    for _ in 0..2 {
        if let Some(found) = folders.iter().find_map(identify) {
            return Some(found);
        }
        folders = folders
            .iter()
            .flat_map(|folder| sub_folders(root, folder))
            .take(MOST_FOLDERS)
            .collect();
    }
    folders.iter().find_map(identify)
}

fn framework_in(root: &Path, folder: &RepoPath) -> Option<&'static Framework> {
    let is_there = |&(name, word): &(&str, &str)| {
        let content = joined(folder, name).map(|path| Content::on_disk(root, &path, MARKER_BYTES));
        let text = content.as_ref().and_then(Content::text);
        text.is_some_and(|text| text.as_str().to_lowercase().contains(word))
    };
    FRAMEWORKS.iter().copied().find(|framework| framework.markers.iter().all(is_there))
}

fn sub_folders(root: &Path, folder: &RepoPath) -> Vec<RepoPath> {
    let entries = folder.under(root).read_dir().into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut names: Vec<_> =
        folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| {
        let mut skipped = ASIDE.split(' ').chain(DEPENDENCY_FOLDERS.iter().copied());
        !name.starts_with('.') && !skipped.any(|other| other.eq_ignore_ascii_case(name))
    });
    names.sort_by_cached_key(|name| {
        let rank = USUAL.iter().position(|usual| usual.eq_ignore_ascii_case(name));
        (rank.unwrap_or(USUAL.len()), name.clone())
    });
    names.iter().filter_map(|name| joined(folder, name)).collect()
}
