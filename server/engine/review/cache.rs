//! Results of agents and analyzers, each in a file named by a digest of what was asked.
//!
//! Files are replaced whole, so any number of processes can share them with no lock.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use base::job::Job;
use base::outcome::describe;
use base::secrets::{Redacted, redact_strings};
use base::store;
use base::text::Text;

const VERSION: u32 = 1;
/// The files beside the results hold what editors show, so they count as this much younger.
const RECORDS_GRACE: Duration = Duration::from_hours(30 * 24);

/// The results of earlier finders, verifiers, analyzers and proofs, stored in a folder.
pub struct ReviewCache {
    folder: PathBuf,
    /// False under `--no-cache`, which still stores its results.
    reuses: bool,
    is_written: AtomicBool,
    has_failed: AtomicBool,
}

/// One stored result.
#[derive(Serialize, Deserialize)]
struct CacheEntry {
    /// A checksum of the key and the value. Damage can leave valid JSON, such as a list that has
    /// lost a finding.
    checksum: String,
    value: Value,
}

impl ReviewCache {
    /// A cache in `folder`. Unless `reuses`, it stores results but returns none.
    pub fn new(folder: PathBuf, reuses: bool) -> Self {
        Self { folder, reuses, is_written: false.into(), has_failed: false.into() }
    }

    /// The result stored under `key`. A damaged entry is a miss.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        if !self.reuses {
            return None;
        }
        let file = self.file(key);
        let entry: CacheEntry = store::load(&file, VERSION).ok()??;
        let value = Some(entry.value).filter(|value| checksum(key, value) == entry.checksum)?;
        // The time of the last use decides what is evicted.
        drop(File::open(file).and_then(|file| file.set_modified(SystemTime::now())));
        serde_json::from_value(value).ok()
    }

    /// Stores a result, with credentials redacted. A failure is only a warning, given once.
    pub(crate) fn put(&self, job: &Job, key: &str, result: &impl Serialize) {
        let mut value = json!(result);
        redact_strings(&mut value);
        self.is_written.store(true, Ordering::Relaxed);
        if let Err(error) = store::save(
            &self.file(key),
            VERSION,
            &CacheEntry { checksum: checksum(key, &value), value },
        ) && !self.has_failed.swap(true, Ordering::Relaxed)
        {
            job.warn(format!("results are not being cached: {}", describe(&error)));
        }
    }

    /// Deletes the files that have gone unused longest, until the rest fit.
    pub(super) fn trim(&self, most_bytes: u64) {
        if !self.is_written.load(Ordering::Relaxed) {
            return;
        }
        let entries = ignore::WalkBuilder::new(&self.folder).standard_filters(false).build();
        let files = entries.flatten().filter_map(|entry| {
            let metadata = entry.metadata().ok().filter(std::fs::Metadata::is_file)?;
            let grace = if entry.depth() == 1 { RECORDS_GRACE } else { Duration::ZERO };
            Some((metadata.modified().ok()? + grace, metadata.len(), entry.into_path()))
        });
        let mut files: Vec<_> = files.collect();
        files.sort();
        let mut total = 0;
        for (_, size, file) in files.into_iter().rev() {
            total += size;
            if total > most_bytes {
                drop(std::fs::remove_file(file));
            }
        }
    }

    fn file(&self, key: &str) -> PathBuf {
        self.folder.join("results").join(format!("{key}.json"))
    }
}

/// The digest of a text as a model sees it, so that an editor's buffer and the file on disk have
/// the same one. It is empty for no text.
pub fn text_digest(text: Option<&Arc<Text>>) -> String {
    text.map(|text| store::digest(Redacted::of(text).text.lines())).unwrap_or_default()
}

fn checksum(key: &str, value: &Value) -> String {
    store::digest([key, &value.to_string()])
}
