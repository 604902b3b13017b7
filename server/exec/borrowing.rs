//! How the user's ignored files get into a checkout: installed packages as links, and small caches
//! and build output as copies, since programs write there.

use std::path::Path;

use crate::files::is_generated;
use crate::layout::{FileSource, FileSources, on_disk};
use base::path::{RepoPath, canonical};
use repo::Workspace;

const NODE_MODULES: &str = "node_modules";
/// An ignored folder with more files or bytes than these is linked, and so is read-only.
const MOST_FILES: usize = 2_000;
const MOST_BYTES: u64 = 32 << 20;
/// The most files of all ignored folders that are copied.
const MOST_FILES_IN_ALL: usize = 10_000;

/// Adds ignored paths of the user's to the sources of one checkout.
pub(crate) struct Borrower<'a> {
    workspace: &'a Workspace,
    checkout: &'a Path,
    files_left: usize,
}

/// What an ignored folder is to a package manager.
#[derive(PartialEq)]
enum FolderKind {
    /// It holds installed packages, some of which may be links to the project's own.
    Packages,
    /// An installed package, or a package manager's store.
    Installed,
    /// Anything else, such as a cache or build output.
    Other,
}

impl<'a> Borrower<'a> {
    /// A borrower for the checkout in the folder `checkout`.
    pub fn new(workspace: &'a Workspace, checkout: &'a Path) -> Self {
        Self { workspace, checkout, files_left: MOST_FILES_IN_ALL }
    }

    /// Adds one ignored path.
    ///
    /// A monorepo's packages find each other through links among the installed ones. Those must
    /// lead to the checkout's version of a package, so such a folder is added entry by entry.
    pub fn borrow(&mut self, path: RepoPath, sources: &mut FileSources) {
        let root = &self.workspace.repository.root;
        let file = path.under(root);
        if file.is_symlink() {
            let target = canonical(&file);
            let own = RepoPath::within(root, &target)
                .ok()
                .filter(|own| !own.folders().any(|folder| folder == NODE_MODULES));
            let target = own.map_or(target, |own| own.under(self.checkout));
            sources.insert(path, FileSource::Link(target));
            return;
        }
        let kind = if file.is_dir() { kind_of(&file) } else { FolderKind::Installed };
        if kind == FolderKind::Packages {
            entries(root, &path).for_each(|inner| self.borrow(inner, sources));
        } else if path.file_name() == "__pycache__" {
            // Bytecode is tied to the time of the user's file, so it is of no use here.
        } else if kind == FolderKind::Other
            && let Some(files) = self.files_of_small_folder(&path)
        {
            self.files_left -= files.len();
            for file in files {
                self.borrow(file, sources);
            }
        } else if kind == FolderKind::Other && is_cache(&path) {
            // A program makes a cache anew if there is none, and fails on one that is read-only.
        } else if let Some(source) = on_disk(self.workspace, &path) {
            sources.insert(path, source);
        }
    }

    /// All files and links in a folder, unless they are too many or too large, or it holds a
    /// repository or installed packages.
    fn files_of_small_folder(&self, folder: &RepoPath) -> Option<Vec<RepoPath>> {
        let root = &self.workspace.repository.root;
        let mut open = vec![folder.clone()];
        let mut files = Vec::new();
        let mut bytes = 0;
        while let Some(folder) = open.pop() {
            for path in entries(root, &folder) {
                let place = path.under(root);
                let found = place.symlink_metadata().ok()?;
                if path.file_name() == ".git" || is_generated(&place) {
                    return None;
                } else if found.is_dir() {
                    open.push(path);
                } else if !self.workspace.policy.is_protected(&path) {
                    bytes += found.len();
                    files.push(path);
                }
                if files.len() > MOST_FILES.min(self.files_left) || bytes > MOST_BYTES {
                    return None;
                }
            }
        }
        Some(files)
    }
}

fn kind_of(folder: &Path) -> FolderKind {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let parent = folder.parent().unwrap_or(folder);
    let is_composers = |folder: &Path| folder.join("composer").join("autoload_real.php").exists();
    if name == NODE_MODULES || is_composers(folder) {
        FolderKind::Packages
    } else if parent.ends_with(NODE_MODULES) {
        match &*name {
            ".bin" | ".pnpm" | ".store" | ".bun" | ".deno" => FolderKind::Installed,
            _ if name.starts_with('.') => FolderKind::Other,
            _ if name.starts_with('@') => FolderKind::Packages,
            _ => FolderKind::Installed,
        }
    } else if is_composers(parent) {
        // The autoloader and the programs find the project from where they are, so their files are
        // copied. Every other folder is a maker's, and holds its packages.
        FolderKind::Packages
    } else if folder.ancestors().nth(2).is_some_and(is_composers) {
        // A package's own program, such as Pest, would likewise load the user's code through a link.
        let manifest = std::fs::read_to_string(folder.join("composer.json")).unwrap_or_default();
        if manifest.contains("\"bin\"") { FolderKind::Packages } else { FolderKind::Installed }
    } else if folder.ancestors().nth(3).is_some_and(is_composers) {
        if name == "bin" { FolderKind::Other } else { FolderKind::Installed }
    } else if is_generated(folder)
        || folder.join("pyvenv.cfg").exists()
        || parent.parent().is_some_and(|above| above.ends_with(NODE_MODULES))
    {
        FolderKind::Installed
    } else {
        FolderKind::Other
    }
}

fn is_cache(path: &RepoPath) -> bool {
    let name = path.file_name();
    name.starts_with('.') && (name.ends_with("cache") || name.starts_with(".vite"))
}

fn entries(root: &Path, folder: &RepoPath) -> impl Iterator<Item = RepoPath> + use<> {
    let found = folder.under(root).read_dir().into_iter().flatten().flatten();
    let folder = folder.clone();
    found.filter_map(move |entry| folder.child(&entry.file_name()))
}
