//! Whether a command may start.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::json;

use super::Decision;
use crate::config::{PermissionMode, ShellMode};
use crate::path::RepoPath;
use crate::text::is_obeyed;
use crate::tool_error::{ErrorCode, ToolError};

/// By default nothing runs.
#[derive(Clone, Debug, Default)]
pub struct CommandRules {
    pub shell: ShellMode,
    pub mode: PermissionMode,
    /// The first words of each allowed command.
    pub allowlist: Vec<Vec<String>>,
    pub has_sandbox: bool,
    /// There is no sandbox and nobody has accepted that, so each command needs a person's yes.
    pub always_asks: bool,
    /// The files that git or a hook runs outside the sandbox, whose edit needs a person's yes.
    pub started_files: Vec<RepoPath>,
    /// A client asks its own user before each call that is not read-only.
    pub client_approves: bool,
    /// The user asked for an upgrade, so package managers have the network in every mode.
    pub opens_registry: bool,
}

/// A command that is about to start.
#[derive(Clone, Debug, Default)]
pub struct CommandRequest {
    /// For a person to read.
    pub line: String,
    pub folder: RepoPath,
    /// Whatever else decides what it does, such as its input, a line for each.
    pub circumstances: Vec<String>,
    /// The words of each program that it starts, if the text alone settles that.
    pub programs: Option<Vec<Vec<String>>>,
    pub needed: BTreeSet<Permission>,
    pub granted: BTreeSet<Permission>,
    /// What trust in it is kept by, if it starts only the project's own tools.
    pub identities: Vec<String>,
    /// It is a package manager, with a fixed command that needs the network.
    pub reaches_registry: bool,
}

/// What a permission mode may withhold. A refusal names the first that is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    SensitiveEnv,
    DestructiveCommand,
    PrivilegedExecutable,
    FilesystemEscape,
    ShellExpansion,
    InlineScript,
    Network,
}

impl CommandRules {
    pub(super) fn decide(&self, run: &CommandRequest) -> Decision {
        if self.shell == ShellMode::Off {
            let message = "commands are turned off; choose another mode with --shell";
            return Decision::Deny(refusal("shell", message));
        }
        if let Err(fault) = self.check_permissions(run) {
            return Decision::Deny(fault);
        }
        if run.reaches_registry && !self.allows_registry() {
            let message = "a package manager needs the network for this, which the `safe` mode \
                           withholds; a person can start secondlook with `--permission-mode \
                           trusted`, or run `secondlook upgrade`";
            let details = json!({"permission": Permission::Network});
            return Decision::Deny(
                ToolError::new(ErrorCode::PermissionRequired, message).with(details),
            );
        }
        match self.shell {
            ShellMode::Allowlist if !self.lists(run) => Decision::Deny(self.unlisted()),
            ShellMode::Allowlist | ShellMode::Yolo if !self.always_asks => Decision::Allow,
            _ => Decision::Ask(self.question("Run this command?", run)),
        }
    }

    /// Whether git or a hook runs this file outside the sandbox.
    pub(super) fn is_started(&self, path: &RepoPath) -> bool {
        self.started_files.iter().any(|started| path.below(started).is_some())
    }

    pub(super) fn decide_publishing(&self, question: &str) -> Decision {
        if self.client_approves { Decision::Allow } else { Decision::Ask(escaped(question)) }
    }

    pub fn allows(&self, permission: Permission) -> bool {
        use Permission::{InlineScript, Network, ShellExpansion};
        match self.mode {
            PermissionMode::Safe => false,
            PermissionMode::Trusted => {
                matches!(permission, Network | ShellExpansion | InlineScript)
            }
            PermissionMode::Dangerous => true,
        }
    }

    pub fn allows_registry(&self) -> bool {
        self.opens_registry || self.allows(Permission::Network)
    }

    pub fn check_permissions(&self, run: &CommandRequest) -> Result<(), ToolError> {
        let missing: Vec<_> =
            run.needed.difference(&run.granted).filter(|it| !self.allows(**it)).collect();
        let Some(first) = missing.first() else { return Ok(()) };
        let remedy = match first {
            Permission::FilesystemEscape => "name only paths in the workspace, or under $TMPDIR",
            _ => "do without, or ask for it with request_permissions",
        };
        let name = json!(first);
        let name = name.as_str().unwrap_or_default();
        let message = format!("this command may not {} ({name}); {remedy}", first.action());
        let mut fault = refusal(name, &message);
        fault.details["missing"] = json!(missing);
        if let Some(code) = first.hint() {
            fault.details["diagnostics"] = json!([{"code": code, "message": message}]);
        }
        Err(fault)
    }

    /// Shows all of the command, indented, so that no part of it can pass for our own words.
    pub fn question(&self, opening: &str, run: &CommandRequest) -> String {
        let mut lines = vec![opening.to_owned()];
        lines.extend(run.line.split_terminator('\n').map(|line| format!("    {line}")));
        if !run.folder.as_str().is_empty() {
            lines.push(format!("Folder: {:?}", run.folder.as_str()));
        }
        lines.extend(run.circumstances.iter().cloned());
        lines.extend(run.granted.iter().map(|it| format!("It is allowed to {}.", it.action())));
        lines.extend(run.reaches_registry.then(|| "It uses the network.".to_owned()));
        if !self.has_sandbox {
            lines.push("There is no sandbox: it can do whatever you can.".to_owned());
        }
        escaped(&lines.join("\n"))
    }

    fn lists(&self, run: &CommandRequest) -> bool {
        let is_listed =
            |words: &Vec<String>| self.allowlist.iter().any(|first| words.starts_with(first));
        run.programs.as_ref().is_some_and(|programs| programs.iter().all(is_listed))
    }

    fn unlisted(&self) -> ToolError {
        let listed: Vec<_> = self.allowlist.iter().map(|words| words.join(" ")).collect();
        let message = format!(
            "only commands in `exec.allowlist` run, with no variables, substitutions or \
             redirection to files; it holds {listed:?}"
        );
        refusal("shell", &message)
    }
}

impl Permission {
    pub fn action(self) -> &'static str {
        match self {
            Self::SensitiveEnv => "set credentials or variables that load code",
            Self::DestructiveCommand => "destroy data or change its user",
            Self::PrivilegedExecutable => "start a setuid or setgid program",
            Self::FilesystemEscape => "name a path outside the workspace",
            Self::ShellExpansion => "use shell expansion",
            Self::InlineScript => "run a script that is in no file",
            Self::Network => "use the network",
        }
    }

    fn hint(self) -> Option<&'static str> {
        match self {
            Self::SensitiveEnv => Some("SECRET_ENV_REJECTED"),
            Self::ShellExpansion => Some("SHELL_EXPANSION_PERMISSION_REQUIRED"),
            Self::InlineScript => Some("INLINE_SCRIPT_PERMISSION_REQUIRED"),
            Self::Network => Some("NETWORK_PERMISSION_REQUIRED"),
            _ => None,
        }
    }
}

pub(super) fn escaped(question: &str) -> String {
    let shown =
        |it: char| if is_obeyed(it) { it.escape_default().to_string() } else { it.to_string() };
    question.chars().map(shown).collect()
}

pub fn refusal(permission: &str, message: &str) -> ToolError {
    ToolError::new(ErrorCode::PermissionRequired, message).with(json!({
        "permission": permission,
        "permission_request": {
            "tool_name": "exec_command",
            "permission": permission,
            "status": "required",
            "retryable": true,
        },
    }))
}
