//! The one writer of the user's files: all of a change set, or none of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;

use crate::git::Repository;
use crate::history::import_version_1;
use crate::journal::{Journal, JournalProgress};
use crate::replacement::{Replacement, remove_drafts_in};
use crate::{ChangeSet, Content};
use base::path::RepoPath;
use base::store;
use base::text::Text;

static WRITER: Mutex<()> = Mutex::new(());

/// The error for a failed write that left some files changed.
#[derive(Debug, thiserror::Error)]
#[error("{cause}; {path} was changed and cannot be put back")]
struct HalfMade {
    cause: String,
    path: RepoPath,
}

/// Merges the edits with whatever is on disk now, and returns them as they were written.
pub fn apply_to_disk(repository: &Repository, changes: &ChangeSet) -> Result<ChangeSet> {
    apply_after(repository, changes, |_| Ok(()))
}

/// Like [`apply_to_disk`], but first shows the merged edits to `prepare`, whose error stops them.
pub(crate) fn apply_after(
    repository: &Repository,
    changes: &ChangeSet,
    prepare: impl FnOnce(&ChangeSet) -> Result<()>,
) -> Result<ChangeSet> {
    let _writer = WRITER.lock();
    let root = &repository.root;
    // Where the git directory cannot be written, edits are still worth making.
    let unrecorded = |error| tracing::warn!("a crash could leave this edit half made: {error:#}");
    let journal = Journal::open(repository).map_err(unrecorded).ok();
    if let Some(journal) = &journal {
        end_interrupted(root, journal);
    }
    let existing = changes.files().iter().filter(|(_, edit)| edit.before.is_some());
    repository
        .check_out_if_sparse(existing.map(|(path, _)| path))
        .context("nothing was changed")?;
    // An edit may have grown a file past the review limit, and must still be undoable.
    let on_disk =
        |path: &RepoPath| Content::whole_on_disk(root, path, changes.files()[path].size());
    let changes = changes.rebase(on_disk).context("nothing was changed")?;
    prepare(&changes)?;
    if let Some(journal) = &journal {
        journal.begin(root, &changes).unwrap_or_else(unrecorded);
    }
    let written = write(root, &changes);
    match (&journal, &written) {
        (Some(journal), Err(error)) if error.is::<HalfMade>() => journal.set_aside(error),
        _ => journal.iter().for_each(Journal::end),
    }
    written.map(|()| changes)
}

/// Whether a write failed with some of its files changed.
pub(crate) fn is_half_made(error: &anyhow::Error) -> bool {
    error.is::<HalfMade>()
}

/// Ends the edit that a killed process began, if there is one.
pub fn recover(repository: &Repository) {
    if let Err(error) = import_version_1(repository) {
        tracing::warn!("the last fix cannot be added to the undo history: {error:#}");
    }
    if Journal::has_entry(repository) {
        let _writer = WRITER.lock();
        match Journal::open(repository) {
            Ok(journal) => end_interrupted(&repository.root, &journal),
            Err(error) => tracing::warn!("an interrupted edit may be half made: {error:#}"),
        }
    }
}

/// Completes the journal's edit if that can be done and none of its files has changed since.
/// Otherwise the others are put back.
fn end_interrupted(root: &Path, journal: &Journal) {
    let end = || -> Result<()> {
        let Some(entry) = journal.entry()? else { return Ok(()) };
        let folders: BTreeSet<_> =
            entry.changes.files().keys().filter_map(RepoPath::parent).collect();
        for folder in folders {
            remove_drafts_in(&folder.under(root));
        }
        let JournalProgress { waiting, written, changed_since } = entry.progress(root)?;
        let obstacle = match changed_since.first() {
            _ if written.is_empty() => return Ok(()),
            None if waiting.is_empty() => return Ok(()),
            // The edit may have been complete before that, and then must stay.
            Some(path) if waiting.is_empty() => {
                bail!("{path} has changed since it was interrupted")
            }
            Some(path) => format!("{path} has changed"),
            None => match write(root, &waiting) {
                Ok(()) => {
                    tracing::warn!("an interrupted edit was completed in {}", waiting.names());
                    return Ok(());
                }
                Err(error) if error.is::<HalfMade>() => return Err(error),
                Err(error) => format!("the rest cannot be written: {}", error.root_cause()),
            },
        };
        write(root, &written.inverse())?;
        tracing::warn!("an interrupted edit was undone in {}, since {obstacle}", written.names());
        Ok(())
    };
    match end() {
        Ok(()) => journal.end(),
        Err(error) => journal.set_aside(&error),
    }
}

fn write(root: &Path, changes: &ChangeSet) -> Result<()> {
    // Everything that is likely to fail, a full disk included, happens before the first rename.
    let mut new_folders = NewFolders::default();
    let (mut drafts, mut old_modes) = (Vec::new(), Vec::new());
    for (path, edit) in changes.files() {
        let target = path.under(root);
        old_modes.push(mode_of(&target));
        let (text, mode) = (edit.after.as_deref(), changes.modes.get(path).copied());
        let original = changes.old_names.get(path).unwrap_or(path).under(root);
        let draft =
            new_folders.create_for(&target).and_then(|()| draft(&target, &original, text, mode));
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
                self::draft(&target, &target, edit.before.as_deref(), mode)
                    .and_then(|draft| replace(&target, draft))
                    .with_context(|| HalfMade { cause: cause.clone(), path: path.clone() })?;
            }
            bail!("nothing was changed: {cause}");
        }
    }
    // The journal is removed next, so the renames must be on the disk by then.
    let folders: BTreeSet<_> = changes.files().keys().filter_map(RepoPath::parent).collect();
    for folder in folders {
        store::sync_folder(&folder.under(root));
    }
    Ok(())
}

/// A file's permission bits, where the system has them.
#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has modes"))]
pub(crate) fn mode_of(file: &Path) -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o777);
    #[cfg(not(unix))]
    None
}

/// The new content in a file beside the target, with the metadata of `original` if that exists.
fn draft(
    target: &Path,
    original: &Path,
    text: Option<&Text>,
    mode: Option<u32>,
) -> Result<Option<Replacement>> {
    let Some(text) = text else { return Ok(None) };
    let is_read_only = target.metadata().is_ok_and(|metadata| metadata.permissions().readonly());
    ensure!(!is_read_only, "it is read-only");
    let folder = target.parent().context("it has no folder")?;
    let bytes = text.encode().context("it is not UTF-8")?;
    Replacement::file(folder, &mut bytes.as_slice(), original.exists().then_some(original), mode)
        .map(Some)
}

fn replace(target: &Path, draft: Option<Replacement>) -> Result<()> {
    match draft {
        Some(draft) => draft.replace(target),
        None => Ok(std::fs::remove_file(target)?),
    }
}

/// Folders made for new files. Those that stay empty are removed again.
#[derive(Default)]
struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    fn create_for(&mut self, file: &Path) -> Result<()> {
        let missing: Vec<_> =
            file.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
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
