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

pub struct Watcher {
    /// `None` where the system refuses one; opening and saving files still cause a fresh look.
    inner: Option<RecommendedWatcher>,
    wakes: UnboundedSender<RefreshReason>,
    interests: Arc<Mutex<Interests>>,
}

#[derive(Default)]
struct Interests {
    /// Files that concern a whole repository, and the folders on the way to them.
    signals: BTreeMap<PathBuf, RefreshReason>,
    with_findings: BTreeSet<PathBuf>,
    watched: BTreeSet<PathBuf>,
}

impl Watcher {
    pub fn new(wakes: UnboundedSender<RefreshReason>) -> Self {
        let interests = Arc::<Mutex<Interests>>::default();
        let (shared, sender) = (Arc::clone(&interests), wakes.clone());
        let on_event = move |event: notify::Result<notify::Event>| {
            // Our own reads are events too.
            let Some(event) = event.ok().filter(|event| !event.kind.is_access()) else { return };
            let mut interests = shared.lock();
            for path in event.paths {
                // A watch ends with its folder, even if that is made again at once.
                if event.kind.is_remove() {
                    interests.watched.remove(&path);
                }
                if let Some(wake) = interests.signals.get(&path) {
                    drop(sender.send(wake.clone()));
                } else if path.ancestors().take(2).any(|it| interests.with_findings.contains(it)) {
                    drop(sender.send(RefreshReason::OnDisk(path)));
                }
            }
        };
        let inner = notify::recommended_watcher(on_event);
        let inner = inner.inspect_err(|error| tracing::warn!("cannot watch files: {error}")).ok();
        Self { inner, wakes, interests }
    }

    /// Watches just these folders and those of the sessions' signals, none of them recursively.
    pub fn watch(&mut self, with_findings: BTreeSet<PathBuf>, sessions: &[Arc<Session>]) {
        let Some(inner) = &mut self.inner else { return };
        let signals: BTreeMap<_, _> = sessions.iter().flat_map(|it| signals_of(it)).collect();
        let folders = signals.keys().filter_map(|signal| signal.parent()).map(Path::to_owned);
        let watched: BTreeSet<_> =
            folders.chain(with_findings.iter().cloned()).filter(|it| it.is_dir()).collect();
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
            if let Some(wake) = signals.get(folder).filter(|_| earlier.signals.contains_key(folder))
            {
                drop(self.wakes.send(wake.clone()));
            }
        }
    }
}

fn signals_of(session: &Session) -> Vec<(PathBuf, RefreshReason)> {
    let Repository { root, git_dir, common_dir, .. } = &session.repository;
    let [root, git_dir, common_dir] = [root, git_dir, common_dir].map(PathBuf::as_path);
    let files =
        session.shared_files().into_iter().chain(GIT_SIGNALS.map(|name| git_dir.join(name)));
    let (board, mut signals) = (session.board_file(), Vec::new());
    // A review writes the board for each finding, which must not cost a fresh look each time.
    let wake_for = |path: &Path| {
        let wake = if board.as_deref() == Some(path) {
            RefreshReason::Posted
        } else {
            RefreshReason::Repository
        };
        (path.to_owned(), wake(root.to_owned()))
    };
    for file in files.chain(board.clone()) {
        let on_the_way =
            file.ancestors().take_while(|it| ![root, git_dir, common_dir].contains(it));
        signals.extend(on_the_way.map(wake_for));
    }
    signals
}
