//! The settings that say where the application's data and its recorded errors are.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `[database]` table.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct DatabaseSettings {
    /// The [database](application.md#the-database), such as `postgres://app@localhost/app` or `sqlite:db.sqlite3`.
    pub url: Option<String>,
    /// Whether `mutate_database` is offered, in a local environment.
    pub mutations: bool,
}

/// The `[sentry]` table.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct SentrySettings {
    /// The [Sentry](application.md#sentry) site, if it is not `https://sentry.io`.
    pub url: Option<String>,
    /// The organization's slug.
    pub org: Option<String>,
    /// The project's slug, for lists of issues.
    pub project: Option<String>,
}
