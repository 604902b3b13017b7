//! Stands in for the supervision of a command where there are no namespaces and no `/proc`.

use std::sync::Arc;

use anyhow::Result;

use super::messages::{CommandEnding, Launch};
use base::path::RepoPath;

/// The same interface as on Linux, with nothing to watch.
pub struct Supervision;

#[expect(clippy::unused_self, clippy::unnecessary_wraps, reason = "Linux sets the interface")]
impl Supervision {
    /// Does nothing.
    pub fn begin(_launch: &mut Launch) -> Result<Arc<Self>> {
        Ok(Arc::new(Self))
    }

    /// Does nothing.
    pub fn allow(&self, _path: RepoPath) {}

    /// Does nothing.
    pub fn end(&self, _ending: &mut CommandEnding) {}
}
