//! The one writer of the user's files: all of a change set, or none of it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::{ChangeSet, Content};
use crate::base::text::Text;

const DRAFT_PREFIX: &str = ".secondlook-";

static WRITER: Mutex<()> = Mutex::new(());

/// Merges the edits with whatever is on disk now, and returns them as they were written.
pub fn land(root: &Path, changes: &ChangeSet) -> Result<ChangeSet> {
    let _writer = WRITER.lock();
    // An edit may have grown a file past the review limit, and must still be undoable.
    let on_disk = |path: &_| Content::on_disk(root, path, usize::MAX).into_text(path);
    let changes = changes.rebase(on_disk).context("nothing was changed")?;

    // Everything that is likely to fail, a full disk included, happens before the first rename.
    let mut new_folders = NewFolders::default();
    let (mut drafts, mut old_modes) = (Vec::new(), Vec::new());
    for (path, edit) in changes.files() {
        let target = path.under(root);
        old_modes.push(mode_of(&target));
        let (text, mode) = (edit.after.as_deref(), changes.modes.get(path).copied());
        let draft = new_folders.create_for(&target).and_then(|()| draft(&target, text, mode));
        drafts.push((
            target,
            draft.with_context(|| format!("nothing was changed: cannot write {path}"))?,
        ));
    }
    for (done, (target, draft)) in drafts.into_iter().enumerate() {
        if let Err(error) = replace(&target, draft) {
            let cause = format!("cannot write {}: {error:#}", target.display());
            for ((path, edit), mode) in changes.files().iter().zip(old_modes).take(done) {
                let target = path.under(root);
                self::draft(&target, edit.before.as_deref(), mode)
                    .and_then(|draft| replace(&target, draft))
                    .with_context(|| {
                        format!("{cause}; {path} was changed and cannot be put back")
                    })?;
            }
            bail!("nothing was changed: {cause}");
        }
    }
    Ok(changes)
}

/// What a killed process left. Only for a folder in which no other process can be landing edits.
pub fn remove_drafts_beside(file: &Path) {
    let folder = file.parent().filter(|folder| !folder.is_symlink());
    for entry in folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX) {
            drop(std::fs::remove_file(entry.path()));
        }
    }
}

/// A file's permission bits, where the system has them.
pub(super) fn mode_of(file: &Path) -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o777);
    #[cfg(not(unix))]
    None
}

/// The new content in a file beside the target, with the target's owner and, failing `mode`, its mode.
fn draft(target: &Path, text: Option<&Text>, mode: Option<u32>) -> Result<Option<NamedTempFile>> {
    let Some(text) = text else { return Ok(None) };
    let folder = target.parent().context("it has no folder")?;
    let existing = target.metadata().ok();
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    if existing.is_none() {
        // The umask then decides, as for any new file.
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut draft = builder.prefix(DRAFT_PREFIX).tempfile_in(folder)?;
    draft.write_all(&text.encode().context("it is not UTF-8")?)?;
    if let Some(metadata) = existing {
        ensure!(!metadata.permissions().readonly(), "it is read-only");
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root can give a file away, and only root usually needs to.
            drop(fchown(draft.as_file(), Some(metadata.uid()), Some(metadata.gid())));
        }
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    #[cfg(unix)]
    if let Some(mode) = mode {
        draft.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))?;
    }
    draft.as_file().sync_all()?;
    Ok(Some(draft))
}

fn replace(target: &Path, draft: Option<NamedTempFile>) -> Result<()> {
    match draft {
        Some(draft) => drop(draft.persist(target)?),
        None => std::fs::remove_file(target)?,
    }
    Ok(())
}

/// Folders made for new files. Those that stay empty are removed again.
#[derive(Default)]
struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    fn create_for(&mut self, file: &Path) -> Result<()> {
        let missing: Vec<_> = file.ancestors().skip(1).take_while(|it| !it.exists()).collect();
        for folder in missing.into_iter().rev() {
            std::fs::create_dir(folder)?;
            self.0.push(folder.to_owned());
        }
        Ok(())
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        for folder in self.0.iter().rev() {
            drop(std::fs::remove_dir(folder));
        }
    }
}
