//! The settings for the web application in the repository.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::path::RepoPath;

/// The `[app]` table.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct AppSettings {
    /// The [environment](application.md#environments) that this checkout serves, such as `local`, `staging` or `production`.
    pub environment: Option<String>,
    /// The folder of the [application](application.md#frameworks), where it is not found or there are several.
    pub folder: Option<RepoPath>,
    /// The words that start the application's Python, PHP or Ruby, such as `["php8.3"]`.
    pub interpreter: Vec<String>,
    /// The file that `read_log` reads, or a folder whose newest log it reads.
    pub log: Option<RepoPath>,
    /// The [console commands](application.md#the-console) allowed in `local`, in place of the framework's list.
    pub console_local: Vec<String>,
    /// The console commands allowed in `staging`, in place of the framework's list.
    pub console_staging: Vec<String>,
    /// The console commands allowed in `production`, in place of the framework's list.
    pub console_production: Vec<String>,
    /// Further console commands that need a confirmation.
    pub console_destructive: Vec<String>,
}
