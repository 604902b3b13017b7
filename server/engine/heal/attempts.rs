//! The failures that have been attempted, so that none is paid for twice.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use crate::session::Session;
use base::store;

const VERSION: u32 = 1;
/// After this, a failure that looks the same is likelier to be a new one.
const REMEMBERED_FOR: Duration = Duration::from_hours(30 * 24);

/// When each failure was attempted, by its id.
type AttemptTimes = BTreeMap<String, SystemTime>;

/// The record of attempts, which all worktrees of a repository share.
pub struct Attempts(PathBuf);

impl Attempts {
    /// The record of this session's repository.
    pub fn of(session: &Session) -> Self {
        Self(session.common_file("heal").join("attempts.json"))
    }

    /// Records an attempt at a failure, and returns whether it is the first.
    pub fn begin(&self, id: &str) -> Result<bool> {
        self.update(|times| {
            let is_first = !times.contains_key(id);
            times.entry(id.to_owned()).or_insert_with(SystemTime::now);
            is_first
        })
    }

    /// Forgets an attempt that came to nothing for a reason other than the failure.
    pub fn forget(&self, id: &str) -> Result<()> {
        self.update(|times| _ = times.remove(id))
    }

    fn update<T>(&self, change: impl FnOnce(&mut AttemptTimes) -> T) -> Result<T> {
        let update = || {
            store::create_private_folder(self.0.parent().unwrap_or(&self.0))?;
            let _lock = store::lock(&self.0.with_extension("lock"))?;
            let mut times: AttemptTimes = store::load(&self.0, VERSION)?.unwrap_or_default();
            times.retain(|_, time| time.elapsed().unwrap_or_default() < REMEMBERED_FOR);
            let result = change(&mut times);
            store::save(&self.0, VERSION, &times).map(|()| result)
        };
        update().with_context(|| format!("cannot keep the attempts in {}", self.0.display()))
    }
}
