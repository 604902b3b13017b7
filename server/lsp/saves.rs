//! Reviews files when they are saved, if `review.on_save` is set. One such review runs at a time,
//! so that they cannot pass the daily limit together.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use tower_lsp::lsp_types::MessageType;

use super::editor::Editor;
use super::jobs::{JobKind, catch_panics};
use super::reviews;
use base::budget::DAILY;
use base::job::StopReason;
use base::outcome::describe;
use base::text::Text;
use engine::review::ReviewRequest;

/// The review on save that is running.
struct SaveReview {
    /// The files under review, with their texts as they were when it began.
    files: BTreeMap<PathBuf, Option<Arc<Text>>>,
    cancel: CancellationToken,
    /// Gives the number of model requests that it made.
    task: BoxFuture<'static, anyhow::Result<u64>>,
}

/// Collects saved files, and reviews them once the saves pause. Saving a new text of a file under
/// review cancels that review, and its files join the next one.
pub async fn keep_reviewing(editor: Arc<Editor>, mut saves: UnboundedReceiver<PathBuf>) {
    let mut waiting = BTreeSet::new();
    let mut due = Instant::now();
    let mut running: Option<SaveReview> = None;
    // The same trouble is told once, and not with every save.
    let mut told = None;
    loop {
        let is_idle = running.is_none();
        tokio::select! {
            file = saves.recv() => {
                let Some(file) = file else { return };
                editor.publisher.wait_for_first_refreshes().await;
                // With no git, each save would pay for the whole file.
                let known = editor.roots.known(&file).filter(|(it, _)| it.repository.is_repo());
                let settings = known.map(|(session, _)| session.editor_findings().settings());
                let Some(delay) = settings.and_then(|settings| settings.on_save) else {
                    continue;
                };
                match running.as_ref().and_then(|current| Some((current, current.files.get(&file)?))) {
                    Some((current, text))
                        if *text == text_of(&editor, &file) && !current.cancel.is_cancelled() =>
                    {
                        continue;
                    }
                    Some((superseded, _)) => {
                        superseded.cancel.cancel();
                        waiting.extend(superseded.files.keys().cloned());
                    }
                    None => {}
                }
                waiting.insert(file);
                due = Instant::now().checked_add(delay).unwrap_or(due);
            }
            () = sleep_until(due), if is_idle && !waiting.is_empty() => {
                running = Some(SaveReview::start(&editor, std::mem::take(&mut waiting)));
            }
            Some(result) = async { Some(running.as_mut()?.task.as_mut().await) } => {
                running = None;
                match result {
                    Ok(0) => {}
                    Ok(_) => told = None,
                    Err(error) if matches!(error.downcast_ref(), Some(StopReason::Cancelled)) => {}
                    Err(error) => {
                        let trouble = trouble(&error);
                        if told.replace(trouble.clone()).as_ref() != Some(&trouble) {
                            editor.show_message(MessageType::WARNING, &trouble).await;
                        }
                    }
                }
            }
        }
    }
}

impl SaveReview {
    fn start(editor: &Arc<Editor>, files: BTreeSet<PathBuf>) -> Self {
        let cancel = CancellationToken::new();
        let task =
            tokio::spawn(catch_panics(review(Arc::clone(editor), files.clone(), cancel.clone())));
        let files = files.into_iter().map(|file| (file.clone(), text_of(editor, &file)));
        Self { files: files.collect(), cancel, task: task.map(|ended| ended?).boxed() }
    }
}

async fn review(
    editor: Arc<Editor>,
    files: BTreeSet<PathBuf>,
    cancel: CancellationToken,
) -> anyhow::Result<u64> {
    let mut by_root = BTreeMap::new();
    for (session, path) in
        files.iter().filter(|file| file.exists()).filter_map(|file| editor.roots.known(file))
    {
        let relying = session.editor_findings().causes_relying_on(&path);
        let entry = by_root.entry(session.root().to_owned()).or_insert((session, Vec::new()));
        entry.1.extend(relying.into_iter().chain([path]));
    }
    let mut requests = 0;
    for (session, paths) in by_root.into_values() {
        // A review under way may be paying for this very text.
        editor.jobs.wait_for(|job| job.kind == JobKind::Review && job.root == session.root()).await;
        // It may have been turned off since the save.
        if session.editor_findings().settings().on_save.is_some() {
            let request = ReviewRequest { paths, is_automatic: true, ..ReviewRequest::default() };
            let report = reviews::review(&editor, &session, &request, &cancel).await;
            report.failure.map_or(Ok(()), Err)?;
            requests += report.usage.requests;
        }
    }
    Ok(requests)
}

fn trouble(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(StopReason::BudgetExceeded { account: DAILY, message }) => {
            format!("review on save stopped until midnight UTC: {message}")
        }
        _ => format!("review on save stopped: {}", describe(error)),
    }
}

fn text_of(editor: &Editor, file: &std::path::Path) -> Option<Arc<Text>> {
    editor.documents.get(file).and_then(|document| document.text)
}
