//! Moves `last-fix.json`, and the edit in a version 1 journal, into the history.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::UndoHistory;
use super::entry::{ChangeOrigin, UndoLabel};
use crate::ChangeSet;
use crate::git::Repository;
use crate::journal::Journal;
use base::store;

/// The record of the last fix, as version 1 stored it.
#[derive(Deserialize)]
struct LastFix {
    changes: ChangeSet,
    findings: Vec<String>,
}

/// Adds entries for what those files hold. It must run before the journal's edit is completed.
pub fn import_version_1(repository: &Repository) -> Result<()> {
    // The paths in `last-fix.json` start at the top of the working tree.
    let last_fix = repository.git_dir.join("secondlook/state/last-fix.json");
    if repository.top() == repository.root && last_fix.exists() {
        if let Some(Some(fix)) = store::load::<Option<LastFix>>(&last_fix, 1)? {
            let label =
                UndoLabel { findings: fix.findings, ..UndoLabel::new(ChangeOrigin::Fix, "") };
            import(repository, &last_fix, label, &fix.changes)?;
        }
        std::fs::remove_file(last_fix)?;
    }
    if let Some((file, changes)) = Journal::version_1_edit(repository) {
        import(
            repository,
            &file,
            UndoLabel::new(ChangeOrigin::Fix, "an interrupted edit"),
            &changes,
        )?;
    }
    Ok(())
}

/// The id and the time come from the file, so that importing it twice gives one entry.
fn import(
    repository: &Repository,
    file: &Path,
    mut label: UndoLabel,
    changes: &ChangeSet,
) -> Result<()> {
    let time = file.metadata()?.modified()?;
    label.id = store::digest([format!("{} {time:?}", file.display()).as_str()]);
    label.id.truncate(8);
    let history = UndoHistory::new(repository, u64::MAX)?;
    let _lock = history.lock()?;
    if history.entry(&label.id)?.is_none() {
        history.append(&label, history.save_edits(changes)?, time)?;
    }
    Ok(())
}
