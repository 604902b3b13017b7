//! The `check_exec_environment` tool, which tells where commands run and what confines them.

use std::borrow::Cow;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::{Audience, Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::config::{PermissionMode, ShellMode};
use base::policy::Permission;

/// The arguments of a call to `check_exec_environment`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckExecEnvironment {}

/// Where commands run, and what the kernel keeps them from doing.
#[derive(Serialize)]
struct CheckExecEnvironmentResult<'a> {
    #[serde(flatten)]
    setup: CommandSetup<'a>,
    landlock_enabled: bool,
    landlock_abi: Option<u32>,
    namespaces_enabled: bool,
    global_tmp_write: bool,
    enforced: Vec<Guarantee>,
    warnings: Vec<String>,
}

/// The modes and folders that commands run with. `server_info` gives these too.
#[derive(Serialize)]
pub struct CommandSetup<'a> {
    workspace: Cow<'a, str>,
    shell_mode: ShellMode,
    permission_mode: PermissionMode,
    network_allowed: bool,
    runtime_dir: Cow<'a, str>,
    home: Cow<'a, str>,
    tmpdir: Cow<'a, str>,
    cache_dir: Cow<'a, str>,
}

/// A limit on commands that the kernel enforces.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Guarantee {
    ReadsConfined,
    WritesConfined,
    NoNetwork,
    ProtectedPathsHidden,
    GitReadOnly,
}

#[async_trait]
impl Tool for CheckExecEnvironment {
    const NAME: &'static str = "check_exec_environment";
    const DESCRIPTION: &'static str =
        "Tells where commands run, and what the kernel keeps them from doing.";
    const AUDIENCE: Audience = Audience::Clients;

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let environment = context.environment()?;
        let sandbox = &environment.runner.sandbox.level;
        let result = CheckExecEnvironmentResult {
            setup: CommandSetup::of(environment),
            landlock_enabled: sandbox.landlock().is_some(),
            landlock_abi: sandbox.landlock(),
            namespaces_enabled: sandbox.has_namespaces(),
            global_tmp_write: !sandbox.is_enforced(),
            enforced: enforced(environment),
            warnings: sandbox.warnings(),
        };
        let data = json!(result);
        Ok(ToolOutput::new(data.to_string(), data))
    }
}

impl<'a> CommandSetup<'a> {
    /// Describes the commands of this environment.
    pub fn of(environment: &'a ToolEnvironment) -> Self {
        let runner = &environment.runner;
        Self {
            workspace: environment.workspace.repository.root.to_string_lossy(),
            shell_mode: runner.rules.shell,
            permission_mode: runner.rules.mode,
            network_allowed: !is_offline(environment),
            runtime_dir: runner.environment.folder.path().to_string_lossy(),
            home: runner.environment.home.to_string_lossy(),
            tmpdir: runner.temp_folder().to_string_lossy(),
            cache_dir: runner.environment.cache.to_string_lossy(),
        }
    }
}

fn enforced(environment: &ToolEnvironment) -> Vec<Guarantee> {
    let sandbox = &environment.runner.sandbox.level;
    let guarantees = [
        (sandbox.is_enforced(), Guarantee::ReadsConfined),
        (sandbox.is_enforced(), Guarantee::WritesConfined),
        (is_offline(environment), Guarantee::NoNetwork),
        (sandbox.is_enforced(), Guarantee::ProtectedPathsHidden),
        (sandbox.is_enforced(), Guarantee::GitReadOnly),
    ];
    guarantees.into_iter().filter_map(|(holds, guarantee)| holds.then_some(guarantee)).collect()
}

fn is_offline(environment: &ToolEnvironment) -> bool {
    environment.runner.sandbox.level.is_enforced()
        && !environment.runner.rules.allows(Permission::Network)
}
