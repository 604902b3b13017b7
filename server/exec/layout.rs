//! What belongs at each path of a checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio::task::spawn_blocking;

use crate::borrowing::Borrower;
use base::path::RepoPath;
use base::policy::DEPENDENCY_FOLDERS;
use repo::git::{EntryKind, Repository};
use repo::{Content, Revision, Snapshot, Workspace};

/// Each manifest, and the folder beside it that its dependencies are installed in.
const DEPENDENCIES: [(&str, &str); 2] =
    [("package.json", "node_modules"), ("composer.json", "vendor")];
/// The most bytes of ignored files that are copied where there is no sandbox.
const MOST_COPIED_BYTES: u64 = 4 << 30;

/// The source of each path in a checkout.
pub type FileSources = BTreeMap<RepoPath, FileSource>;

/// Where the content of one path in a checkout comes from.
#[derive(Clone, Debug)]
pub enum FileSource {
    /// A copy of the user's file.
    Disk,
    /// Bytes held in memory, such as an unsaved buffer's.
    Memory {
        /// The file's content.
        bytes: Arc<[u8]>,
        /// Whether the file is executable.
        is_executable: bool,
    },
    /// A file whose content git stores.
    Blob {
        /// The blob's id.
        id: String,
        /// Whether the file is executable.
        is_executable: bool,
    },
    /// A link whose target git stores.
    StoredLink {
        /// The id of the blob that holds the target.
        id: String,
    },
    /// A link to this path.
    Link(PathBuf),
}

/// The files of one snapshot, each with its source.
#[derive(Clone)]
pub struct CheckoutLayout(FileSources);

impl CheckoutLayout {
    /// Lists the snapshot's files, with its pending edits. In a working tree, those of `in_memory`
    /// come from the snapshot and not from the disk.
    pub async fn of(snapshot: &Snapshot, in_memory: &[RepoPath]) -> Result<Self> {
        let workspace = Arc::clone(snapshot.workspace());
        let repository = &snapshot.workspace().repository;
        match snapshot.base() {
            Revision::Index => return Ok(Self(stored(repository, None).await?).edited(snapshot)),
            Revision::Tree(tree) => {
                return Ok(Self(stored(repository, Some(tree)).await?).edited(snapshot));
            }
            Revision::WorkingTree => {}
        }
        let paths = repository.unignored_paths().await?.into_iter();
        let look = move || {
            paths.filter_map(|path| Some((path.clone(), on_disk(&workspace, &path)?))).collect()
        };
        let mut sources: FileSources = spawn_blocking(look).await?;
        for (path, content) in in_memory.iter().zip(snapshot.read_all(in_memory).await?) {
            if matches!(content, Content::Missing) {
                sources.remove(path);
            } else if let Some(bytes) = content.text().and_then(|text| text.encode())
                && (sources.contains_key(path) || !repository.is_ignored(path).await?)
            {
                let is_executable = crate::mirror::is_executable(&path.under(&repository.root));
                sources.insert(
                    path.clone(),
                    FileSource::Memory { bytes: bytes.into(), is_executable },
                );
            }
        }
        Ok(Self(sources))
    }

    /// The same files with the snapshot's pending edits.
    fn edited(mut self, snapshot: &Snapshot) -> Self {
        for (path, edit) in snapshot.pending().files() {
            self.replace(path, edit.after.as_ref().and_then(|text| text.encode()).as_deref());
        }
        self
    }

    /// Like [`Self::set`], but a file that is there keeps its mode.
    pub fn replace(&mut self, path: &RepoPath, bytes: Option<&[u8]>) {
        let is_executable = matches!(
            self.0.get(path),
            Some(
                FileSource::Blob { is_executable: true, .. }
                    | FileSource::Memory { is_executable: true, .. }
            )
        );
        self.set(path, bytes, is_executable);
    }

    /// The files of `old`. Those that did not change keep their source, so they are not rewritten.
    pub async fn rewound(self, snapshot: &Snapshot, old: &str) -> Result<Self> {
        let repository = &snapshot.workspace().repository;
        let mut sources = stored(repository, Some(old)).await?;
        if *snapshot.base() == Revision::WorkingTree {
            let differences = repository.diff_working_tree(old).await?;
            let moved: BTreeSet<_> = differences
                .values()
                .filter_map(|difference| difference.renamed_from.as_deref())
                .collect();
            sources.retain(|path, source| {
                let name = path.as_str().as_bytes();
                match self.0.get(path) {
                    _ if differences.contains_key(name) || moved.contains(name) => {}
                    Some(FileSource::Memory { .. }) => {}
                    Some(unchanged) => *source = unchanged.clone(),
                    // A sparse checkout leaves it out.
                    None => return false,
                }
                true
            });
        }
        Ok(Self(sources))
    }

    /// Puts a file with these bytes at `path`, or with none takes away what is there.
    pub fn set(&mut self, path: &RepoPath, bytes: Option<&[u8]>, is_executable: bool) {
        match bytes {
            Some(bytes) => self
                .0
                .insert(path.clone(), FileSource::Memory { bytes: bytes.into(), is_executable }),
            None => self.0.remove(path),
        };
    }

    /// The paths of its entries, in order.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.0.keys()
    }

    /// Whether the layout has an entry at this path.
    pub fn holds(&self, path: &RepoPath) -> bool {
        self.0.contains_key(path)
    }

    /// Adds what git does not hold and tools still need: installed packages and generated code.
    pub async fn with_dependencies(
        &self,
        workspace: &Arc<Workspace>,
        checkout: &Path,
    ) -> Result<FileSources> {
        let mut wanted = BTreeSet::from_iter(workspace.repository.ignored_paths().await?);
        for (manifest, folder) in DEPENDENCIES {
            let manifests = self.0.keys().filter(|path| path.file_name() == manifest);
            let folders = manifests.map(|path| Path::new(path.as_str()).with_file_name(folder));
            wanted.extend(folders.filter_map(|path| RepoPath::new(path).ok()));
        }
        let mut sources = self.0.clone();
        let workspace = Arc::clone(workspace);
        let checkout = checkout.to_owned();
        let borrow_all = move || {
            let mut borrower = Borrower::new(&workspace, &checkout);
            for path in wanted {
                if !workspace.policy.is_protected(&path) && is_free(&sources, &path) {
                    borrower.borrow(path, &mut sources);
                }
            }
            sources
        };
        Ok(spawn_blocking(borrow_all).await?)
    }
}

/// Replaces each link into the user's folder with a copy, for where no sandbox keeps a program from
/// writing through it. Installed packages go first, and build output is left out.
pub fn without_links_to(root: &Path, checkout: &Path, mut sources: FileSources) -> FileSources {
    let is_borrowed = |path: &RepoPath, source: &mut FileSource| match source {
        FileSource::Link(target) => *target == path.under(root),
        _ => false,
    };
    let mut open: Vec<_> = sources.extract_if(.., is_borrowed).map(|(path, _)| path).collect();
    open.sort_by_key(|path| {
        path.as_str().split('/').any(|part| DEPENDENCY_FOLDERS.contains(&part))
    });
    let mut room = MOST_COPIED_BYTES;
    while let Some(path) = open.pop() {
        let place = path.under(root);
        let Ok(found) = place.symlink_metadata() else { continue };
        let is_output = place.join("CACHEDIR.TAG").exists() && !place.join("pyvenv.cfg").exists();
        if let Ok(target) = place.read_link() {
            sources.insert(path, FileSource::Link(target));
        } else if found.is_file() && found.len() <= room {
            room -= found.len();
            sources.insert(path, FileSource::Disk);
        } else if !is_output && path.file_name() != ".git" && !checkout.starts_with(&place) {
            let entries = place.read_dir().into_iter().flatten().flatten();
            open.extend(entries.filter_map(|entry| path.child(&entry.file_name())));
        }
    }
    for source in sources.values_mut() {
        if let FileSource::Link(target) = source
            && let Ok(inside) = target.strip_prefix(root)
            && !target.starts_with(checkout)
        {
            *target = checkout.join(inside);
        }
    }
    sources
}

/// The files of a tree, or else of the index.
async fn stored(repository: &Repository, tree: Option<&str>) -> Result<FileSources> {
    let entries = match tree {
        Some(tree) => repository.tree_entries(tree, &[]).await?,
        None => repository.index_entries(&[]).await?,
    };
    let executables = repository.executables(tree).await?;
    let sources = entries.into_iter().map(|(path, entry)| {
        let source = match entry.kind {
            EntryKind::File => {
                FileSource::Blob { id: entry.id, is_executable: executables.contains(&path) }
            }
            EntryKind::Symlink => FileSource::StoredLink { id: entry.id },
            EntryKind::Submodule => FileSource::Link(path.under(&repository.root)),
        };
        (path, source)
    });
    Ok(sources.collect())
}

/// The source for a path on disk. Folders and large files are linked to, since copying them would
/// cost too much.
pub(crate) fn on_disk(workspace: &Workspace, path: &RepoPath) -> Option<FileSource> {
    let file = path.under(&workspace.repository.root);
    let metadata = file.symlink_metadata().ok()?;
    Some(if metadata.is_symlink() {
        FileSource::Link(file.read_link().ok()?)
    } else if metadata.is_file() && metadata.len() <= workspace.limits.file_bytes as u64 {
        FileSource::Disk
    } else {
        FileSource::Link(file)
    })
}

/// Whether nothing is at this path, above it or below it.
fn is_free(sources: &FileSources, path: &RepoPath) -> bool {
    let mut above =
        Path::new(path.as_str()).ancestors().filter_map(|above| RepoPath::new(above).ok());
    !above.any(|above| sources.contains_key(&above)) && !path.holds_any_of(sources)
}
