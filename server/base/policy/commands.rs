//! Whether a command may start.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::json;

use super::Decision;
use crate::config::{PermissionMode, ShellMode};
use crate::path::RepoPath;
use crate::text::is_terminal_control;
use crate::tool_error::{ErrorCode, ToolError};

/// The rules that decide whether a command starts, needs a yes or is refused. By default nothing
/// runs.
#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct CommandRules {
    /// Whether commands are refused, checked against the allowlist, asked about or just run.
    pub shell: ShellMode,
    /// Which [`Permission`]s every command has.
    pub mode: PermissionMode,
    /// The first words of each allowed command.
    pub allowlist: Vec<Vec<String>>,
    /// Whether commands run in a sandbox.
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
    /// The command line, for a person to read.
    pub line: String,
    /// The folder in which it runs.
    pub folder: RepoPath,
    /// Whatever else decides what it does, such as its input, a line for each.
    pub details: Vec<String>,
    /// The words of each program that it starts, if the text alone settles that.
    pub programs: Option<Vec<Vec<String>>>,
    /// The permissions that it needs.
    pub needed: BTreeSet<Permission>,
    /// The permissions that it was granted, beyond those of the mode.
    pub granted: BTreeSet<Permission>,
    /// The keys under which an approval of it is remembered, if it starts only the project's own
    /// tools.
    pub identities: Vec<String>,
    /// It is a package manager, with a fixed command that needs the network.
    pub reaches_registry: bool,
}

/// What a permission mode may withhold. A refusal names the first that is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    /// To set credentials, or variables that load code.
    SensitiveEnv,
    /// To destroy data, or run as another user.
    DestructiveCommand,
    /// To start a setuid or setgid program.
    PrivilegedExecutable,
    /// To name a path outside the workspace.
    FilesystemEscape,
    /// To use shell expansion.
    ShellExpansion,
    /// To run a script that is in no file.
    InlineScript,
    /// To use the network.
    Network,
}

impl CommandRules {
    /// Whether the command may start, needs a person's yes, or is refused.
    pub(super) fn decide(&self, request: &CommandRequest) -> Decision {
        if self.shell == ShellMode::Off {
            let message = "commands are turned off; choose another mode with --shell";
            return Decision::Deny(refusal("shell", message));
        }
        if let Err(error) = self.check_permissions(request) {
            return Decision::Deny(error);
        }
        if request.reaches_registry && !self.allows_registry() {
            let message = "a package manager needs the network for this, which the `safe` mode \
                           withholds; a person can start secondlook with `--permission-mode \
                           trusted`, or run `secondlook upgrade`";
            let details = json!({"permission": Permission::Network});
            return Decision::Deny(
                ToolError::new(ErrorCode::PermissionRequired, message).with(details),
            );
        }
        match self.shell {
            ShellMode::Allowlist if !self.lists(request) => Decision::Deny(self.unlisted()),
            ShellMode::Allowlist | ShellMode::Yolo if !self.always_asks => Decision::Allow,
            _ => Decision::Ask(self.question("Run this command?", request)),
        }
    }

    /// Whether git or a hook runs this file outside the sandbox.
    pub(super) fn is_started(&self, path: &RepoPath) -> bool {
        self.started_files.iter().any(|started| path.below(started).is_some())
    }

    /// Asks before anything is published, unless the client asks its own user.
    pub(super) fn decide_publishing(&self, question: &str) -> Decision {
        if self.client_approves { Decision::Allow } else { Decision::Ask(escaped(question)) }
    }

    /// Whether the permission mode gives every command this permission.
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

    /// Whether package managers may use the network.
    pub fn allows_registry(&self) -> bool {
        self.opens_registry || self.allows(Permission::Network)
    }

    /// Fails if the command needs a permission that neither the mode nor a grant gives it.
    pub fn check_permissions(&self, request: &CommandRequest) -> Result<(), ToolError> {
        let missing: Vec<_> = request
            .needed
            .difference(&request.granted)
            .filter(|permission| !self.allows(**permission))
            .collect();
        let Some(first) = missing.first() else { return Ok(()) };
        let remedy = match first {
            Permission::FilesystemEscape => "name only paths in the workspace, or under $TMPDIR",
            _ => "do without, or ask for it with request_permissions",
        };
        let name = json!(first);
        let name = name.as_str().unwrap_or_default();
        let message = format!("this command may not {} ({name}); {remedy}", first.action());
        let mut error = refusal(name, &message);
        error.details["missing"] = json!(missing);
        if let Some(code) = first.hint() {
            error.details["diagnostics"] = json!([{"code": code, "message": message}]);
        }
        Err(error)
    }

    /// The question that asks a person about a command. It shows all of the command, indented, so
    /// that no part of it can pass for our own words.
    pub fn question(&self, opening: &str, request: &CommandRequest) -> String {
        let mut lines = vec![opening.to_owned()];
        lines.extend(request.line.split_terminator('\n').map(|line| format!("    {line}")));
        if !request.folder.as_str().is_empty() {
            lines.push(format!("Folder: {:?}", request.folder.as_str()));
        }
        lines.extend(request.details.iter().cloned());
        lines.extend(
            request
                .granted
                .iter()
                .map(|permission| format!("It is allowed to {}.", permission.action())),
        );
        lines.extend(request.reaches_registry.then(|| "It uses the network.".to_owned()));
        if !self.has_sandbox {
            lines.push("There is no sandbox: it can do whatever you can.".to_owned());
        }
        escaped(&lines.join("\n"))
    }

    fn lists(&self, request: &CommandRequest) -> bool {
        let is_listed =
            |words: &Vec<String>| self.allowlist.iter().any(|first| words.starts_with(first));
        request.programs.as_ref().is_some_and(|programs| programs.iter().all(is_listed))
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
    /// What it permits, as words that can follow "may".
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

/// The question with an escape in place of each character that a terminal would act on.
pub(super) fn escaped(question: &str) -> String {
    let shown = |c: char| {
        if is_terminal_control(c) { c.escape_default().to_string() } else { c.to_string() }
    };
    question.chars().map(shown).collect()
}

/// The error for a command that lacks the named permission, with the details that clients read.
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
