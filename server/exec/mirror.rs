//! Makes a folder hold just the given files, leaving alone those that are right already.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::task::spawn_blocking;

use crate::layout::{FileSource, FileSources};
use base::path::RepoPath;
use base::store;
use repo::git::{Blob, Repository};

const VERSION: u32 = 1;
/// A larger file is copied without passing through memory whole.
const HELD_BYTES: usize = 16 << 20;

/// For each file, what it was made from and how it looked then. A program may have changed it
/// since.
type MirrorStamps = BTreeMap<RepoPath, (String, String)>;

/// A locked folder that is kept equal to a list of file sources.
pub struct Mirror {
    folder: PathBuf,
    stamps_file: PathBuf,
    /// Kept here, so that it is held until even a cancelled update has stopped writing.
    _lock: File,
}

/// An update between its steps.
#[derive(Default)]
struct Update {
    /// What each file is made from.
    origins: BTreeMap<RepoPath, String>,
    /// The paths to read from git, each with its blob id and whether it is executable, or `None`
    /// for a link.
    from_git: Vec<(RepoPath, String, Option<bool>)>,
    links: Vec<(RepoPath, PathBuf)>,
}

impl Mirror {
    /// A mirror in `folder`, which records its files' state in `stamps_file` and holds `lock`.
    pub fn new(folder: PathBuf, stamps_file: PathBuf, lock: File) -> Self {
        Self { folder, stamps_file, _lock: lock }
    }

    /// The folder that holds the files.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes the folder hold exactly `sources`.
    ///
    /// Links lead into the user's folders. They are removed first and come back last, so that
    /// nothing can be written through one.
    pub async fn update(
        self: &Arc<Self>,
        repository: &Repository,
        sources: FileSources,
    ) -> Result<()> {
        let mirror = Arc::clone(self);
        let root = repository.root.clone();
        let mut update = spawn_blocking(move || mirror.begin(&root, sources)).await??;

        let ids: Vec<_> = update.from_git.iter().map(|(_, id, _)| id.as_str()).collect();
        let mut written = Ok(());
        let mut large = Vec::new();
        let take = |index: usize, blob: Option<Blob>| {
            let (path, id, is_executable) = &update.from_git[index];
            let blob =
                blob.with_context(|| format!("git lacks the content of {path}; try `git fetch`"));
            let result = blob.and_then(|Blob { bytes, size }| {
                let Some(is_executable) = is_executable else {
                    update
                        .links
                        .push((path.clone(), String::from_utf8_lossy(&bytes).as_ref().into()));
                    return Ok(());
                };
                if size > HELD_BYTES as u64 {
                    large.push((path.clone(), id.clone(), *is_executable));
                    return Ok(());
                }
                self.write(path, &bytes, *is_executable)
            });
            if written.is_ok() {
                written = result;
            }
        };
        repository.read_blobs(&ids, HELD_BYTES, take).await?;
        written?;
        for (path, id, is_executable) in large {
            let target = create_anew(&path.under(&self.folder), is_executable);
            repository
                .copy_blob(&id, target.with_context(|| format!("cannot write {path}"))?)
                .await?;
        }

        let mirror = Arc::clone(self);
        spawn_blocking(move || mirror.finish(update)).await?
    }

    fn begin(&self, root: &Path, sources: FileSources) -> Result<Update> {
        let files = sources.iter().filter(|(_, source)| {
            !matches!(source, FileSource::Link(_) | FileSource::StoredLink { .. })
        });
        let files: HashSet<_> = files.map(|(path, _)| path.under(&self.folder)).collect();
        let folders = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
        if self.folder.is_symlink() {
            fs::remove_file(&self.folder)?;
        }
        fs::create_dir_all(&self.folder)?;
        prune(&self.folder, &files, &folders)?;

        let stamps: MirrorStamps =
            store::load(&self.stamps_file, VERSION).ok().flatten().unwrap_or_default();
        let mut update = Update::default();
        for (path, source) in sources {
            let mut is_stale = |origin: String| {
                let now = (origin.clone(), stamp(&path.under(&self.folder)));
                update.origins.insert(path.clone(), origin);
                stamps.get(&path) != Some(&now)
            };
            match source {
                FileSource::Link(target) => update.links.push((path, target)),
                FileSource::StoredLink { id } => update.from_git.push((path, id, None)),
                FileSource::Memory { bytes, is_executable } => {
                    self.write(&path, &bytes, is_executable)?;
                }
                FileSource::Blob { id, is_executable } => {
                    if is_stale(format!("{id} {is_executable}")) {
                        update.from_git.push((path, id, Some(is_executable)));
                    }
                }
                FileSource::Disk => {
                    let file = path.under(root);
                    // A program could not have read an unreadable file in its own place either.
                    if is_stale(stamp(&file))
                        && let Ok(source) = File::open(&file)
                    {
                        copy(source, &path.under(&self.folder), is_executable(&file))
                            .with_context(|| format!("cannot write {path}"))?;
                    }
                }
            }
        }
        Ok(update)
    }

    fn finish(&self, update: Update) -> Result<()> {
        for (path, target) in update.links {
            let place = path.under(&self.folder);
            if !place.ancestors().take_while(|folder| *folder != self.folder).any(Path::is_symlink)
                && !place.exists()
            {
                create_parent(&place)
                    .and_then(|()| link(&target, &place))
                    .with_context(|| format!("cannot link {path}"))?;
            }
        }
        let stamps = update.origins.into_iter().map(|(path, origin)| {
            let looks = stamp(&path.under(&self.folder));
            (path, (origin, looks))
        });
        store::save(&self.stamps_file, VERSION, &stamps.collect::<MirrorStamps>())
    }

    fn write(&self, path: &RepoPath, bytes: &[u8], executable: bool) -> Result<()> {
        write_if_different(&path.under(&self.folder), bytes, executable)
            .with_context(|| format!("cannot write {path}"))
    }
}

/// Writes a file unless it has this content and mode already. Equal content keeps its timestamp,
/// and other content gets a new one, which cargo relies on.
pub fn write_if_different(file: &Path, bytes: &[u8], executable: bool) -> io::Result<()> {
    if is_executable(file) == executable
        && file.metadata().is_ok_and(|metadata| metadata.len() == bytes.len() as u64)
        && fs::read(file).is_ok_and(|content| content == bytes)
    {
        return Ok(());
    }
    io::Write::write_all(&mut create_anew(file, executable)?, bytes)
}

fn copy(mut source: File, target: &Path, executable: bool) -> io::Result<()> {
    if source.metadata()?.len() > HELD_BYTES as u64 {
        return io::copy(&mut source, &mut create_anew(target, executable)?).map(drop);
    }
    let mut bytes = Vec::new();
    // A folder can be opened, but not read.
    match io::Read::read_to_end(&mut source, &mut bytes) {
        Ok(_) => write_if_different(target, &bytes, executable),
        Err(_) => Ok(()),
    }
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has modes"))]
fn create_anew(file: &Path, executable: bool) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if executable { 0o700 } else { 0o600 });
    drop(fs::remove_file(file));
    create_parent(file)?;
    options.write(true).create_new(true).open(file)
}

/// Removes every link, and whatever else is not wanted.
fn prune(folder: &Path, files: &HashSet<PathBuf>, folders: &HashSet<&Path>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_dir() && folders.contains(path.as_path()) {
            prune(&path, files, folders)?;
        } else if kind.is_dir() || kind.is_symlink() {
            // This removes a link itself, and follows none.
            fs::remove_dir_all(path)?;
        } else if !files.contains(&path) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// A text that changes when the file does. It is empty if there is no file.
pub fn stamp(file: &Path) -> String {
    let describe = |metadata: fs::Metadata| {
        // Unlike the time of modification, no program can set this one back.
        #[cfg(unix)]
        let time = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let time = metadata.modified().ok();
        format!("{} {time:?}", metadata.len())
    };
    file.symlink_metadata().map(describe).unwrap_or_default()
}

fn create_parent(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Whether the file's owner may execute it.
#[cfg(unix)]
pub fn is_executable(file: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    file.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0)
}

/// Always false, since only Unix has modes.
#[cfg(not(unix))]
pub fn is_executable(_file: &Path) -> bool {
    false
}

/// Creates a symbolic link at `place` that leads to `target`.
#[cfg(unix)]
pub fn link(target: &Path, place: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, place)
}

/// Creates a symbolic link at `place` that leads to `target`.
#[cfg(windows)]
pub fn link(target: &Path, place: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    let is_folder = place.with_file_name("").join(target).is_dir();
    if is_folder { symlink_dir(target, place) } else { symlink_file(target, place) }
}
