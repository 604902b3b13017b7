//! The flags of `secondlook mcp`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::Invocation;
use super::arguments::ExecArguments;
use crate::mcp::options::{HttpOptions, McpOptions, ToolProfile};
use base::config::Flag;

/// The arguments of `mcp`.
#[derive(Args)]
pub struct McpArguments {
    /// Use stdin and stdout, which is the default
    #[arg(long, conflicts_with = "http")]
    stdio: bool,
    /// Listen for HTTP at /mcp
    #[arg(long)]
    http: bool,
    /// A loopback address
    #[arg(long, default_value = "127.0.0.1", requires = "http")]
    host: String,
    /// 0 takes any free one
    #[arg(long, default_value_t = 8000, requires = "http")]
    port: u16,
    /// The bearer token; SECONDLOOK_MCP_TOKEN keeps it out of the process list
    #[arg(long, value_name = "TOKEN", requires = "http")]
    auth_token: Option<String>,
    /// The folder that the tools are confined to [default: the current one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Which tools to offer
    #[arg(long, value_name = "PROFILE", default_value = "full", ignore_case = true)]
    tool_profile: ToolProfile,
    #[command(flatten)]
    exec: ExecArguments,
}

impl McpArguments {
    /// Resolves the workspace, the token and the overridden settings into the server's options.
    pub(super) fn into_options(self, invocation: &Invocation) -> Result<McpOptions> {
        let Self { http, host, port, auth_token, workspace, tool_profile, exec, .. } = self;
        let folder = invocation.folder()?.join(workspace.unwrap_or_default());
        let workspace = dunce::canonicalize(&folder).ok().filter(|folder| folder.is_dir());
        let from_environment =
            || std::env::var("SECONDLOOK_MCP_TOKEN").ok().filter(|token| !token.is_empty());
        let mut flags = exec.flags();
        // Without this, `review_changes` would start the project's analyzers and application.
        if tool_profile == ToolProfile::ReadOnly {
            flags.retain(|flag| flag.key != "exec.shell");
            flags.push(Flag { name: "--tool-profile", key: "exec.shell", value: "off".into() });
        }
        Ok(McpOptions {
            workspace: workspace.with_context(|| {
                format!("there is no folder `{}`; check --workspace", folder.display())
            })?,
            overrides: invocation.overrides(flags),
            profile: tool_profile,
            http: http.then(|| HttpOptions {
                host,
                port,
                token: auth_token.or_else(from_environment),
            }),
        })
    }
}
