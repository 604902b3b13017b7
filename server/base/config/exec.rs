//! The settings for the commands of agents and clients.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::secrets;

/// The `[exec]` table.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct ExecSettings {
    /// Whether a [command](sandbox.md#shell-modes) may start: `off`, `allowlist`, `approve` or `yolo`.
    pub shell: Option<ShellMode>,
    /// What a command may do: `safe`, `trusted` or `dangerous`.
    pub permission_mode: PermissionMode,
    /// The first words of each command that the `allowlist` mode runs, such as `cargo test`.
    pub allowlist: Vec<String>,
    /// `auto`, `landlock` to do without namespaces, or `off`.
    pub sandbox: SandboxChoice,
    /// Further folders that commands may read, as absolute paths or from `~/`.
    pub readable: Vec<String>,
    /// Protected files that commands may read, as globs, such as the keys that tests use.
    pub readable_protected: Vec<String>,
    /// The names of further environment variables that commands inherit.
    pub pass_env: Vec<String>,
}

impl ExecSettings {
    /// Takes back all that would let a command read a credential.
    pub(super) fn withhold_secrets(&mut self) {
        self.pass_env.retain(|name| {
            let value = std::env::var(name).unwrap_or_default();
            !secrets::is_credential_variable(name) && secrets::find(&value).is_empty()
        });
        self.readable_protected.clear();
        if self.permission_mode == PermissionMode::Dangerous {
            self.permission_mode = PermissionMode::Trusted;
        }
    }
}

/// Whether commands are refused, run only if listed, run after a yes, or run unasked.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum ShellMode {
    #[default]
    Off,
    Allowlist,
    Approve,
    Yolo,
}

/// Which permissions every command has: none, the network and shell features, or all.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum PermissionMode {
    #[default]
    Safe,
    Trusted,
    Dangerous,
}

/// Which sandbox commands run in: the best that there is, Landlock alone, or none.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum SandboxChoice {
    #[default]
    Auto,
    Landlock,
    Off,
}

/// Whether `value`, for the setting `key`, allows nothing that `weaker` refuses.
pub fn tightens(key: &str, value: &Value, weaker: &Value) -> bool {
    let choices = strictest_first(key);
    let rank = |value: &Value| choices.iter().position(|choice| value == choice);
    // The shell mode has no fixed default, and is `approve` at its strictest.
    let weaker = if weaker.is_null() { rank(&"approve".into()) } else { rank(weaker) };
    rank(value).is_some_and(|given| given <= weaker.unwrap_or(0))
}

/// The values of an `exec` setting, from strictest to loosest; none for any other key. `allowlist`
/// is left out: it runs some commands unasked, and refuses others that `approve` offers.
pub fn strictest_first(key: &str) -> &'static [&'static str] {
    match key {
        "exec.shell" => &["off", "approve", "yolo"],
        "exec.permission_mode" => &["safe", "trusted", "dangerous"],
        "exec.sandbox" => &["auto", "landlock", "off"],
        _ => &[],
    }
}
