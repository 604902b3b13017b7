//! The sizes and times of what a walk found.

use std::fs::Metadata;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use rayon::prelude::*;
use tokio::task::spawn_blocking;

use super::{Snapshot, WalkEntry};

/// An entry with the facts that cost a call to the system each.
pub struct MeasuredEntry {
    /// The entry that was measured.
    pub entry: WalkEntry,
    /// Its size.
    pub bytes: u64,
    /// When it was last written, kept between the years 1970 and 9999, which is what can be
    /// printed.
    pub modified: SystemTime,
}

/// Reads the size and time of each entry. The result is sorted by path, without those that have
/// gone meanwhile.
pub async fn measure(snapshot: &Snapshot, entries: Vec<WalkEntry>) -> Result<Vec<MeasuredEntry>> {
    let root = snapshot.workspace().repository.root.clone();
    let measure = move |entry: WalkEntry| {
        entry
            .path
            .under(&root)
            .symlink_metadata()
            .ok()
            .map(|metadata| MeasuredEntry::of(entry, &metadata))
    };
    let mut all: Vec<_> =
        spawn_blocking(|| entries.into_par_iter().filter_map(measure).collect()).await?;
    all.sort_unstable_by(|a, b| a.entry.path.cmp(&b.entry.path));
    Ok(all)
}

impl MeasuredEntry {
    fn of(entry: WalkEntry, metadata: &Metadata) -> Self {
        let first = SystemTime::UNIX_EPOCH;
        let last = first + Duration::from_secs(253_402_300_799);
        let modified = metadata.modified().unwrap_or(first).clamp(first, last);
        Self { entry, bytes: metadata.len(), modified }
    }

    /// The entry's kind as a word: `file`, `directory`, `symlink` or `other`.
    pub fn kind(&self) -> &'static str {
        match self.entry.kind {
            kind if kind.is_file() => "file",
            kind if kind.is_dir() => "directory",
            kind if kind.is_symlink() => "symlink",
            _ => "other",
        }
    }
}
