//! Keeps the history for the tool calls of one agent or one MCP server.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use super::entry::UndoLabel;
use super::path::FilePath;
use super::watch::{HEARTBEAT, Watch};
use super::{NotSaved, UndoHistory, summarize};
use crate::git::Repository;
use crate::{ChangeSet, apply_to_disk};

/// The least time between two scans for the changes of a command that has outlived its call.
const SCAN_INTERVAL: Duration = Duration::from_secs(2);

/// Saves work before each tool call that may change files, and records what the call changed.
pub struct Recorder {
    repository: Repository,
    state: Mutex<RecorderState>,
    /// How many calls that run commands are under way.
    calls: AtomicUsize,
}

/// A guard that a call holds while it runs commands. Until it is dropped, changes to the folder
/// count as that call's.
pub struct RecordingGuard(Arc<Recorder>);

/// Tells whether a command that outlived its call is still running.
pub type IsRunning = Arc<dyn Fn() -> bool + Send + Sync>;

/// The part of a [`Recorder`] that its lock guards.
struct RecorderState {
    history: Result<UndoHistory, NotSaved>,
    watch: Option<Watch>,
    /// The one label for all calls, in place of one for each.
    common_label: Option<UndoLabel>,
    /// Whether changes count as those of a command.
    is_watching: bool,
    /// Whether a task is waiting for the commands to end.
    is_following: bool,
    next_scan: Instant,
    /// What a person has agreed to go on without. The empty path stands for the history itself.
    accepted: BTreeSet<FilePath>,
}

impl Recorder {
    /// A recorder for a workspace, whose history may take `limit` bytes. It writes nothing yet.
    pub fn new(repository: &Repository, limit: u64) -> Arc<Self> {
        let state = RecorderState {
            history: UndoHistory::new(repository, limit).map_err(|error| {
                error.downcast().unwrap_or_else(|error| NotSaved::because(&error))
            }),
            watch: None,
            common_label: None,
            is_watching: false,
            is_following: false,
            next_scan: Instant::now(),
            accepted: BTreeSet::new(),
        };
        let repository = repository.clone();
        Arc::new(Self { repository, state: Mutex::new(state), calls: AtomicUsize::new(0) })
    }

    /// Puts all later changes into the one entry with this label.
    pub fn use_one_entry(&self, label: UndoLabel) {
        self.state.lock().common_label = Some(label);
    }

    /// Notes that a person has agreed to go on although this could not be saved.
    pub fn accept(&self, not_saved: &NotSaved) {
        self.state.lock().accepted.extend(not_saved.paths.iter().cloned());
    }

    /// Writes edits to the disk and to the history. It fails with [`NotSaved`], and writes nothing,
    /// if they could not be taken back.
    pub async fn apply(
        self: &Arc<Self>,
        label: UndoLabel,
        changes: ChangeSet,
    ) -> Result<ChangeSet> {
        let recorder = Arc::clone(self);
        spawn_blocking(move || {
            let state = recorder.state.lock();
            let label = state.common_label.as_ref().unwrap_or(&label);
            let repository = &recorder.repository;
            match state.history().and_then(|history| history.apply(repository, label, &changes)) {
                Err(error) if state.has_accepted(&error) => apply_to_disk(repository, &changes),
                written => written,
            }
        })
        .await?
    }

    /// Saves the uncommitted work before a call that runs commands. It fails with [`NotSaved`] if
    /// some cannot be saved.
    pub async fn begin(
        self: &Arc<Self>,
        label: UndoLabel,
        is_running: IsRunning,
    ) -> Result<RecordingGuard> {
        let recorder = Arc::clone(self);
        spawn_blocking(move || {
            let mut state = recorder.state.lock();
            match state.start(&label) {
                Err(error) if state.has_accepted(&error) => {}
                Err(error) => return Err(error),
                Ok(()) => state.is_watching = true,
            }
            if !std::mem::replace(&mut state.is_following, true) {
                tokio::spawn(Arc::clone(&recorder).follow_commands(is_running));
            }
            recorder.calls.fetch_add(1, Ordering::SeqCst);
            Ok(RecordingGuard(Arc::clone(&recorder)))
        })
        .await?
    }

    /// Records what commands have changed, and stops watching unless one is still running.
    pub async fn record(self: &Arc<Self>, is_running: IsRunning) {
        let recorder = Arc::clone(self);
        let record = move || {
            let mut state = recorder.state.lock();
            let has_ended = recorder.has_no_call() && !is_running();
            state.record(has_ended);
        };
        drop(spawn_blocking(record).await);
    }

    /// Covers the commands that outlive their call, and the calls that are cancelled.
    async fn follow_commands(self: Arc<Self>, is_running: IsRunning) {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            let is_scan_due = match self.state.try_lock() {
                None => continue,
                Some(mut state) if !state.is_watching => {
                    state.is_following = false;
                    return;
                }
                Some(state) => {
                    state.watch.iter().for_each(Watch::note_alive);
                    Instant::now() >= state.next_scan
                }
            };
            if self.has_no_call() && (is_scan_due || !is_running()) {
                self.record(Arc::clone(&is_running)).await;
            }
        }
    }

    fn has_no_call(&self) -> bool {
        self.calls.load(Ordering::SeqCst) == 0
    }
}

impl Drop for RecordingGuard {
    fn drop(&mut self) {
        self.0.calls.fetch_sub(1, Ordering::SeqCst);
    }
}

impl RecorderState {
    fn history(&self) -> Result<&UndoHistory> {
        Ok(self.history.as_ref().map_err(NotSaved::clone)?)
    }

    fn has_accepted(&self, error: &anyhow::Error) -> bool {
        let not_saved = error.downcast_ref::<NotSaved>();
        not_saved.is_some_and(|not_saved| not_saved.paths.is_subset(&self.accepted))
    }

    fn start(&mut self, label: &UndoLabel) -> Result<()> {
        let history = self.history.as_ref().map_err(NotSaved::clone)?;
        let failed = |error: anyhow::Error| NotSaved::because(&error);
        let _lock = history.lock().map_err(failed)?;
        let watch = match &mut self.watch {
            Some(watch) => watch,
            None => self.watch.insert(Watch::new(history).map_err(failed)?),
        };
        let mut unsaved = watch.update(history).map_err(failed)?.unsaved();
        history.prune_if_due();
        unsaved.retain(|path, _| !self.accepted.contains(path));
        if !unsaved.is_empty() {
            let reasons = unsaved.iter().map(|(path, reason)| format!("{path} ({reason})"));
            let message = format!(
                "no copy can be saved of {}; commit it, have git ignore it, or make room",
                summarize(&reasons.collect::<Vec<_>>())
            );
            return Err(NotSaved { message, paths: unsaved.into_keys().collect() }.into());
        }
        Ok(watch.start(self.common_label.as_ref().unwrap_or(label)).map_err(failed)?)
    }

    fn record(&mut self, has_ended: bool) {
        let (true, Ok(history), Some(watch)) = (self.is_watching, &self.history, &mut self.watch)
        else {
            return;
        };
        let started = Instant::now();
        let recorded = history.lock().and_then(|_lock| {
            watch.update(history)?;
            history.prune_if_due();
            if has_ended {
                watch.stop();
            }
            Ok(())
        });
        // The checkpoint stays on disk, so that a later attempt can still record the changes.
        if let Err(error) = recorded {
            tracing::warn!("cannot record what a command has changed: {error:#}");
        }
        self.is_watching = !has_ended;
        self.next_scan = Instant::now() + SCAN_INTERVAL.max(started.elapsed() * 20);
    }
}
