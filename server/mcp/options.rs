//! How the tool server is to be started. The command line reads this, and `mcp` acts on it.

use std::path::PathBuf;

use serde::Serialize;

use base::config::Overrides;

/// The options of `secondlook mcp`.
pub struct McpOptions {
    /// The canonical path of the folder that the tools work in.
    pub workspace: PathBuf,
    /// The settings that the command line gives.
    pub overrides: Overrides,
    /// Which tools are offered, and how they are described.
    pub profile: ToolProfile,
    /// Where to listen for HTTP. `None` for stdin and stdout.
    pub http: Option<HttpOptions>,
}

/// Which tools the MCP server offers, and how it marks them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ToolProfile {
    /// Every tool
    Full,
    /// Only tools that change and run nothing
    ReadOnly,
    /// Only reviewing, and listing, proving and dismissing findings
    Review,
    /// Every tool, marked as read-only, for clients that refuse others
    CompatReadonlyAll,
}

/// Where the HTTP server listens, and the token that clients need.
pub struct HttpOptions {
    /// The address to listen on, which must be a loopback one.
    pub host: String,
    /// The port to listen on.
    pub port: u16,
    /// The bearer token. With none, one is made up and printed.
    pub token: Option<String>,
}
