//! What an agent's result relied on besides its task, and whether all of that still holds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::Regex;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::cache::text_digest;
use crate::base::finding::Site;
use crate::base::path::RepoPath;
use crate::base::secrets::Redacted;
use crate::base::store;
use crate::base::task::Job;
use crate::gate::{Gate, Request};
use crate::workspace::Snapshot;

/// A line's number at the start of a row, or after a path. Code that only moves is the same code.
static LINE_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?m)^(?: *[0-9]+ |(?<path> *\S+?)[:-][0-9]+[:-] |(?<name>\S+ at \S+):[0-9]+-[0-9]+$)",
    )
    .expect("it is valid")
});

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Grounds {
    /// Tool calls, with a digest of each result. Making a call again also shows what a search would
    /// newly find, which no list of the files read could.
    calls: Vec<(Request, String)>,
    /// Digests of whole files.
    files: BTreeMap<RepoPath, String>,
    /// Single lines of code, wherever in their files they are.
    lines: BTreeMap<RepoPath, BTreeSet<String>>,
}

/// Checks grounds against the code as it is now. The files of one bundle share their calls, so
/// each is made once.
pub struct Witness {
    snapshot: Snapshot,
    gate: Gate,
    results: Mutex<HashMap<Request, Arc<OnceCell<String>>>>,
}

impl Grounds {
    pub fn of_calls<'a>(calls: impl IntoIterator<Item = &'a (Request, String)>) -> Self {
        let calls = calls.into_iter().map(|(request, text)| (request.clone(), result_digest(text)));
        Self { calls: calls.collect(), ..Self::default() }
    }

    pub fn add_line(&mut self, site: &Site) {
        let Site { path, text, range } = site.redacted();
        let line = line_digest(text.line(text.line_of(range.start)));
        self.lines.entry(path).or_default().insert(line);
    }

    pub fn add(&mut self, other: Self) {
        self.calls.extend(other.calls);
        self.files.extend(other.files);
        for (path, lines) in other.lines {
            self.lines.entry(path).or_default().extend(lines);
        }
    }
}

impl Witness {
    pub fn new(snapshot: Snapshot, gate: Gate) -> Self {
        Self { snapshot, gate, results: Mutex::default() }
    }

    pub async fn add_file(&self, grounds: &mut Grounds, path: &RepoPath) {
        grounds.files.insert(path.clone(), self.file_digest(path).await);
    }

    pub async fn confirms(&self, job: &Job, grounds: &Grounds) -> bool {
        for (path, digest) in &grounds.files {
            if self.file_digest(path).await != *digest {
                return false;
            }
        }
        for (path, lines) in &grounds.lines {
            let content = self.snapshot.read(path).await;
            let Some(text) = content.ok().and_then(|it| it.text().cloned()) else { return false };
            if !lines.is_subset(&Redacted::of(&text).text.lines().map(line_digest).collect()) {
                return false;
            }
        }
        for (request, digest) in &grounds.calls {
            let result = Arc::clone(self.results.lock().entry(request.clone()).or_default());
            let call = async || {
                let (Ok(text) | Err(text)) = self.gate.call_quietly(job, request).await;
                result_digest(&text)
            };
            if result.get_or_init(call).await != digest {
                return false;
            }
        }
        true
    }

    async fn file_digest(&self, path: &RepoPath) -> String {
        text_digest(self.snapshot.read(path).await.ok().as_ref().and_then(|it| it.text()))
    }
}

fn result_digest(text: &str) -> String {
    store::digest([&*LINE_NUMBER.replace_all(text, "$path$name ")])
}

fn line_digest(line: &str) -> String {
    format!("{:08x}", crc32fast::hash(line.trim().as_bytes()))
}
