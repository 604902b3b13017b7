//! Listing the undo history and taking changes back, for the terminal and for editors.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::BoxFuture;
use tokio::task::spawn_blocking;

use crate::findings::FindingState;
use crate::session::Session;
use base::config::Limits;
use base::finding::Finding;
use base::ids;
use base::job::{Job, StopReason};
use base::path::RepoPath;
use repo::history::{
    ChangeOrigin, Conflicts, NotSaved, UndoEntry, UndoHistory, UndoLabel, Undone, is_taken_back,
    summarize,
};
use repo::{ChangeSet, Content};

/// Which change to take back.
pub enum UndoTarget {
    /// The newest.
    Last,
    /// The newest that `secondlook fix` made.
    LastFix,
    /// The one with this id.
    Id(String),
}

/// What an undo on disk did.
pub struct UndoReport {
    /// The change that was taken back.
    pub entry: UndoEntry,
    /// What that changed.
    pub undone: Undone,
}

/// The change that an editor's undo command takes back.
pub struct EditorUndo {
    /// The change.
    pub entry: UndoEntry,
    /// The edits that take it back. `None` if it is more than text, and must be undone on disk.
    pub edits: Option<ChangeSet>,
}

/// The changes that can be taken back, newest first.
pub fn list(session: &Session) -> BoxFuture<'_, Result<Vec<UndoEntry>>> {
    Box::pin(async move { with_history(session, UndoHistory::entries).await })
}

/// Whether the history has a change. It is quick enough for every request of an editor.
pub fn has_history(session: &Session) -> bool {
    UndoHistory::has_entries(session.repository.top())
}

/// Takes a change back in the files and the index, keeping later edits to other lines.
pub fn run(
    session: &Session,
    target: UndoTarget,
    conflicts: Conflicts,
) -> BoxFuture<'_, Result<UndoReport>> {
    Box::pin(async move {
        let root = session.root().to_owned();
        let report = with_history(session, move |history| {
            let was_interrupted = history.has_interrupted_undo();
            let mut entries = history.entries()?.into_iter();
            // Repeating the command after a kill must not take back a second change.
            ensure!(
                !was_interrupted,
                "the last undo was interrupted, so no other was begun; see `secondlook undo --list`"
            );
            let on_disk = |path: &RepoPath| Content::whole_on_disk(&root, path, 0);
            let is_only_in_editor = |entry: &UndoEntry| {
                entry.label.origin == ChangeOrigin::Editor
                    && matches!(history.as_edits(entry), Ok(Some(edits)) if is_taken_back(&edits, on_disk))
            };
            let entry = match target {
                UndoTarget::Last => entries
                    .find(|entry| !is_only_in_editor(entry))
                    .context("there is nothing to undo")?,
                UndoTarget::LastFix => entries
                    .find(|entry| entry.label.origin == ChangeOrigin::Fix)
                    .context("there is no fix to undo")?,
                UndoTarget::Id(id) => {
                    let known: Vec<_> = entries.map(|entry| entry.label.id).collect();
                    let whole = ids::complete(&id, known.iter().map(String::as_str))?;
                    let whole = whole.map_or_else(|| id.trim().to_lowercase(), str::to_owned);
                    history.entry(&whole)?.with_context(|| {
                        format!("there is no change `{id}`; `secondlook undo --list` shows the ids")
                    })?
                }
            };
            let undone = history.undo(&entry.label.id, conflicts)?;
            Ok(UndoReport { entry, undone })
        });
        let report = report.await?;
        reopen_findings(session, &report.entry.label, &report.undone.edits).await;
        Ok(report)
    })
}

/// The newest change that is still in the editor's texts, leaving out fixes made in an editor on
/// another branch.
pub fn change_to_undo(session: &Session) -> BoxFuture<'_, Result<Option<EditorUndo>>> {
    Box::pin(async move {
        let branch = session.repository.head().await?.branch;
        for entry in list(session).await? {
            if entry.label.origin == ChangeOrigin::Editor && entry.label.branch != branch {
                continue;
            }
            let read = move |history: &UndoHistory| Ok((history.as_edits(&entry)?, entry));
            let (edits, entry) = with_history(session, read).await?;
            let current = |path: &RepoPath| session.current_text(path);
            if !edits.as_ref().is_some_and(|edits| is_taken_back(edits, current)) {
                return Ok(Some(EditorUndo {
                    entry,
                    edits: edits.as_ref().map(ChangeSet::inverse),
                }));
            }
        }
        Ok(None)
    })
}

/// Fails if the editor has unsaved edits in one of the entry's files.
pub fn require_saved(session: &Session, entry: &UndoEntry) -> Result<()> {
    let mut unsaved = entry.paths();
    unsaved.retain(|name| {
        let Ok(path) = RepoPath::new(name) else { return false };
        let saved = || Content::whole_on_disk(session.root(), &path, 0).ok().flatten();
        let open = session.buffers.get(&path.under(session.root())).map(|text| text.stored());
        open.is_some_and(|open| saved().is_some_and(|saved| !saved.lines().eq(open.lines())))
    });
    ensure!(unsaved.is_empty(), "it has to be undone on disk; save {} first", summarize(&unsaved));
    Ok(())
}

/// Adds a fix that an editor has applied to the history, and hides its findings. Returns the
/// entry's id.
pub fn record_editor_fix<'a>(
    session: &'a Session,
    title: &'a str,
    changes: &'a ChangeSet,
    fixed: &'a [Finding],
) -> BoxFuture<'a, Result<String>> {
    Box::pin(async move {
        let findings = fixed.iter().map(|finding| finding.id.clone()).collect();
        let label = UndoLabel { findings, ..UndoLabel::new(ChangeOrigin::Editor, title) };
        session.editor_findings().hide_fixed(&label.id, changes.clone(), fixed);
        let branch = session.repository.head().await?.branch;
        let id = label.id.clone();
        record_edits(session, UndoLabel { branch, ..label }, changes.clone()).await?;
        Ok(id)
    })
}

/// Notes that an editor has taken a change back with these edits.
pub fn record_editor_undo<'a>(
    session: &'a Session,
    entry: UndoEntry,
    edits: &'a ChangeSet,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        reopen_findings(session, &entry.label, edits).await;
        let edits = edits.clone();
        with_history(session, move |history| history.mark_undone(&entry, &edits)).await
    })
}

/// Adds edits that something else writes to the history.
pub(crate) async fn record_edits(
    session: &Session,
    label: UndoLabel,
    changes: ChangeSet,
) -> Result<()> {
    with_history(session, move |history| history.record(&label, &changes)).await
}

/// Writes a fix to the disk and the history. If it cannot be saved there, a person is asked first.
pub(crate) async fn write_fix(
    session: &Session,
    job: &Job,
    limits: &Limits,
    label: &UndoLabel,
    changes: &ChangeSet,
) -> Result<ChangeSet> {
    let written = UndoHistory::new(&session.repository, limits.undo_bytes)
        .and_then(|history| history.apply(&session.repository, label, changes));
    let not_saved = match written {
        Ok(written) => return Ok(written),
        Err(error) => error.downcast::<NotSaved>()?,
    };
    let wait_limit = Duration::from_secs(limits.approval_seconds);
    if !job.confirm(&not_saved.question(), wait_limit).await {
        let message = format!("nothing was changed: {not_saved}; to fix anyway, add --yes");
        return Err(StopReason::InteractionDenied(message).into());
    }
    job.warn(format!("this fix cannot be undone: {not_saved}"));
    repo::apply_to_disk(&session.repository, changes)
}

/// Runs `work` on a thread that may block.
pub(crate) async fn with_history<T: Send + 'static>(
    session: &Session,
    work: impl FnOnce(&UndoHistory) -> Result<T> + Send + 'static,
) -> Result<T> {
    // Broken settings may be the very thing to undo. Until they are repaired, no limit is known.
    let limit = session
        .job_config()
        .await
        .map_or(u64::MAX, |job_config| job_config.config.settings.limits.undo_bytes);
    let history = UndoHistory::new(&session.repository, limit)?;
    spawn_blocking(move || work(&history)).await?
}

/// Shows again the findings that a change had fixed. `undoing` are the edits that took it back.
async fn reopen_findings(session: &Session, label: &UndoLabel, undoing: &ChangeSet) {
    session.editor_findings().forget_fix(&label.id);
    if let Err(error) = session.findings.mark(&label.findings, FindingState::Open, undoing).await {
        tracing::warn!("its findings may stay hidden until the next review: {error:#}");
    }
    session.editor_findings().reread_store();
}
