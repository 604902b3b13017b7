//! The file system that bubblewrap builds for one command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::reach::Reach;
use crate::base::path::{RepoPath, canonical};
use crate::base::policy::DEPENDENCY_FOLDERS;
use crate::exec::overlay::Overlay;
use crate::workspace::Workspace;

/// In the order of their paths, which puts each after the one that it lies in.
#[derive(Clone, Default)]
pub struct Mounts(BTreeMap<PathBuf, Mount>);

#[derive(Clone, Copy, PartialEq)]
pub enum Mount {
    ReadOnly,
    Writable,
    /// Writable, and a mount only so that it cannot be renamed.
    Pinned,
    EmptyFile,
    EmptyFolder,
    Link,
}

impl Mounts {
    pub fn of(reach: &Reach) -> Self {
        let mut mounts = Self::default();
        mounts.add(&reach.aliases, Mount::Link);
        mounts.add(&reach.readable, Mount::ReadOnly);
        mounts.add(reach.hidden.iter().filter(|path| path.is_file()), Mount::EmptyFile);
        mounts.add(reach.hidden.iter().filter(|path| path.is_dir()), Mount::EmptyFolder);
        mounts
    }

    pub fn add(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>, mount: Mount) {
        self.0.extend(paths.into_iter().map(|path| (path.as_ref().to_owned(), mount)));
    }

    /// Covers the protected paths that exist now, ignored or not.
    pub fn protecting(mut self, workspace: &Workspace, root: &Path) -> Self {
        let is_protected = |path: &Path| {
            RepoPath::within(root, path).is_ok_and(|path| workspace.policy.is_protected(&path))
        };
        let mut open = vec![root.to_owned()];
        while let Some(folder) = open.pop() {
            let entries = std::fs::read_dir(&folder);
            // A command could make it readable again.
            if entries.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
                self.pin(root, folder, Mount::EmptyFolder);
            }
            for entry in entries.into_iter().flatten().flatten() {
                let (path, name) = (entry.path(), entry.file_name());
                let Some(kind) = entry.file_type().ok().filter(|it| !it.is_symlink()) else {
                    continue;
                };
                if name == ".git" || name == ".secondlook" {
                    self.pin(root, path, Mount::ReadOnly);
                } else if kind.is_dir() && is_protected(&path) {
                    self.pin(root, path, Mount::EmptyFolder);
                } else if kind.is_dir() {
                    open.extend((!is_generated(&path)).then_some(path));
                } else if !kind.is_file() || is_protected(&path) {
                    // A socket or a pipe leads to a process outside.
                    self.pin(root, path, Mount::EmptyFile);
                }
            }
        }
        self
    }

    /// For an overlay, whose folders cannot be renamed, and for a folder that is only read. A pin
    /// would bring the user's own folder back, writable.
    pub fn unpinned(mut self) -> Self {
        self.0.retain(|_, mount| *mount != Mount::Pinned);
        self
    }

    /// `blank` is an empty file. `overlay` goes over the folder beside it.
    pub fn arguments(&self, blank: &Path, overlay: Option<(&Overlay, &Path)>) -> Vec<OsString> {
        let (mut arguments, mut sealed) = (Vec::<OsString>::new(), vec![Path::new("/")]);
        for (path, mount) in &self.0 {
            if let Some((overlay, root)) = overlay.filter(|(_, root)| path == root) {
                arguments.extend(overlay.arguments(root));
                continue;
            }
            let (option, source) = match mount {
                Mount::ReadOnly => ("--ro-bind-try", Some(path.clone())),
                Mount::Writable | Mount::Pinned => ("--bind", Some(path.clone())),
                Mount::Link => ("--symlink", Some(canonical(path))),
                Mount::EmptyFile => ("--ro-bind", Some(blank.to_owned())),
                Mount::EmptyFolder => {
                    sealed.push(path);
                    ("--tmpfs", None)
                }
            };
            arguments.push(option.into());
            arguments.extend(source.into_iter().chain([path.clone()]).map(OsString::from));
        }
        // Last, since the places of later mounts are made in them.
        arguments.extend(sealed.into_iter().flat_map(|it| ["--remount-ro".into(), it.into()]));
        arguments
    }

    /// The folders above it become mount points, which cannot be renamed. A command could otherwise
    /// move the path to where the next one finds it uncovered.
    fn pin(&mut self, root: &Path, path: PathBuf, mount: Mount) {
        for folder in path.ancestors().skip(1).take_while(|it| it.starts_with(root)) {
            self.0.entry(folder.to_owned()).or_insert(Mount::Pinned);
        }
        self.0.insert(path, mount);
    }
}

/// These are large, and their `.pem` files are public certificates that programs need.
fn is_generated(folder: &Path) -> bool {
    DEPENDENCY_FOLDERS.iter().any(|name| folder.ends_with(name))
        || folder.ends_with("target") && folder.join("CACHEDIR.TAG").exists()
}
