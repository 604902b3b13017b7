//! The `request_permissions` tool, which asks a person to widen what commands may do.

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

/// The arguments of a call to `request_permissions`.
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
    scope: GrantScope,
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
enum GrantScope {
    #[default]
    Once,
    Session,
}

/// The answer to a request. It has no grant if the request was denied or needless.
#[derive(Serialize)]
struct RequestPermissionsResult<'a> {
    status: RequestStatus,
    grant_id: Option<String>,
    /// In RFC 3339.
    expires_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    constraints: Option<GrantConstraints<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<&'static str>,
}

/// Whether the caller may go ahead.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum RequestStatus {
    Granted,
    Denied,
}

/// What a grant covers.
#[derive(Serialize)]
struct GrantConstraints<'a> {
    permission: Permission,
    scope: GrantScope,
    /// `None` for any command.
    cmd: Option<&'a str>,
}

impl RequestPermissionsResult<'_> {
    fn without_grant(status: RequestStatus, warnings: Vec<&'static str>) -> Self {
        Self { status, grant_id: None, expires_at: None, constraints: None, warnings }
    }
}

#[async_trait]
impl Tool for RequestPermissions {
    const NAME: &'static str = "request_permissions";
    const DESCRIPTION: &'static str = "Asks a person for a permission that a command was refused. \
        If it is granted, make the call again with the same arguments.";
    const EFFECT: Effect = Effect::Asks;
    const FOR_CLIENTS: &'static [&'static str] = &["ttl_seconds"];
    const VALUES_FOR_CLIENTS: &'static [&'static str] =
        &["apply_patch", "long_timeout", "write_generated_or_ignored"];

    fn can_work(environment: &ToolEnvironment) -> bool {
        environment.runner.runs_commands()
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let environment = context.environment()?;
        let runner = &environment.runner;
        let Some(permission) = self.withheld(runner) else { return Ok(needless()) };
        let command = self.command(context)?;
        // `--yes` lets commands start, and must not let an agent widen what they may do.
        if !context.job.can_ask() || (context.caller == Caller::Agent && !environment.has_person) {
            let message = "nobody can be asked here; do without, or have the user choose another \
                --permission-mode";
            bail!(ToolError::new(ErrorCode::ElicitationUnsupported, message));
        }
        let seconds = self.ttl_seconds.unwrap_or(300).clamp(1, 3_600);
        let question = self.question(runner, permission, command.as_ref(), seconds);
        let asked = runner.approvals.ask(
            &context.job,
            ApprovalTopic::Action,
            &question,
            context.approval_timeout(),
        );
        if asked.await? == Approval::No {
            let result = RequestPermissionsResult::without_grant(RequestStatus::Denied, Vec::new());
            return Ok(ToolOutput::new("Denied. Do without it.", json!(result)));
        }
        let expires = SystemTime::now() + Duration::from_secs(seconds);
        let result = RequestPermissionsResult {
            status: RequestStatus::Granted,
            grant_id: Some(format!("{:012x}", fastrand::u64(..1 << 48))),
            expires_at: Some(humantime::format_rfc3339_millis(expires).to_string()),
            constraints: Some(GrantConstraints {
                permission,
                scope: self.scope,
                cmd: command.as_ref().map(|command| command.line.as_str()),
            }),
            warnings: Vec::new(),
        };
        let data = json!(result);
        let is_single_use = self.scope == GrantScope::Once;
        runner.approvals.grants.add(Grant { command, permission, is_single_use, expires });
        Ok(ToolOutput::new(format!("Granted for {seconds} s."), data))
    }
}

impl RequestPermissions {
    /// The permission that is asked for, unless it needs no grant here.
    fn withheld(&self, runner: &CommandRunner) -> Option<Permission> {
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
        (!runner.rules.allows(permission)).then_some(permission)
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
        runner: &CommandRunner,
        permission: Permission,
        command: Option<&ShellCommand>,
        seconds: u64,
    ) -> String {
        let subject = if command.is_some() { "this command" } else { "ANY command" };
        let times = if self.scope == GrantScope::Once { "once" } else { "any number of times" };
        let action = permission.action();
        let opening = format!("Let {subject} {action}, {times} in the next {seconds} s?");
        let mut run =
            command.map_or_else(CommandRequest::default, |command| runner.assess(command));
        run.details.push(format!("Reason given: {:?}", clip(&one_line(&self.reason), 500)));
        runner.rules.question(&opening, &run)
    }
}

fn needless() -> ToolOutput {
    let note = "This needs no grant here. No grant opens a protected path or a dependency folder.";
    let result = RequestPermissionsResult::without_grant(RequestStatus::Granted, vec![note]);
    ToolOutput::new(note, json!(result))
}
