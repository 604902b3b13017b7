//! Running a command in a session of its own, and leaving nothing of it behind.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{self as os, Pid, WaitOptions};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

use super::messages::{self, CommandEnding, ProcessPlan, Signal};
use super::watcher::StartedChild;
use base::process;

/// With a number after it, holds a part of the plan, which any user could read if it were an
/// argument.
const PLAN_VARIABLE: &str = "SECONDLOOK_INTERNAL_PLAN_";
/// Linux takes 128 KiB in one variable.
const PLAN_PART_BYTES: usize = 100_000;

/// Starts this binary again, with pipes or a terminal, to confine itself and become the command.
pub fn start(words: &[String], plan: &ProcessPlan) -> Result<StartedChild> {
    // A process that leaves the group then still comes to us when its parent ends.
    #[cfg(target_os = "linux")]
    os::set_child_subreaper(Some(os::getpid()))?;
    let mut command = process::command(super::program()?, &plan.folder).into_std();
    command.arg(super::ENTER).args(words);
    for (number, part) in serde_json::to_vec(plan)?.chunks(PLAN_PART_BYTES).enumerate() {
        command.env(format!("{PLAN_VARIABLE}{number}"), OsStr::from_bytes(part));
    }
    let failure = || format!("cannot start a command in {}", plan.folder.display());
    if !plan.has_terminal {
        return StartedChild::piped(command.spawn().with_context(failure)?);
    }
    let (ours, theirs) = open_terminal().context("cannot open a terminal")?;
    command.stdin(theirs.try_clone()?).stdout(theirs.try_clone()?).stderr(theirs);
    Ok(StartedChild {
        child: command.spawn().with_context(failure)?,
        input: Box::new(ours.try_clone()?),
        outputs: vec![(messages::STDOUT, Box::new(ours))],
    })
}

/// Applies the plan's limits and confinement and becomes the command, and so returns only to fail.
pub fn enter() -> Result<()> {
    let parts =
        (0..u16::MAX).map_while(|number| std::env::var_os(format!("{PLAN_VARIABLE}{number}")));
    let plan: ProcessPlan =
        serde_json::from_slice(&parts.flat_map(OsStringExt::into_vec).collect::<Vec<_>>())?;
    lower_limit(os::Resource::Fsize, plan.resources.disk_bytes)?;
    os::setsid()?;
    if plan.has_terminal {
        os::ioctl_tiocsctty(std::io::stdin())?;
    }
    #[cfg(target_os = "linux")]
    {
        if let Some(limits) = &plan.confinement {
            if limits.has_namespaces && counts_processes_by_namespace() {
                // The watcher ends the command well before this, unless it is starved.
                lower_limit(
                    os::Resource::Nproc,
                    plan.resources.processes.saturating_mul(2).saturating_add(64),
                )?;
            }
            let version = super::confine::apply(limits).context("cannot enter the sandbox")?;
            anyhow::ensure!(version > 0 || limits.has_namespaces, "Landlock took no effect");
        }
        os::set_parent_process_death_signal(Some(os::Signal::KILL))?;
    }
    let mut words = std::env::args_os().skip(2);
    let program = words.next().context("no program was given")?;
    let mut command = process::command(&program, &plan.folder).into_std();
    command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit());
    let error = command.args(words).env_clear().envs(&plan.env).exec();
    Err(error).with_context(|| format!("cannot start `{}`", program.display()))
}

fn lower_limit(resource: os::Resource, limit: u64) -> Result<()> {
    let lowered = |earlier: Option<u64>| Some(earlier.map_or(limit, |earlier| earlier.min(limit)));
    let os::Rlimit { current, maximum } = os::getrlimit(resource);
    Ok(os::setrlimit(
        resource,
        os::Rlimit { current: lowered(current), maximum: lowered(maximum) },
    )?)
}

/// Before Linux 5.14, the user's other processes count against the limit too.
#[cfg(target_os = "linux")]
fn counts_processes_by_namespace() -> bool {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let numbers: Vec<u32> = release.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    numbers[..] >= [5, 14][..]
}

/// Sends a signal to the command's process group.
pub fn signal(leader: u32, signal: Signal) {
    let signal = match signal {
        Signal::Term => os::Signal::TERM,
        Signal::Kill => os::Signal::KILL,
        Signal::Int => os::Signal::INT,
    };
    if let Some(leader) = Pid::from_raw(leader.cast_signed()) {
        // In its first moments it has no group yet.
        _ = os::kill_process_group(leader, signal).or_else(|_| os::kill_process(leader, signal));
    }
}

/// Waits for the command to exit, and then kills what it left running. After a signal other than a
/// kill, the rest of its process group gets time to end.
#[expect(clippy::needless_pass_by_value, reason = "nobody can wait for the child afterwards")]
pub fn wait(child: Child, was_signalled: &AtomicBool) -> Result<CommandEnding> {
    let leader = Pid::from_child(&child);
    let status = loop {
        match os::wait(WaitOptions::empty())? {
            Some((ended, status)) if ended == leader => break status,
            _ => {}
        }
    };
    // A shell ends at a signal, while the programs that it started may still be tidying up.
    while was_signalled.load(Ordering::SeqCst) && os::test_kill_process_group(leader).is_ok() {
        if !matches!(os::wait(WaitOptions::NOHANG), Ok(Some(_))) {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
    _ = os::kill_process_group(leader, os::Signal::KILL);
    #[cfg(target_os = "linux")]
    end_orphans();
    let signal = status.terminating_signal().map(signal_name);
    Ok(CommandEnding { exit_code: status.exit_status(), signal, exceeded: None })
}

/// Kills the processes that are left. Each that ends hands its own children to us.
#[cfg(target_os = "linux")]
fn end_orphans() {
    while let Ok(ended) = os::wait(WaitOptions::NOHANG) {
        if ended.is_none() {
            if !super::usage::kill_descendants() {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn open_terminal() -> Result<(File, File)> {
    let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let theirs = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    // Wide, because a credential that a program wraps over two lines is not recognised.
    tcsetwinsize(&theirs, Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 })?;
    Ok((ours.into(), theirs.into()))
}

/// Only these have the same number on every system.
fn signal_name(number: i32) -> String {
    let name = match number {
        1 => "HUP",
        2 => "INT",
        3 => "QUIT",
        4 => "ILL",
        6 => "ABRT",
        8 => "FPE",
        9 => "KILL",
        11 => "SEGV",
        13 => "PIPE",
        14 => "ALRM",
        15 => "TERM",
        _ => return format!("SIG{number}"),
    };
    format!("SIG{name}")
}
