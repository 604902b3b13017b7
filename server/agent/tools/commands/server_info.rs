use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::check_exec_environment::surroundings;
use super::get_default_cwd::default_folder;
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use base::config::PermissionMode;
use base::policy::Permission;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerInfo {}

#[async_trait]
impl Tool for ServerInfo {
    const NAME: &'static str = "server_info";
    const DESCRIPTION: &'static str = "Describes this server: its version, modes and tools.";

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let desk = context.desk()?;
        let (rules, sandbox) = (&desk.runtime.rules, &desk.runtime.sandbox.level);
        let has_landlock = sandbox.landlock().is_some();
        let own = json!({
            "server": "secondlook",
            "title": "secondlook",
            "version": env!("CARGO_PKG_VERSION"),
            "default_cwd": default_folder(desk),
            "dangerously_skip_all_permissions": rules.mode == PermissionMode::Dangerous,
            "landlock": {
                "available": has_landlock,
                "abi_version": sandbox.landlock(),
                "enabled": has_landlock,
            },
            "exec_policy": {
                "shell_expansion": rules.allows(Permission::ShellExpansion),
                "inline_script": rules.allows(Permission::InlineScript),
                "global_tmp_write": !sandbox.is_enforced(),
                "secret_env_filter": true,
            },
            "shell_env_inherit": "core",
            "shell_env_include_only": desk.runtime.environment.variable_names(),
            "shell_env_exclude": [],
        });
        let parts = [own, surroundings(desk), desk.about.lock().clone()];
        let fields = parts.iter().filter_map(Value::as_object).flat_map(Map::clone);
        let data = Value::Object(fields.collect());
        Ok(ToolOutput::new(data.to_string(), data))
    }
}
