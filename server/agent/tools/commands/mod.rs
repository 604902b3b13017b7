//! Tools that run commands, and those that describe where they run.
//!
//! `exec_command` starts a command. One that outlasts the call is a session, which `write_stdin`
//! reads or types into and `kill_session` ends. All three answer with the `CommandResult` of
//! `report`, to which `hints` adds likely reasons for a failure.

mod check_exec_environment;
mod exec_command;
mod get_default_cwd;
mod hints;
mod kill_session;
mod report;
mod request_permissions;
mod server_info;
mod set_default_cwd;
mod write_stdin;

use anyhow::{Result, bail};

pub(super) use self::exec_command::ExecCommand;
pub(super) use self::kill_session::KillSession;
pub(super) use self::request_permissions::RequestPermissions;
pub(super) use self::write_stdin::WriteStdin;
use crate::dispatch::{ToolContext, ToolRegistry};
use base::path::RepoPath;
use base::tool_error::{ErrorCode, ToolError};

/// Registers the command tools.
pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry
        .with::<ExecCommand>()
        .with::<WriteStdin>()
        .with::<KillSession>()
        .with::<RequestPermissions>()
        .with::<server_info::ServerInfo>()
        .with::<check_exec_environment::CheckExecEnvironment>()
        .with::<get_default_cwd::GetDefaultCwd>()
        .with::<set_default_cwd::SetDefaultCwd>()
}

/// The folder on disk that `path` really names.
fn existing_folder(context: &ToolContext, path: &RepoPath) -> Result<RepoPath> {
    let target = context.target(path)?;
    match target.under(&context.environment()?.workspace.repository.root).metadata() {
        Ok(found) if found.is_dir() => Ok(target),
        Ok(_) => bail!(ToolError::new(ErrorCode::NotADirectory, format!("{path} is not a folder"))),
        Err(_) => bail!(ToolError::new(ErrorCode::NotFound, format!("there is no folder {path}"))),
    }
}
