//! The `server_info` tool, which describes the server's version, modes and tools.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::check_exec_environment::CommandSetup;
use super::get_default_cwd::default_folder;
use crate::dispatch::{Audience, Tool, ToolContext, ToolOutput};
use base::config::PermissionMode;
use base::policy::Permission;

/// The arguments of a call to `server_info`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerInfo {}

/// The server's version, and the rules that its commands run under.
#[derive(Serialize)]
struct ServerInfoResult<'a> {
    server: &'static str,
    title: &'static str,
    version: &'static str,
    default_cwd: String,
    dangerously_skip_all_permissions: bool,
    landlock: LandlockSupport,
    exec_policy: ExecPolicy,
    shell_env_inherit: &'static str,
    /// The names of the variables that commands get.
    shell_env_include_only: Vec<&'a str>,
    /// Always empty.
    shell_env_exclude: Vec<&'a str>,
    #[serde(flatten)]
    setup: CommandSetup<'a>,
    /// What the front end says of itself.
    #[serde(flatten)]
    front_end: Map<String, Value>,
}

/// Whether Landlock confines commands, and which version of it.
#[derive(Serialize)]
struct LandlockSupport {
    available: bool,
    abi_version: Option<u32>,
    enabled: bool,
}

/// What commands may do without a grant, and whether secrets are kept from their environment.
#[derive(Serialize)]
#[allow(clippy::struct_excessive_bools, reason = "clients read these as separate flags")]
struct ExecPolicy {
    shell_expansion: bool,
    inline_script: bool,
    global_tmp_write: bool,
    secret_env_filter: bool,
}

#[async_trait]
impl Tool for ServerInfo {
    const NAME: &'static str = "server_info";
    const DESCRIPTION: &'static str = "Describes this server: its version, modes and tools.";
    const AUDIENCE: Audience = Audience::Clients;

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let environment = context.environment()?;
        let rules = &environment.runner.rules;
        let sandbox = &environment.runner.sandbox.level;
        let has_landlock = sandbox.landlock().is_some();
        let result = ServerInfoResult {
            server: "secondlook",
            title: "secondlook",
            version: env!("CARGO_PKG_VERSION"),
            default_cwd: default_folder(environment),
            dangerously_skip_all_permissions: rules.mode == PermissionMode::Dangerous,
            landlock: LandlockSupport {
                available: has_landlock,
                abi_version: sandbox.landlock(),
                enabled: has_landlock,
            },
            exec_policy: ExecPolicy {
                shell_expansion: rules.allows(Permission::ShellExpansion),
                inline_script: rules.allows(Permission::InlineScript),
                global_tmp_write: !sandbox.is_enforced(),
                secret_env_filter: true,
            },
            shell_env_inherit: "core",
            shell_env_include_only: environment.runner.environment.variable_names(),
            shell_env_exclude: Vec::new(),
            setup: CommandSetup::of(environment),
            front_end: environment
                .front_end_facts
                .get()
                .and_then(|facts| facts.as_object().cloned())
                .unwrap_or_default(),
        };
        let data = json!(result);
        Ok(ToolOutput::new(data.to_string(), data))
    }
}
