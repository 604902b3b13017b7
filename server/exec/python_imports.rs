//! The variables that make Python import a project's packages from a copy, and not from the user's
//! folder.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

const PYTHONPATH: &str = "PYTHONPATH";
const HOOK_FOLDER: &str = "python-imports";

/// Writes the module that redirects editable installs, in the commands' cache folder.
pub(crate) fn write_hook(cache: &Path) -> io::Result<()> {
    let folder = cache.join(HOOK_FOLDER);
    std::fs::create_dir(&folder)?;
    std::fs::write(folder.join("sitecustomize.py"), include_str!("sitecustomize.py"))
}

/// Adds the variables for a command that runs in `folder`, inside the `copy` of `root`.
pub(crate) fn redirect(
    env: &mut BTreeMap<String, String>,
    cache: &Path,
    root: &Path,
    copy: &Path,
    folder: &Path,
) -> Result<()> {
    let given = env.get(PYTHONPATH).into_iter().flat_map(std::env::split_paths);
    let search = [cache.join(HOOK_FOLDER)].into_iter().chain(given).chain(own_folders(folder));
    // A path with the separator in it cannot be named there.
    let search = search.filter(|path| std::env::join_paths([path]).is_ok());
    let search = std::env::join_paths(search)?;
    let variables = [
        (PYTHONPATH, search.to_string_lossy()),
        ("SECONDLOOK_ORIGINAL", root.to_string_lossy()),
        ("SECONDLOOK_COPY", copy.to_string_lossy()),
    ];
    env.extend(variables.map(|(name, value)| (name.to_owned(), value.into_owned())));
    Ok(())
}

/// The folders that hold the packages of a Python project in `folder`, if there is one.
fn own_folders(folder: &Path) -> Vec<PathBuf> {
    let own = is_project(folder).then(|| folder.to_owned());
    own.into_iter().chain(has_packages_in_src(folder).then(|| folder.join("src"))).collect()
}

/// Whether a Python project in `folder` keeps its packages in `src`, which a copy then imports from.
pub fn has_packages_in_src(folder: &Path) -> bool {
    let is_module = |entry: std::fs::DirEntry| entry.path().extension() == Some("py".as_ref());
    is_project(folder)
        && folder.join("src").read_dir().is_ok_and(|all| !all.flatten().any(is_module))
}

fn is_project(folder: &Path) -> bool {
    ["pyproject.toml", "setup.py"].iter().any(|manifest| folder.join(manifest).exists())
}
