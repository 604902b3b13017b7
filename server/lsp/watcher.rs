//! Notices branch switches, other programs' reviews and dismissals, and changes to files with
//! findings. Not every client watches files for its servers, and polling would keep an idle server
//! busy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use super::publisher::RefreshReason;
use engine::session::Session;
use repo::git::Repository;

/// Other tools take the index lock on every status; moving HEAD shows in these.
const GIT_SIGNALS: [&str; 6] =
    ["HEAD", "MERGE_HEAD", "FETCH_HEAD", "index", "logs/HEAD", "reftable/tables.list"];

/// Turns file system events into requests to the publisher for a refresh.
pub struct Watcher {
    /// The system's watcher, or `None` if it refuses one. Opening and saving files still refresh.
    inner: Option<RecommendedWatcher>,
    reasons: UnboundedSender<RefreshReason>,
    interests: Arc<Mutex<Interests>>,
}

/// The paths whose changes matter.
#[derive(Default)]
struct Interests {
    /// Files that concern a whole repository, and the folders on the way to them.
    signals: BTreeMap<PathBuf, RefreshReason>,
    with_findings: BTreeSet<PathBuf>,
    watched: BTreeSet<PathBuf>,
}

impl Watcher {
    /// Creates a watcher that watches nothing yet, and reports to `reasons`.
    pub fn new(reasons: UnboundedSender<RefreshReason>) -> Self {
        let interests = Arc::<Mutex<Interests>>::default();
        let shared = Arc::clone(&interests);
        let sender = reasons.clone();
        let on_event = move |event: notify::Result<notify::Event>| {
            // Our own reads are events too.
            let Some(event) = event.ok().filter(|event| !event.kind.is_access()) else { return };
            let mut interests = shared.lock();
            for path in event.paths {
                // A watch ends with its folder, even if that is made again at once.
                if event.kind.is_remove() {
                    interests.watched.remove(&path);
                }
                if let Some(reason) = interests.signals.get(&path) {
                    drop(sender.send(reason.clone()));
                } else if path
                    .ancestors()
                    .take(2)
                    .any(|place| interests.with_findings.contains(place))
                {
                    drop(sender.send(RefreshReason::OnDisk(path)));
                }
            }
        };
        let inner = notify::recommended_watcher(on_event);
        let inner = inner.inspect_err(|error| tracing::warn!("cannot watch files: {error}")).ok();
        Self { inner, reasons, interests }
    }

    /// Watches just these folders and those of the sessions' signals, none of them recursively.
    pub fn watch(&mut self, with_findings: BTreeSet<PathBuf>, sessions: &[Arc<Session>]) {
        let Some(inner) = &mut self.inner else { return };
        let signals: BTreeMap<_, _> =
            sessions.iter().flat_map(|session| signals_of(session)).collect();
        let folders = signals.keys().filter_map(|signal| signal.parent()).map(Path::to_owned);
        let watched: BTreeSet<_> =
            folders.chain(with_findings.iter().cloned()).filter(|folder| folder.is_dir()).collect();
        let now = Interests { signals: signals.clone(), with_findings, watched: watched.clone() };
        let earlier = std::mem::replace(&mut *self.interests.lock(), now);
        for folder in earlier.watched.difference(&watched) {
            drop(inner.unwatch(folder));
        }
        for folder in watched.difference(&earlier.watched) {
            if let Err(error) = inner.watch(folder, RecursiveMode::NonRecursive) {
                tracing::warn!("cannot watch {}: {error}", folder.display());
            }
            // A new folder may have been filled before it was watched.
            if let Some(reason) =
                signals.get(folder).filter(|_| earlier.signals.contains_key(folder))
            {
                drop(self.reasons.send(reason.clone()));
            }
        }
    }
}

fn signals_of(session: &Session) -> Vec<(PathBuf, RefreshReason)> {
    let Repository { root, git_dir, common_dir, .. } = &session.repository;
    let [root, git_dir, common_dir] = [root, git_dir, common_dir].map(PathBuf::as_path);
    let files = session
        .editor_findings()
        .shared_files()
        .into_iter()
        .chain(GIT_SIGNALS.map(|name| git_dir.join(name)));
    let findings_file = session.editor_findings().store_file();
    let mut signals = Vec::new();
    // A review writes that file for each finding, which must not cost a full refresh each time.
    let reason_for = |path: &Path| {
        let reason = if findings_file.as_deref() == Some(path) {
            RefreshReason::FindingsSaved
        } else {
            RefreshReason::Repository
        };
        (path.to_owned(), reason(root.to_owned()))
    };
    for file in files.chain(findings_file.clone()) {
        let on_the_way =
            file.ancestors().take_while(|ancestor| ![root, git_dir, common_dir].contains(ancestor));
        signals.extend(on_the_way.map(reason_for));
    }
    signals
}
