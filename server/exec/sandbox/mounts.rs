//! The file system that bubblewrap builds for one command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::reach::Reach;
use crate::base::path::{RepoPath, canonical};
use crate::base::policy::DEPENDENCY_FOLDERS;
use crate::workspace::Workspace;

/// In the order of their paths, which puts each after the one that it lies in.
#[derive(Clone, Default)]
pub struct Mounts(BTreeMap<PathBuf, Mount>);

#[derive(Clone, Copy, PartialEq)]
pub enum Mount {
    ReadOnly,
    Writable,
    /// It looks empty.
    Hidden,
    Link,
}

impl Mounts {
    pub fn of(reach: &Reach) -> Self {
        let mut mounts = Self::default();
        mounts.add(&reach.aliases, Mount::Link);
        mounts.add(&reach.readable, Mount::ReadOnly);
        mounts.add(&reach.hidden, Mount::Hidden);
        mounts
    }

    pub fn add(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>, mount: Mount) {
        self.0.extend(paths.into_iter().map(|path| (path.as_ref().to_owned(), mount)));
    }

    /// Hides the protected paths that exist now, ignored or not.
    pub fn protecting(mut self, workspace: &Workspace) -> Self {
        let root = &workspace.repository.root;
        let is_protected = |path: &Path| {
            RepoPath::new(path).is_ok_and(|path| workspace.policy.is_protected(&path))
        };
        let mut open = vec![root.clone()];
        while let Some(folder) = open.pop() {
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                let (path, name) = (entry.path(), entry.file_name());
                let Some(kind) = entry.file_type().ok().filter(|it| !it.is_symlink()) else {
                    continue;
                };
                if name == ".git" || name == ".secondlook" {
                    self.add([path], Mount::ReadOnly);
                } else if is_protected(path.strip_prefix(root).unwrap_or(&path)) {
                    // A mount point cannot be renamed, which would take the file out of its glob.
                    if !is_protected(Path::new(&name)) {
                        for folder in path.ancestors().skip(1).take_while(|it| it != root) {
                            self.0.entry(folder.to_owned()).or_insert(Mount::Writable);
                        }
                    }
                    self.add([path], Mount::Hidden);
                } else if kind.is_dir() && !is_generated(&path) {
                    open.push(path);
                }
            }
        }
        self
    }

    /// `blank` is an empty file.
    pub fn arguments(&self, blank: &Path) -> Vec<OsString> {
        let (mut arguments, mut sealed) = (Vec::<OsString>::new(), vec![Path::new("/")]);
        for (path, mount) in &self.0 {
            let (option, source) = match mount {
                Mount::ReadOnly => ("--ro-bind-try", Some(path.clone())),
                Mount::Writable => ("--bind", Some(path.clone())),
                Mount::Link => ("--symlink", Some(canonical(path))),
                Mount::Hidden if path.is_file() => ("--ro-bind", Some(blank.to_owned())),
                Mount::Hidden if path.is_dir() => {
                    sealed.push(path);
                    ("--tmpfs", None)
                }
                Mount::Hidden => continue,
            };
            arguments.push(option.into());
            arguments.extend(source.into_iter().chain([path.clone()]).map(OsString::from));
        }
        // Last, since the places of later mounts are made in them.
        arguments.extend(sealed.into_iter().flat_map(|it| ["--remount-ro".into(), it.into()]));
        arguments
    }
}

/// These are large, and their `.pem` files are public certificates that programs need.
fn is_generated(folder: &Path) -> bool {
    DEPENDENCY_FOLDERS.iter().any(|name| folder.ends_with(name))
        || folder.ends_with("target") && folder.join("CACHEDIR.TAG").exists()
}
