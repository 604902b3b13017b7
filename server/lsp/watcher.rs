//! Notices branch switches and changes to files with findings. Not every client watches files
//! for its servers, and polling would keep an idle server busy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use super::publisher::Wake;
use crate::session::Session;

pub struct Watcher {
    /// `None` where the system refuses one; opening and saving files still cause a fresh look.
    inner: Option<RecommendedWatcher>,
    /// Each watched folder and, for one of git's, the root of its repository.
    folders: Arc<Mutex<BTreeMap<PathBuf, Option<PathBuf>>>>,
}

impl Watcher {
    pub fn new(wakes: UnboundedSender<Wake>) -> Self {
        let folders = Arc::<Mutex<BTreeMap<PathBuf, Option<PathBuf>>>>::default();
        let watched = Arc::clone(&folders);
        let on_event = move |event: notify::Result<notify::Event>| {
            // Our own reads are events too.
            let Some(event) = event.ok().filter(|event| !event.kind.is_access()) else { return };
            for path in event.paths {
                let root = path.parent().and_then(|folder| watched.lock().get(folder).cloned()?);
                // Other tools take the index lock on every status; moving HEAD shows in these.
                let moves_head = ["HEAD", "MERGE_HEAD", "FETCH_HEAD", "index", "tables.list"];
                match root {
                    None => drop(wakes.send(Wake::OnDisk(path))),
                    Some(root) if moves_head.iter().any(|name| path.ends_with(name)) => {
                        drop(wakes.send(Wake::Repository(root)));
                    }
                    Some(_) => {}
                }
            }
        };
        let inner = notify::recommended_watcher(on_event);
        let inner = inner.inspect_err(|error| tracing::warn!("cannot watch files: {error}")).ok();
        Self { inner, folders }
    }

    /// Watches just these folders and the sessions' git folders, none of them recursively.
    pub fn watch(&mut self, folders: BTreeSet<PathBuf>, sessions: &[Arc<Session>]) {
        let Some(inner) = &mut self.inner else { return };
        let mut wanted: BTreeMap<_, _> = folders.into_iter().map(|folder| (folder, None)).collect();
        for session in sessions {
            let git_dir = &session.repository.git_dir;
            let places = [git_dir.clone(), git_dir.join("logs"), git_dir.join("reftable")];
            wanted.extend(places.map(|place| (place, Some(session.root().to_owned()))));
        }
        wanted.retain(|folder, _| folder.is_dir());
        let earlier = std::mem::replace(&mut *self.folders.lock(), wanted.clone());
        for folder in earlier.keys().filter(|folder| !wanted.contains_key(*folder)) {
            drop(inner.unwatch(folder));
        }
        for folder in wanted.keys().filter(|folder| !earlier.contains_key(*folder)) {
            if let Err(error) = inner.watch(folder, RecursiveMode::NonRecursive) {
                tracing::warn!("cannot watch {}: {error}", folder.display());
            }
        }
    }
}
