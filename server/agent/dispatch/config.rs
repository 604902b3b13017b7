//! What the settings add to every tool call.

use std::path::Path;

use base::config::{GuardSettings, Hook, Settings};
use database::Database;

/// The guards, the hooks and the database of one job. All its dispatchers share them.
pub struct ToolConfig {
    /// The settings of the guards on tool calls.
    pub guards: GuardSettings,
    /// The user's commands around each tool call and each run.
    pub hooks: Vec<Hook>,
    /// The project's database, if one is configured. The checks use it too.
    pub database: Option<Database>,
}

impl ToolConfig {
    /// Takes them from the settings of the repository at `root`. Nothing is run or contacted.
    pub fn new(root: &Path, settings: &Settings) -> Self {
        Self {
            guards: settings.guards.clone(),
            hooks: settings.tools.hooks.clone(),
            database: Database::find(root, settings),
        }
    }
}
