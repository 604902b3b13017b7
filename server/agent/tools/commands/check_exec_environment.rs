use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::Permission;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckExecEnvironment {}

#[async_trait]
impl Tool for CheckExecEnvironment {
    const NAME: &'static str = "check_exec_environment";
    const DESCRIPTION: &'static str =
        "Tells where commands run, and what the kernel keeps them from doing.";

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let desk = context.desk()?;
        let sandbox = &desk.runtime.sandbox.level;
        let mut data = surroundings(desk);
        data["landlock_enabled"] = json!(sandbox.landlock().is_some());
        data["landlock_abi"] = json!(sandbox.landlock());
        data["namespaces_enabled"] = json!(sandbox.has_namespaces());
        data["global_tmp_write"] = json!(!sandbox.is_enforced());
        data["enforced"] = json!(enforced(desk));
        data["warnings"] = json!(sandbox.warnings());
        Ok(ToolOutput::new(data.to_string(), data))
    }
}

/// The fields that `server_info` has too.
pub fn surroundings(desk: &ToolEnvironment) -> Value {
    let (rules, environment) = (&desk.runtime.rules, &desk.runtime.environment);
    json!({
        "workspace": desk.workspace.repository.root.to_string_lossy(),
        "shell_mode": rules.shell,
        "permission_mode": rules.mode,
        "network_allowed": !is_offline(desk),
        "runtime_dir": environment.folder.path().to_string_lossy(),
        "home": environment.home.to_string_lossy(),
        "tmpdir": desk.runtime.temp_folder().to_string_lossy(),
        "cache_dir": environment.cache.to_string_lossy(),
    })
}

fn enforced(desk: &ToolEnvironment) -> Vec<&'static str> {
    let sandbox = &desk.runtime.sandbox.level;
    let promises = [
        (sandbox.is_enforced(), "reads_confined"),
        (sandbox.is_enforced(), "writes_confined"),
        (is_offline(desk), "no_network"),
        (sandbox.is_enforced(), "protected_paths_hidden"),
        (sandbox.is_enforced(), "git_read_only"),
    ];
    promises.into_iter().filter_map(|(is_kept, name)| is_kept.then_some(name)).collect()
}

fn is_offline(desk: &ToolEnvironment) -> bool {
    desk.runtime.sandbox.level.is_enforced() && !desk.runtime.rules.allows(Permission::Network)
}
