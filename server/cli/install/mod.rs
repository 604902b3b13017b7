//! `secondlook install`: sets secondlook up in another program.
//!
//! [`workflows`] writes a CI workflow from a [`template`], [`hook`] a pre-push hook, and [`nvim`]
//! the Neovim plugin. Their files are embedded in the binary. Each returns the text to print, and
//! none overwrites a file that the user wrote or changed. [`stop_hook`] adds to the settings of a
//! coding agent.

mod heal;
mod hook;
mod nvim;
mod stop_hook;
mod template;
mod workflows;

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::Subcommand;

use self::heal::HealWorkflowArguments;
use self::hook::HookArguments;
use self::stop_hook::StopHookArguments;
use self::workflows::{WorkflowArguments, WorkflowKind};
use super::Invocation;
use super::terminal::{print, print_error, safe};
use base::outcome::Outcome;
use engine::stop_hook::agents::{CLAUDE, CODEX, COPILOT, CURSOR, GEMINI};

/// What `install` can set up.
#[derive(Subcommand)]
pub enum InstallTarget {
    /// Write a CI workflow that reviews every pull request
    Review(WorkflowArguments),
    /// Write a CI workflow that answers comments that start with /secondlook
    Respond(WorkflowArguments),
    /// Write a CI workflow that opens a pull request with a fix when a run fails
    Heal(HealWorkflowArguments),
    /// Write a git hook that reviews what is about to be pushed
    Hook(HookArguments),
    /// Install or update the Neovim plugin
    Nvim,
    /// Review Claude Code's work before it may stop
    Claude(StopHookArguments),
    /// Review Codex's work before it may stop
    Codex(StopHookArguments),
    /// Review Gemini CLI's work before it may stop
    Gemini(StopHookArguments),
    /// Review Cursor's work before it may stop
    Cursor(StopHookArguments),
    /// Review GitHub Copilot's work before it may stop
    Copilot(StopHookArguments),
}

/// Installs `target`, and prints what was done.
pub async fn run(invocation: &Invocation, target: &InstallTarget) -> Outcome {
    let installed = match target {
        InstallTarget::Review(arguments) => {
            workflows::install(invocation, WorkflowKind::Review, arguments).await
        }
        InstallTarget::Respond(arguments) => {
            workflows::install(invocation, WorkflowKind::Respond, arguments).await
        }
        InstallTarget::Heal(arguments) => {
            workflows::install(invocation, WorkflowKind::Heal(arguments), &arguments.common).await
        }
        InstallTarget::Hook(arguments) => hook::install(invocation, arguments).await,
        InstallTarget::Nvim => nvim::install(),
        InstallTarget::Claude(arguments) => {
            stop_hook::install(invocation, &CLAUDE, arguments).await
        }
        InstallTarget::Codex(arguments) => stop_hook::install(invocation, &CODEX, arguments).await,
        InstallTarget::Gemini(arguments) => {
            stop_hook::install(invocation, &GEMINI, arguments).await
        }
        InstallTarget::Cursor(arguments) => {
            stop_hook::install(invocation, &CURSOR, arguments).await
        }
        InstallTarget::Copilot(arguments) => {
            stop_hook::install(invocation, &COPILOT, arguments).await
        }
    };
    match installed {
        Ok(message) => {
            print(&format!("{}\n", safe(&message)));
            Outcome::Completed
        }
        Err(error) => {
            print_error(&error);
            Outcome::Error
        }
    }
}

/// Creates a file and says so. One that is there is left alone, and is an error unless it is the
/// same.
fn create(path: &Path, content: &str) -> Result<String> {
    let shown = path.display();
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    match fs::File::create_new(path).and_then(|mut file| file.write_all(content.as_bytes())) {
        Ok(()) => Ok(format!("Wrote {shown}.")),
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            Err(error).with_context(|| format!("cannot write {shown}"))
        }
        Err(_)
            if path.is_file() && fs::read(path).is_ok_and(|found| found == content.as_bytes()) =>
        {
            Ok(format!("{shown} is already in place."))
        }
        Err(_) => bail!("{shown} exists; move it away, or pass --print and merge the two by hand"),
    }
}
