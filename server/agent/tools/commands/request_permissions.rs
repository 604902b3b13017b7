use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::exec_command::ExecCommand;
use crate::dispatch::{Caller, Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::job::Approval;
use base::policy::{CommandRequest, Effect, Permission};
use base::text::{clip, one_line};
use base::tool_error::{ErrorCode, ToolError};
use exec::{ApprovalTopic, CommandRunner, Grant, ShellCommand};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestPermissions {
    tool_name: ToolName,
    permission: Wanted,
    /// For the person who decides.
    reason: String,
    /// Those of the call that needs it. With none, the grant is for any command.
    arguments: Map<String, Value>,
    /// For one run, or for each until the grant expires.
    #[serde(default)]
    scope: Scope,
    #[schemars(range(min = 1, max = 3_600), extend("default" = 300))]
    ttl_seconds: Option<u64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ToolName {
    ExecCommand,
    ApplyPatch,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    Network,
    DestructiveCommand,
    LongTimeout,
    SensitiveEnv,
    ShellExpansion,
    InlineScript,
    PrivilegedExecutable,
    WriteGeneratedOrIgnored,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Scope {
    #[default]
    Once,
    Session,
}

#[async_trait]
impl Tool for RequestPermissions {
    const NAME: &'static str = "request_permissions";
    const DESCRIPTION: &'static str = "Asks a person for a permission that a command was refused. \
        If it is granted, make the call again with the same arguments.";
    const EFFECT: Effect = Effect::Asks;
    const FOR_CLIENTS: &'static [&'static str] = &["ttl_seconds"];

    fn can_work(desk: &ToolEnvironment) -> bool {
        desk.runtime.runs_commands()
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let desk = context.desk()?;
        let runtime = &desk.runtime;
        let Some(permission) = self.withheld(runtime) else { return Ok(needless()) };
        let command = self.command(context)?;
        // `--yes` lets commands start, and must not let an agent widen what they may do.
        if !context.job.can_ask() || (context.caller == Caller::Agent && !desk.has_person) {
            let message = "nobody can be asked here; do without, or have the user choose another \
                --permission-mode";
            bail!(ToolError::new(ErrorCode::ElicitationUnsupported, message));
        }
        let seconds = self.ttl_seconds.unwrap_or(300).clamp(1, 3_600);
        let question = self.question(runtime, permission, command.as_ref(), seconds);
        let asked = runtime.approvals.ask(
            &context.job,
            ApprovalTopic::Action,
            &question,
            context.patience(),
        );
        if asked.await? == Approval::No {
            let data = json!({"status": "denied", "grant_id": null, "expires_at": null});
            return Ok(ToolOutput::new("Denied. Do without it.", data));
        }
        let expires = SystemTime::now() + Duration::from_secs(seconds);
        let data = json!({
            "status": "granted",
            "grant_id": format!("{:012x}", fastrand::u64(..1 << 48)),
            "expires_at": humantime::format_rfc3339_millis(expires).to_string(),
            "constraints": {
                "permission": permission,
                "scope": self.scope,
                "cmd": command.as_ref().map(|command| &command.line),
            },
        });
        let is_single_use = self.scope == Scope::Once;
        runtime.approvals.grants.add(Grant { command, permission, is_single_use, expires });
        Ok(ToolOutput::new(format!("Granted for {seconds} s."), data))
    }
}

impl RequestPermissions {
    fn withheld(&self, runtime: &CommandRunner) -> Option<Permission> {
        let permission = match (self.tool_name, self.permission) {
            (ToolName::ApplyPatch, _)
            | (_, Wanted::LongTimeout | Wanted::WriteGeneratedOrIgnored) => return None,
            (_, Wanted::Network) => Permission::Network,
            (_, Wanted::DestructiveCommand) => Permission::DestructiveCommand,
            (_, Wanted::SensitiveEnv) => Permission::SensitiveEnv,
            (_, Wanted::ShellExpansion) => Permission::ShellExpansion,
            (_, Wanted::InlineScript) => Permission::InlineScript,
            (_, Wanted::PrivilegedExecutable) => Permission::PrivilegedExecutable,
        };
        (!runtime.rules.allows(permission)).then_some(permission)
    }

    fn command(&self, context: &ToolContext) -> Result<Option<ShellCommand>> {
        let mut arguments = self.arguments.clone();
        arguments.retain(|_, value| !value.is_null());
        if arguments.is_empty() {
            return Ok(None);
        }
        let call: ExecCommand = serde_json::from_value(arguments.into()).map_err(|error| {
            let message = format!("`arguments` must be those of exec_command: {error}");
            ToolError::new(ErrorCode::InvalidArgument, message)
        })?;
        call.command(context).map(Some)
    }

    fn question(
        &self,
        runtime: &CommandRunner,
        permission: Permission,
        command: Option<&ShellCommand>,
        seconds: u64,
    ) -> String {
        let subject = if command.is_some() { "this command" } else { "ANY command" };
        let times = if self.scope == Scope::Once { "once" } else { "any number of times" };
        let action = permission.action();
        let opening = format!("Let {subject} {action}, {times} in the next {seconds} s?");
        let mut run =
            command.map_or_else(CommandRequest::default, |command| runtime.assess(command));
        run.circumstances.push(format!("Reason given: {:?}", clip(&one_line(&self.reason), 500)));
        runtime.rules.question(&opening, &run)
    }
}

fn needless() -> ToolOutput {
    let note = "This needs no grant here. No grant opens a protected path or a dependency folder.";
    let data =
        json!({"status": "granted", "grant_id": null, "expires_at": null, "warnings": [note]});
    ToolOutput::new(note, data)
}
