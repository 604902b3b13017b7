//! Past reviews, fixes, proofs and questions: what each read, found and cost.
//!
//! A command does its work as the job of a [`Recorder`], and then saves a [`HistoryEntry`]. Each
//! entry is a file of its own, so processes need no lock. [`list`] and [`entry`] read them.

mod entry;

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde_json::json;

pub use self::entry::{FileReading, HistoryEntry, HistoryKind, ListedFinding};
use crate::session::Session;
use base::job::Job;
use base::secrets::redact_strings;
use base::{ids, store};

const VERSION: u32 = 1;
const FOLDER: &str = "state/history";
/// The number of entries that are kept.
const KEPT: usize = 500;

/// Counts what one command's models read and cost.
pub(crate) struct Recorder {
    /// The job to do the work as.
    pub job: Job,
    id: String,
    started: SystemTime,
}

impl Recorder {
    /// Starts counting, within `job`.
    pub fn start(job: &Job) -> Self {
        let id = format!("{:08x}", fastrand::u32(..));
        Self { job: job.with_own_counts(), id, started: SystemTime::now() }
    }

    /// Whether any request has gone to a model.
    pub fn has_spent(&self) -> bool {
        self.job.budget().spent().requests > 0
    }

    /// Saves `entry` with what was counted, in place of any that this recorder saved before. A
    /// failure is only logged, since the work itself is done.
    pub fn save(&self, session: &Session, mut entry: HistoryEntry) {
        let log = self.job.log().clone();
        let since_epoch = self.started.duration_since(UNIX_EPOCH).unwrap_or_default();
        entry.id.clone_from(&self.id);
        entry.seconds = since_epoch.as_secs();
        entry.usage = self.job.budget().spent();
        entry.shown = log.shown_in_words();
        entry.calls = log.calls;
        entry.models.extend(log.models);
        let mut content = json!(entry);
        redact_strings(&mut content);
        let name = format!("{FOLDER}/{:015}-{}.json", since_epoch.as_millis(), self.id);
        if let Err(error) = store::save(&session.own_file(&name), VERSION, &content) {
            tracing::debug!("this is left out of the history: {error:#}");
        }
        for old in files(session).iter().skip(KEPT) {
            drop(std::fs::remove_file(old));
        }
    }
}

/// The entries of this worktree, newest first. A damaged one is left out.
pub fn list(session: &Session) -> Vec<HistoryEntry> {
    files(session).iter().filter_map(|file| store::load(file, VERSION).ok()?).collect()
}

/// The entry whose id starts with `typed`.
pub fn entry(session: &Session, typed: &str) -> Result<HistoryEntry> {
    let files = files(session);
    let id = ids::complete(typed, files.iter().filter_map(|file| id_of(file)))?;
    let file = files.iter().find(|file| id.is_some() && id_of(file) == id);
    let entry = file.map(|file| store::load(file, VERSION)).transpose()?.flatten();
    entry.with_context(|| {
        format!("the history has no entry `{typed}`; `secondlook history` lists the ids")
    })
}

/// The entries' files, newest first.
fn files(session: &Session) -> Vec<PathBuf> {
    let entries = session.own_file(FOLDER).read_dir().into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| id_of(file).is_some());
    files.sort_by(|a, b| b.cmp(a));
    files
}

fn id_of(file: &Path) -> Option<&str> {
    Some(file.file_name()?.to_str()?.strip_suffix(".json")?.split_once('-')?.1)
}
