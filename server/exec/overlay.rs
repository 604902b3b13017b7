//! The two layers that are mounted over the user's folder: a snapshot's edits, and above them what
//! commands write.
//!
//! We write only the lower layer and commands only the upper, so we never write through a link of
//! theirs. Source files are taken out of the upper layer after each command, and build output
//! stays.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::helper::messages::Mount;
use crate::mirror::{is_executable, write_if_different};
use base::path::RepoPath;
use base::policy::DEPENDENCY_FOLDERS;
use base::process::{PrivateFolder, remove_folder, unlocked_entries};
use base::text::Text;
use repo::{Content, Snapshot};

/// The files that a command wrote in an overlay.
#[derive(Default)]
pub struct WrittenFiles {
    /// Each source file's new text, or `None` if it was deleted.
    pub files: BTreeMap<RepoPath, Option<Arc<Text>>>,
    /// Whether it, or a command before it, also wrote files that cannot be edits.
    pub has_more: bool,
}

/// A folder with one of these is a tool's own, whether or not git is told to ignore it.
const CACHE_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// The folders of one overlay mount. Build output stays from one command to the next.
pub struct Overlay {
    edits: PathBuf,
    upper: PathBuf,
    work: PathBuf,
    /// Once shown, a file stays in `edits`. Uncovering the original would turn its time back, and
    /// a build tool would take its output for current.
    shown: BTreeSet<RepoPath>,
    /// Whether an agent's own command has left something in `upper`.
    is_tainted: bool,
    _folder: PrivateFolder,
}

impl Overlay {
    /// Creates empty layers in a private folder.
    pub(crate) fn new() -> io::Result<Self> {
        let folder = PrivateFolder::new()?;
        let [edits, upper, work] = ["edits", "upper", "work"].map(|name| folder.path().join(name));
        [&edits, &upper, &work].into_iter().try_for_each(fs::create_dir)?;
        Ok(Self { edits, upper, work, shown: BTreeSet::new(), is_tainted: false, _folder: folder })
    }

    /// The upper layer, which holds what commands have written.
    pub fn written_layer(&self) -> &Path {
        &self.upper
    }

    /// The mount that puts these layers over the user's folder.
    pub(crate) fn mount(&self) -> Mount {
        Mount::Overlay {
            edits: self.edits.clone(),
            upper: self.upper.clone(),
            work: self.work.clone(),
        }
    }

    /// Writes the snapshot's unsaved buffers and pending edits to the lower layer.
    pub(crate) async fn show(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.take_written_files(snapshot).await?;
        let root = &snapshot.workspace().repository.root;
        let limits = &snapshot.workspace().limits;
        let edits = snapshot.pending();
        let paths = snapshot.unsaved().union(&self.shown).cloned().collect::<Vec<_>>();
        for (path, content) in paths.iter().zip(snapshot.read_all(&paths).await?) {
            let original = path.under(root);
            let place = path.under(&self.edits);
            let is_saved = |text: &Text| {
                let saved = Content::on_disk(root, path, limits.file_bytes);
                // Of another encoding, only the ASCII can be compared with an editor's text.
                let ascii =
                    |text: &Text| text.as_str().replace(|letter: char| !letter.is_ascii(), "");
                saved.text().is_some_and(|saved| {
                    **saved == *text || (!saved.is_utf8() && ascii(saved) == ascii(text))
                })
            };
            let result = match content {
                Content::Text(text) if !self.shown.contains(path) && is_saved(&text) => continue,
                Content::Text(text) => {
                    let bytes = text.encode().unwrap_or_default();
                    let mode = edits.mode_of(path).map(|mode| mode & 0o100 != 0);
                    write_if_different(
                        &place,
                        &bytes,
                        mode.unwrap_or_else(|| is_executable(&original)),
                    )
                }
                Content::Missing => {
                    drop(fs::remove_file(&place));
                    if original.is_file() { system::hide(&place) } else { Ok(()) }
                }
                _ => continue,
            };
            result.with_context(|| format!("cannot show {path} to commands"))?;
            self.shown.insert(path.clone());
            // A command's copy of an ignored file would cover it.
            let cover = path.under(&self.upper);
            if !cover.ancestors().skip(1).any(Path::is_symlink) {
                drop(fs::remove_file(cover));
            }
        }
        Ok(())
    }

    /// Takes the source files that commands wrote out of the upper layer.
    pub(crate) async fn take_written(&mut self, snapshot: &Snapshot) -> Result<WrittenFiles> {
        let written = self.take_written_files(snapshot).await?;
        self.is_tainted |= written.has_more;
        Ok(written)
    }

    /// Empties the upper layer if an agent's command left something there, so that later commands
    /// see only what the user would get.
    pub(crate) fn discard_command_output(&mut self) -> io::Result<()> {
        if self.is_tainted { self.empty_upper_layer() } else { Ok(()) }
    }

    /// Removes all that commands have written.
    pub(crate) fn empty_upper_layer(&mut self) -> io::Result<()> {
        self.is_tainted = false;
        remove_folder(&self.upper)?;
        fs::create_dir(&self.upper)
    }

    /// Takes all but the ignored files out of the upper layer, where they would cover later edits.
    async fn take_written_files(&self, snapshot: &Snapshot) -> Result<WrittenFiles> {
        let workspace = snapshot.workspace();
        let mut written = WrittenFiles::default();
        let mut replaced = Vec::new();
        let mut folders = vec![self.upper.clone()];
        while !folders.is_empty() {
            let entries = folders.drain(..).flat_map(|folder| unlocked_entries(&folder));
            let mut entries: Vec<_> = entries
                .filter_map(|entry| {
                    let path = RepoPath::within(&self.upper, &entry.path()).ok()?;
                    Some((path, entry.file_type().ok()?.is_dir()))
                })
                .collect();
            let all = entries.len();
            entries.retain(|(path, is_folder)| !is_folder || !is_cache(&path.under(&self.upper)));
            let ignored = workspace.repository.ignored_among(&entries).await?;
            written.has_more |= all > entries.len() || !ignored.is_empty();
            for (path, is_folder) in entries.into_iter().filter(|(path, _)| !ignored.contains(path))
            {
                let place = path.under(&self.upper);
                if system::hides_lower(&place) {
                    replaced.push(path.clone());
                }
                if is_folder {
                    folders.push(place);
                    continue;
                }
                let content = Content::on_disk(&self.upper, &path, workspace.limits.file_bytes);
                written.files.extend(content.text().map(|text| (path, Some(Arc::clone(text)))));
                fs::remove_file(place)?;
            }
        }
        if !replaced.is_empty() {
            for path in
                snapshot.files().await?.into_iter().filter(|file| file.is_selected_by(&replaced))
            {
                written.files.entry(path).or_default();
            }
        }
        for path in replaced {
            drop(remove_folder(&path.under(&self.upper)));
        }
        Ok(written)
    }
}

fn is_cache(folder: &Path) -> bool {
    let mut names = DEPENDENCY_FOLDERS.iter().chain(&["__pycache__"]);
    names.any(|name| folder.ends_with(name))
        || CACHE_MARKS.iter().any(|mark| folder.join(mark).symlink_metadata().is_ok())
}

#[cfg(target_os = "linux")]
mod system {
    use std::io;
    use std::os::unix::fs::FileTypeExt;
    use std::path::Path;

    use rustix::fs::{CWD, FileType, Mode, lgetxattr, mknodat};

    /// Marks a file as deleted, with the character device numbered 0 that the kernel takes so.
    pub fn hide(place: &Path) -> io::Result<()> {
        place.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        Ok(mknodat(CWD, place, FileType::CharacterDevice, Mode::RUSR, 0)?)
    }

    /// Whether this is a deleted file or folder, or a folder that was deleted and made anew.
    pub fn hides_lower(place: &Path) -> bool {
        let mut mark = [0];
        place.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_char_device())
            || lgetxattr(place, "user.overlay.opaque", &mut mark).is_ok_and(|_| mark == *b"y")
    }
}

/// There are no namespaces here, so no overlay is ever mounted.
#[cfg(not(target_os = "linux"))]
mod system {
    /// Always fails.
    pub fn hide(_: &std::path::Path) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    /// Always false.
    pub fn hides_lower(_: &std::path::Path) -> bool {
        false
    }
}
