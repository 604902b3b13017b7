//! Plans the file system of one command in namespaces.

use std::path::{Path, PathBuf};

use super::readable_paths::ReadablePaths;
use super::special_paths::SpecialPaths;
use super::{CodeLocation, SandboxInputs};
use crate::helper::messages::{HELD_FOLDER, Mount, MountOverride, Mounts};
use base::path::canonical;

const TMP: &str = "/tmp";

/// The mounts of a command that may read `readable_paths` and write `writable`.
pub fn plan(
    readable_paths: &ReadablePaths,
    writable: &[PathBuf],
    inputs: &SandboxInputs<'_>,
) -> Mounts {
    let SandboxInputs { root, location, special_paths, .. } = *inputs;
    let mut mounts = Mounts::new();
    mounts.extend(
        readable_paths.aliases.iter().map(|link| (link.clone(), Mount::Link(canonical(link)))),
    );
    mounts.extend(readable_paths.readable.iter().map(|path| (path.clone(), Mount::ReadOnly)));
    mounts.extend(readable_paths.hidden.iter().map(|path| (path.clone(), Mount::Empty)));
    mounts.extend(writable.iter().map(|path| (path.clone(), Mount::Writable(path.clone()))));
    match location {
        CodeLocation::Disk => {}
        CodeLocation::Overlay { overlay, .. } => {
            mounts.insert(root.to_owned(), overlay.mount());
        }
        CodeLocation::Copy { code, .. } => {
            // The copy's folder holds the links to neighbouring repositories.
            let read_only = code.parent().into_iter().chain([root]);
            mounts.extend(read_only.map(|path| (path.to_owned(), Mount::ReadOnly)));
        }
    }
    add_tmp(&mut mounts, inputs.tmp);
    if let Some(held) = inputs.held {
        mounts.insert(HELD_FOLDER.into(), Mount::Writable(held.to_owned()));
    }
    for (path, cover) in covers(special_paths, inputs) {
        // A command could otherwise move the path to where the next one finds it uncovered. An
        // overlay's folders cannot be renamed, and nothing can in a folder that is only read.
        let above = path.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
        let is_inside_cover = above.clone().any(|folder| {
            !matches!(
                mounts.get(folder),
                None | Some(Mount::Writable(_) | Mount::MountOverride(MountOverride::Pinned))
            )
        });
        for folder in above.filter(|_| matches!(location, CodeLocation::Disk) && !is_inside_cover) {
            mounts.entry(folder.to_owned()).or_insert(Mount::MountOverride(MountOverride::Pinned));
        }
        // One of the machine's own mounts, such as of the git folder, is read-only already.
        if cover != MountOverride::ReadOnly || mounts.get(&path) != Some(&Mount::ReadOnly) {
            mounts.insert(path, Mount::MountOverride(cover));
        }
    }
    mounts
}

/// The covers for the special paths, in the order of their paths. Of two for one path, the stricter
/// comes last.
fn covers(
    special_paths: &SpecialPaths,
    inputs: &SandboxInputs<'_>,
) -> Vec<(PathBuf, MountOverride)> {
    let mut covers = Vec::new();
    for path in special_paths.guarded.iter().filter(|_| inputs.held.is_some()) {
        covers.push((path.under(inputs.root), MountOverride::HeldCopy(path.clone())));
    }
    covers
        .extend(special_paths.read_only.iter().map(|path| (path.clone(), MountOverride::ReadOnly)));
    let redacted = special_paths.redacted.iter();
    covers.extend(redacted.map(|(path, text)| (path.clone(), MountOverride::Text(text.clone()))));
    covers.extend(special_paths.hidden.iter().map(|path| (path.clone(), MountOverride::Hidden)));
    covers.sort_by(|(first, _), (second, _)| first.cmp(second));
    covers
}

/// The folders that only lead to other mounts are read-only, so that nothing seems to be written
/// beside the workspace.
fn add_tmp(mounts: &mut Mounts, private: &Path) {
    let top_in_tmp = |path: &PathBuf| {
        let first = path.strip_prefix(TMP).ok()?.components().next()?;
        Some(Path::new(TMP).join(first))
    };
    for folder in mounts.keys().filter_map(top_in_tmp).collect::<Vec<_>>() {
        mounts.entry(folder).or_insert(Mount::Empty);
    }
    mounts.entry(TMP.into()).or_insert(Mount::Writable(private.to_owned()));
}
