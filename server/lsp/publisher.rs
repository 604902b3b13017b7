//! Keeps the client's diagnostics equal to the sessions' findings.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::{Mutex, Notify, watch};
use tokio::time::{Instant, timeout_at};
use tower_lsp::lsp_types::{Diagnostic, Url};

use super::editor::Editor;
use super::locations::Locator;
use super::published::PublishedFinding;
use super::watcher::Watcher;
use super::{diagnostics, status};
use base::outcome::describe;
use base::path::RepoPath;
use base::text::Text;
use engine::session::Session;

/// Lets a burst of edits, such as a formatter's, arrive whole.
const QUIET: Duration = Duration::from_millis(15);
const LONGEST_DELAY: Duration = Duration::from_millis(600);
const FIRST_REFRESH_TIMEOUT: Duration = Duration::from_secs(5);
const BUG: &str = "the checks hit a bug; the server's log has the details";

/// The shared state of the task that publishes diagnostics, and the way to wake it.
pub struct Publisher {
    reasons: UnboundedSender<RefreshReason>,
    /// How many files were opened and have not had their first refresh.
    unexamined: watch::Sender<usize>,
    state: Mutex<PublisherState>,
    /// By root, the sessions whose checks across files have not run since their last refresh.
    awaiting_cross_file: parking_lot::Mutex<BTreeMap<PathBuf, Arc<Session>>>,
    cross_file_is_due: Notify,
}

/// The state that a refresh locks, so that only one publishes at a time.
struct PublisherState {
    /// What the client holds for each file that is open or has findings.
    published: HashMap<PathBuf, PublishedFile>,
    watcher: Watcher,
}

/// The last `publishDiagnostics` that was sent for a file.
#[derive(Clone, PartialEq)]
struct PublishedFile {
    uri: Url,
    version: Option<i32>,
    diagnostics: Vec<Diagnostic>,
    /// The diagnostics of each cell that has some, if the file is open as cells.
    cells: BTreeMap<Url, Vec<Diagnostic>>,
}

/// A reason to check files and publish their diagnostics again. Paths are canonical.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum RefreshReason {
    /// This file's text or findings may have changed.
    Edited(PathBuf),
    /// The client starts afresh with this file.
    Opened(PathBuf),
    /// Anything in the repository around this path may have changed, HEAD and settings included.
    Repository(PathBuf),
    /// The stored findings of the repository with this root were written, perhaps by this server.
    FindingsSaved(PathBuf),
    /// Something happened on disk to this file or folder.
    OnDisk(PathBuf),
    /// Any open file or file with findings may be affected, as when the settings change.
    Everything,
}

/// The files of one session that a refresh will check, and whether to reread HEAD and settings.
struct PendingRefresh {
    session: Arc<Session>,
    paths: BTreeSet<RepoPath>,
    resync: bool,
}

impl Publisher {
    /// Creates the publisher, and the receiver to give to [`keep_current`].
    pub fn new() -> (Self, UnboundedReceiver<RefreshReason>) {
        let (reasons, received) = mpsc::unbounded_channel();
        let state =
            PublisherState { published: HashMap::new(), watcher: Watcher::new(reasons.clone()) };
        let publisher = Self {
            reasons,
            unexamined: watch::Sender::new(0),
            state: Mutex::new(state),
            awaiting_cross_file: parking_lot::Mutex::default(),
            cross_file_is_due: Notify::new(),
        };
        (publisher, received)
    }

    /// Asks for a refresh soon, without waiting for it.
    pub fn request_refresh(&self, reason: RefreshReason) {
        if matches!(reason, RefreshReason::Opened(_)) {
            self.unexamined.send_modify(|count| *count += 1);
        }
        drop(self.reasons.send(reason));
    }

    /// Waits, for a limited time, until every opened file has had its first refresh. Until then,
    /// nothing is known of a new file's repository, and no action could be offered.
    pub async fn wait_for_first_refreshes(&self) {
        let mut unexamined = self.unexamined.subscribe();
        drop(
            tokio::time::timeout(FIRST_REFRESH_TIMEOUT, unexamined.wait_for(|count| *count == 0))
                .await,
        );
    }
}

/// The publisher's task: it gathers reasons into batches, and refreshes once for each batch.
pub async fn keep_current(editor: Arc<Editor>, mut reasons: UnboundedReceiver<RefreshReason>) {
    tokio::spawn(keep_checking_across_files(Arc::clone(&editor)));
    while let Some(first) = reasons.recv().await {
        let latest = Instant::now() + LONGEST_DELAY;
        let mut batch = vec![first];
        while Instant::now() < latest
            && !matches!(batch.last(), Some(RefreshReason::Opened(_)))
            && let Ok(Some(reason)) =
                timeout_at(latest.min(Instant::now() + QUIET), reasons.recv()).await
        {
            batch.push(reason);
        }
        batch.extend(std::iter::from_fn(|| reasons.try_recv().ok()));
        let opened =
            batch.iter().filter(|reason| matches!(reason, RefreshReason::Opened(_))).count();
        batch.sort();
        batch.dedup();
        if AssertUnwindSafe(refresh(&editor, batch)).catch_unwind().await.is_err() {
            editor.warn_once(BUG);
        }
        editor.publisher.unexamined.send_modify(|count| *count -= opened);
    }
}

/// Looking across files takes longer, so it runs apart and never holds up a file's own findings.
async fn keep_checking_across_files(editor: Arc<Editor>) {
    loop {
        editor.publisher.cross_file_is_due.notified().await;
        let sessions = std::mem::take(&mut *editor.publisher.awaiting_cross_file.lock());
        for session in sessions.into_values() {
            match AssertUnwindSafe(session.editor_findings().recheck_across_files())
                .catch_unwind()
                .await
            {
                Ok(Ok(paths)) => {
                    let mut state = editor.publisher.state.lock().await;
                    for path in &paths {
                        state.publish_findings(&editor, &session, path).await;
                    }
                    state.watch_findings(&editor);
                }
                Ok(Err(error)) => {
                    editor.warn_once(&format!("cannot run the checks: {}", describe(&error)));
                }
                Err(_) => editor.warn_once(BUG),
            }
        }
    }
}

/// Checks the affected files again and publishes their diagnostics. Call it instead of
/// [`Publisher::wake`] when the next step must wait until they are out.
pub async fn refresh(editor: &Editor, reasons: Vec<RefreshReason>) {
    let mut state = editor.publisher.state.lock().await;
    let mut in_view: BTreeSet<_> = editor.documents.files().into_iter().collect();
    in_view.extend(state.published.keys().cloned());
    let reviewed = editor.roots.sessions().into_iter().flat_map(|session| {
        session
            .editor_findings()
            .reviewed_paths()
            .into_iter()
            .map(move |path| path.under(session.root()))
    });
    in_view.extend(reviewed);

    let mut files = Vec::new();
    for reason in reasons {
        match reason {
            RefreshReason::Edited(file) => files.push((file, false)),
            RefreshReason::Opened(file) => {
                state.published.entry(file.clone()).and_modify(|known| known.version = None);
                files.push((file, true));
            }
            RefreshReason::Repository(file) => files.push((file, true)),
            RefreshReason::FindingsSaved(root) => {
                if editor
                    .roots
                    .known(&root)
                    .is_some_and(|(session, _)| session.findings.has_unseen_write())
                {
                    files.push((root, true));
                }
            }
            RefreshReason::OnDisk(place) => {
                let below = in_view.iter().filter(|file| file.starts_with(&place));
                files.extend(below.map(|file| (file.clone(), false)));
            }
            RefreshReason::Everything => {
                let roots = editor.roots.sessions().into_iter().map(|it| it.root().to_owned());
                files.extend(in_view.iter().cloned().chain(roots).map(|file| (file, true)));
            }
        }
    }

    let is_resync = files.is_empty() || files.iter().any(|(_, resync)| *resync);
    let mut work = BTreeMap::new();
    for (file, resync) in files {
        let Ok((session, path)) = editor.roots.find(&file).await else {
            state.publish(editor, &file, None, Vec::new()).await;
            continue;
        };
        let paths = session.editor_findings().affected_by(&path);
        let new = || PendingRefresh {
            session: Arc::clone(&session),
            paths: BTreeSet::new(),
            resync: false,
        };
        let work = work.entry(session.root().to_owned()).or_insert_with(new);
        work.paths.extend(paths);
        work.resync |= resync;
    }
    for PendingRefresh { session, mut paths, resync } in work.into_values() {
        if resync {
            let own = in_view.iter().filter_map(|file| editor.roots.known(file));
            paths.extend(
                own.filter(|(owner, _)| Arc::ptr_eq(owner, &session)).map(|(_, path)| path),
            );
        }
        if let Err(error) = recheck(editor, &session, &mut paths, resync).await {
            editor.warn_once(&format!("cannot run the checks: {}", describe(&error)));
        }
        for path in &paths {
            state.publish_findings(editor, &session, path).await;
        }
        editor.publisher.awaiting_cross_file.lock().insert(session.root().to_owned(), session);
        editor.publisher.cross_file_is_due.notify_one();
    }
    state.watch_findings(editor);
    if is_resync {
        status::describe_workspace(editor);
    }
}

async fn recheck(
    editor: &Editor,
    session: &Session,
    paths: &mut BTreeSet<RepoPath>,
    resync: bool,
) -> anyhow::Result<()> {
    if resync {
        let resync = session.editor_findings().resync().await?;
        resync.warnings.iter().for_each(|warning| editor.warn_once(warning));
        if resync.switched_branch {
            editor.jobs.cancel(|job| job.root == session.root() && job.started);
            editor.status.set_review(None);
        }
        // Another program's review may have brought findings.
        paths.extend(session.editor_findings().reviewed_paths());
    }
    session.editor_findings().recheck(&Vec::from_iter(paths.clone())).await
}

impl PublisherState {
    fn watch_findings(&mut self, editor: &Editor) {
        let with_findings = self.published.iter().filter(|(_, sent)| !sent.diagnostics.is_empty());
        let folders =
            with_findings.filter_map(|(file, _)| Some(file.parent()?.to_owned())).collect();
        self.watcher.watch(folders, &editor.roots.sessions());
    }

    async fn publish_findings(&mut self, editor: &Editor, session: &Session, path: &RepoPath) {
        let file = path.under(session.root());
        let document = editor.documents.get(&file);
        let mut findings = session.editor_findings().findings_in(path);
        match (document.as_ref().map(|document| &document.text), findings.first()) {
            (Some(None), _) => findings.clear(),
            // It was edited just now, and that edit's own refresh is on its way.
            // The findings of a protected file have a masked text.
            (Some(Some(text)), Some(finding))
                if finding.site.text.stored() != *text
                    && !session.editor_findings().settings().is_protected(path) =>
            {
                return;
            }
            _ => {}
        }
        let stored = findings.first().map(|finding| finding.site.text.stored());
        let content = stored.as_deref().map_or("", Text::as_str);
        let Some(locator) = Locator::new(editor, &file, content) else { return };
        let published =
            findings.iter().map(|finding| diagnostics::of(editor, session, &locator, finding));
        self.publish(editor, &file, document.map(|document| document.version), published.collect())
            .await;
    }

    async fn publish(
        &mut self,
        editor: &Editor,
        file: &Path,
        version: Option<i32>,
        published: Vec<PublishedFinding>,
    ) {
        let mut diagnostics = Vec::new();
        let mut cells = BTreeMap::<_, Vec<_>>::new();
        for PublishedFinding { cell, diagnostic, .. } in &published {
            match cell {
                Some(cell) => cells.entry(cell.clone()).or_default().push(diagnostic.clone()),
                None => diagnostics.push(diagnostic.clone()),
            }
        }
        editor.published.set(file, published);
        let earlier = self.published.remove(file);
        let spelled =
            earlier.as_ref().filter(|_| version.is_none()).map(|earlier| earlier.uri.clone());
        let Some(uri) = spelled.or_else(|| editor.uri_of(file)) else { return };
        let now = PublishedFile { uri, version, diagnostics, cells };
        let held = earlier.as_ref().map(|earlier| earlier.cells.clone()).unwrap_or_default();
        for cell in held.keys().chain(now.cells.keys()).collect::<BTreeSet<_>>() {
            if held.get(cell) != now.cells.get(cell) {
                let diagnostics = now.cells.get(cell).cloned().unwrap_or_default();
                editor.client.publish_diagnostics(cell.clone(), diagnostics, None).await;
            }
        }
        if let Some(earlier) = earlier
            .as_ref()
            .filter(|earlier| earlier.uri != now.uri && !earlier.diagnostics.is_empty())
        {
            editor.client.publish_diagnostics(earlier.uri.clone(), Vec::new(), None).await;
        }
        let matters = version.is_some() || !now.diagnostics.is_empty();
        if earlier.map_or(matters, |earlier| earlier != now) {
            editor
                .client
                .publish_diagnostics(now.uri.clone(), now.diagnostics.clone(), version)
                .await;
        }
        if matters {
            self.published.insert(file.to_owned(), now);
        }
    }
}
