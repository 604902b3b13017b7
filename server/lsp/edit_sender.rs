//! Sends a change set to the editor as one workspace edit. Clients differ in whether they check
//! versions and whether their `applied` is true, so the text is checked before and after.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use tokio::sync::broadcast::Receiver;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::{self as lsp, DocumentChangeOperation, ResourceOp, request};

use super::editor::{Editor, detached};
use super::notebooks;
use super::position::PositionEncoding;
use base::job::StopReason;
use base::path::RepoPath;
use base::text::{Text, without_ending};
use engine::session::Session;
use repo::{ChangeSet, FileEdit};

/// Clients hold keystrokes back briefly, so an edit waits for a pause in the typing.
const TYPING_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_WAIT_FOR_PAUSE: Duration = Duration::from_secs(3);
const ANSWER_TIMEOUT: Duration = Duration::from_mins(5);
const ECHO_TIMEOUT: Duration = Duration::from_secs(3);
/// A client need not tell us about a file that it opened only to edit it.
const ECHO_TIMEOUT_IF_CLOSED: Duration = Duration::from_millis(500);
const ATTEMPTS: usize = 3;

/// What [`deliver`] keeps between edits: whose turn it is, and which files it cannot see.
#[derive(Default)]
pub struct EditSender {
    turn: tokio::sync::Mutex<()>,
    /// Files that the editor has edited out of our sight, with the text still on disk.
    unseen: Mutex<HashMap<PathBuf, Option<Arc<Text>>>>,
}

/// The result of an edit that the editor applied.
pub struct SentEdits {
    /// The changes that were sent, as merged with the editor's text.
    pub changes: ChangeSet,
    /// Open files that never came to read as they should.
    pub differing: Vec<String>,
}

/// The document version that each file's edit was made against, or `None` if it is not open.
type Versions = BTreeMap<RepoPath, Option<i32>>;

impl EditSender {
    /// Waits for the right to edit, so that each edit is made against the result of the one before.
    pub async fn take_turn(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.turn.lock().await
    }

    /// Notes that the editor has opened a file, so that its text is known again.
    pub fn has_seen(&self, file: &Path) {
        self.unseen.lock().remove(file);
    }
}

/// Merges `changes` with the editor's text, has the editor apply them and checks the result. It
/// tries again if the user types meanwhile. The caller holds [`EditSender::take_turn`].
pub async fn deliver(
    editor: &Editor,
    session: &Session,
    changes: &ChangeSet,
    label: &str,
    cancel: &CancellationToken,
) -> Result<SentEdits> {
    notebooks::open_edited(editor, session, changes).await?;
    for _ in 0..ATTEMPTS {
        wait_for_pause(editor, session, changes).await;
        ensure!(!cancel.is_cancelled(), StopReason::Cancelled);
        let updates = editor.documents.updates();
        let mut versions = Versions::new();
        let changes = changes.rebase(|path| {
            let now = current_text(editor, session, path, &mut versions)?;
            let before = changes.files()[path].before.as_ref();
            let emptied =
                before.filter(|before| now.as_ref().is_some_and(|now| are_empty(before, now)));
            Ok(emptied.cloned().or(now))
        })?;
        let edit = workspace_edit(editor, session, &changes, &versions)?;
        let has_moved_on = || {
            let now = |path: &RepoPath| {
                editor.documents.get(&path.under(session.root())).map(|document| document.version)
            };
            versions.iter().any(|(path, version)| now(path) != *version)
        };
        if has_moved_on() {
            continue;
        }
        let client = editor.client.clone();
        let label = Some(label.to_owned());
        let params = lsp::ApplyWorkspaceEditParams { label, edit };
        let answer =
            detached(
                async move { client.send_request::<request::ApplyWorkspaceEdit>(params).await },
            );
        let answer = cancel.run_until_cancelled(timeout(ANSWER_TIMEOUT, answer)).await;
        let answer = answer
            .and_then(Result::ok)
            .flatten()
            .context("the editor has not answered, and may still apply it")?;
        let answer = answer.context("the editor cannot apply edits")?;
        if answer.applied {
            let differing = confirm(editor, session, &changes, updates).await;
            let is_as_before = |(path, edit): (&RepoPath, &FileEdit)| {
                let now = session.current_text(path).ok().flatten();
                now.map(|text| text.stored()) == edit.before
            };
            ensure!(
                differing.len() < changes.files().len()
                    || changes.is_empty()
                    || !changes.files().iter().all(is_as_before),
                "the editor took the edit, but the text of {} has not changed",
                differing.join(", ")
            );
            return Ok(SentEdits { changes, differing });
        }
        // The keystroke that made the editor refuse may still be on its way.
        tokio::time::sleep(TYPING_PAUSE).await;
        if !has_moved_on() {
            bail!(
                "the editor declined it{}",
                answer.failure_reason.map(|reason| format!(": {reason}")).unwrap_or_default()
            );
        }
    }
    bail!("the text kept changing; try again")
}

async fn wait_for_pause(editor: &Editor, session: &Session, changes: &ChangeSet) {
    let latest = Instant::now() + LONGEST_WAIT_FOR_PAUSE;
    let files: Vec<_> = changes.files().keys().map(|path| path.under(session.root())).collect();
    while let Some(pause_ends) = files
        .iter()
        .filter_map(|file| Some(editor.documents.get(file)?.changed_at + TYPING_PAUSE))
        .max()
        && Instant::now() < pause_ends.min(latest)
    {
        tokio::time::sleep_until(pause_ends.min(latest)).await;
    }
}

fn current_text(
    editor: &Editor,
    session: &Session,
    path: &RepoPath,
    versions: &mut Versions,
) -> Result<Option<Arc<Text>>> {
    let file = path.under(session.root());
    let document = editor.documents.get(&file);
    versions.insert(path.clone(), document.as_ref().map(|document| document.version));
    if let Some(document) = document {
        return document
            .text
            .map(Some)
            .with_context(|| format!("a change to {path} was missed; reopen it"));
    }
    let on_disk = session.current_text(path)?;
    let mut unseen = editor.edit_sender.unseen.lock();
    ensure!(
        unseen.get(&file) != Some(&on_disk),
        "the editor holds unsaved edits to {path}; open or save it first"
    );
    unseen.remove(&file);
    Ok(on_disk)
}

fn workspace_edit(
    editor: &Editor,
    session: &Session,
    changes: &ChangeSet,
    versions: &Versions,
) -> Result<lsp::WorkspaceEdit> {
    let capabilities = editor.capabilities();
    let mut operations = Vec::new();
    let mut plain = HashMap::new();
    for (path, edit) in changes.files() {
        let uri = editor
            .uri_of(&path.under(session.root()))
            .with_context(|| format!("{path} has no URI"))?;
        if edit.after.is_none() {
            ensure!(capabilities.deletes_files, "this editor cannot delete {path} for us");
            operations.push(DocumentChangeOperation::Op(ResourceOp::Delete(lsp::DeleteFile {
                uri,
                options: None,
            })));
            continue;
        }
        if edit.before.is_none() {
            ensure!(
                capabilities.creates_files,
                "this editor cannot create {path} for us; use `secondlook fix`"
            );
            let create = lsp::CreateFile { uri: uri.clone(), options: None, annotation_id: None };
            operations.push(DocumentChangeOperation::Op(ResourceOp::Create(create)));
        }
        let mut add = |uri: lsp::Url, version, edit: &FileEdit| {
            let edits = text_edits(capabilities.encoding, edit);
            plain.insert(uri.clone(), edits.clone());
            operations.push(DocumentChangeOperation::Edit(lsp::TextDocumentEdit {
                text_document: lsp::OptionalVersionedTextDocumentIdentifier { uri, version },
                edits: edits.into_iter().map(lsp::OneOf::Left).collect(),
            }));
        };
        match editor.documents.get(&path.under(session.root())).and_then(|open| open.cells) {
            Some(cells) => {
                for (cell, edit) in notebooks::cell_edits(path, edit, &cells)? {
                    add(cell.uri.clone(), Some(cell.version), &edit);
                }
            }
            None => add(uri, versions[path], edit),
        }
    }
    // Neovim checks the version of the first entry only.
    let is_versioned = |operation: &DocumentChangeOperation| match operation {
        DocumentChangeOperation::Edit(edit) => edit.text_document.version.is_some(),
        DocumentChangeOperation::Op(_) => false,
    };
    operations.sort_by_key(|operation| !is_versioned(operation));
    if !capabilities.document_changes {
        return Ok(lsp::WorkspaceEdit::new(plain));
    }
    let document_changes = Some(lsp::DocumentChanges::Operations(operations));
    Ok(lsp::WorkspaceEdit { document_changes, ..lsp::WorkspaceEdit::default() })
}

/// Converts one file's edit to the protocol's. Neovim leaves a blank line after text inserted at
/// the very end, so such an edit is sent as a replacement of the last line, or of the empty one
/// that an empty file has.
fn text_edits(encoding: PositionEncoding, edit: &FileEdit) -> Vec<lsp::TextEdit> {
    let before = edit.before.as_deref().map_or("", Text::as_str);
    let positions = encoding.within(before);
    let edits = edit.replacements().into_iter().map(|(range, new)| match &edit.before {
        Some(text) if range.start == before.len() && !before.is_empty() => {
            let last = text.span(text.line_count() - 1..text.line_count());
            lsp::TextEdit::new(positions.range(&last), format!("{}{new}", &before[last]))
        }
        _ if before.is_empty() => {
            let first_line = lsp::Range::new(lsp::Position::new(0, 0), lsp::Position::new(1, 0));
            lsp::TextEdit::new(first_line, new.to_owned())
        }
        _ => {
            let (range, new) = without_carriage_returns(before, range, new);
            lsp::TextEdit::new(positions.range(&range), new.to_owned())
        }
    });
    edits.collect()
}

/// Editors turn a CR in an edit into a line break, so one that stays is left out of the edit.
fn without_carriage_returns<'a>(
    before: &str,
    mut range: Range<usize>,
    mut new: &'a str,
) -> (Range<usize>, &'a str) {
    while let Some(at) = new.rfind('\r').filter(|at| before[range.clone()].ends_with(&new[*at..])) {
        range.end -= new.len() - at;
        new = &new[..at];
    }
    while let Some(past) = new.find('\r').map(|at| at + 1)
        && !new[past..].starts_with('\n')
        && before[range.clone()].starts_with(&new[..past])
        && !before[range.start + past..].starts_with('\n')
    {
        range.start += past;
        new = &new[past..];
    }
    (range, new)
}

/// Waits for each file to read as it should, and names the open ones that never do.
async fn confirm(
    editor: &Editor,
    session: &Session,
    changes: &ChangeSet,
    mut updates: Receiver<(PathBuf, Arc<Text>)>,
) -> Vec<String> {
    let start = Instant::now();
    let file = |path: &RepoPath| path.under(session.root());
    let is_open = |path: &RepoPath| editor.documents.get(&file(path)).is_some();
    let mut waiting: Vec<_> = changes.files().iter().collect();
    loop {
        waiting.retain(|(path, edit)| match &edit.after {
            Some(_) => !session
                .current_text(path)
                .ok()
                .flatten()
                .is_some_and(|now| is_result(path, edit, &now)),
            None => file(path).exists(),
        });
        let echo_timeout = if waiting.iter().any(|(path, _)| is_open(path)) {
            ECHO_TIMEOUT
        } else {
            ECHO_TIMEOUT_IF_CLOSED
        };
        if waiting.is_empty() || start.elapsed() >= echo_timeout {
            break;
        }
        // The user may type on at once, so a text that was right for a moment counts.
        if let Ok(Ok((changed, text))) = timeout_at(start + echo_timeout, updates.recv()).await {
            waiting.retain(|(path, edit)| file(path) != changed || !is_result(path, edit, &text));
        }
    }
    let (open, closed): (Vec<_>, Vec<_>) =
        waiting.into_iter().map(|(path, _)| path).partition(|path| is_open(path));
    let on_disk =
        closed.into_iter().map(|path| (file(path), session.current_text(path).ok().flatten()));
    editor.edit_sender.unseen.lock().extend(on_disk);
    open.into_iter().map(RepoPath::to_string).collect()
}

/// Whether `text` is what the edit should have made. Editors have their own ideas about line
/// endings, above all the last one. Of a notebook whose cells were edited, only the cells count.
fn is_result(path: &RepoPath, edit: &FileEdit, text: &Arc<Text>) -> bool {
    let Some(after) = &edit.after else { return false };
    let stored = text.stored();
    let cells = |text| notebooks::readable(path, text);
    let has_same_cells = |one| cells(one).as_str() == cells(after).as_str();
    after.lines().eq(stored.lines())
        || are_empty(after, &stored)
        || (has_same_cells(text) && !edit.before.as_ref().is_some_and(has_same_cells))
}

/// Whether both texts are empty. Neovim sends an empty buffer as one empty line.
fn are_empty(ours: &Text, editors: &Text) -> bool {
    ours.as_str().is_empty() && without_ending(editors.as_str()).is_empty()
}
