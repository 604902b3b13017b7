//! How the tool server is to be started. The command line reads this, and `mcp` acts on it.

use std::path::PathBuf;

use serde::Serialize;

use base::config::Overrides;

pub struct McpOptions {
    /// Canonical.
    pub workspace: PathBuf,
    pub overrides: Overrides,
    pub profile: ToolProfile,
    /// `None` for stdin and stdout.
    pub http: Option<HttpOptions>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ToolProfile {
    /// Every tool
    Full,
    /// Only tools that change and run nothing
    ReadOnly,
    /// Every tool, marked as read-only, for clients that refuse others
    CompatReadonlyAll,
}

pub struct HttpOptions {
    pub host: String,
    pub port: u16,
    /// With none, one is made up and printed.
    pub token: Option<String>,
}
