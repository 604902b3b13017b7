//! Running a command where there are no sessions, signals or terminals.

use std::process::Child;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};

use super::messages::{CommandEnding, ProcessPlan, Signal};
use super::watcher::StartedChild;
use base::process;

/// Starts the command with pipes, and with no confinement.
pub fn start(words: &[String], plan: &ProcessPlan) -> Result<StartedChild> {
    ensure!(!plan.has_terminal, "there are no terminals on this system; leave `tty` out");
    let (program, arguments) = words.split_first().context("no program was given")?;
    let mut command = process::command(program, &plan.folder).into_std();
    process::add_arguments(&mut command, arguments);
    command.env_clear().envs(&plan.env);
    StartedChild::piped(command.spawn().with_context(|| format!("cannot start `{program}`"))?)
}

/// Kills the command and its descendants, whatever the signal.
pub fn signal(leader: u32, _signal: Signal) {
    process::kill_tree(leader);
}

/// Waits for the command to exit.
pub fn wait(mut child: Child, _was_signalled: &AtomicBool) -> Result<CommandEnding> {
    Ok(CommandEnding { exit_code: child.wait()?.code(), ..CommandEnding::default() })
}
