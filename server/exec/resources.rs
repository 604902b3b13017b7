//! How much of the machine one command gets, and what to say when it takes more.

use std::path::{Path, PathBuf};

use indicatif::HumanBytes;

use crate::cgroup;
use crate::helper::messages::{Resource, ResourceLimits};
use base::config::Limits;

/// The limits of a command that can write in `folders`.
pub fn limits_for(settings: &Limits, folders: Vec<PathBuf>) -> ResourceLimits {
    let available = machine_memory().into_iter().chain(cgroup::memory_limit()).min();
    let usual_memory = available.map_or(u64::MAX, |bytes| bytes / 4 * 3);
    let free = folders.iter().filter_map(|folder| free_bytes(folder)).min().unwrap_or(u64::MAX);
    ResourceLimits {
        memory_bytes: settings.command_memory_bytes.unwrap_or(usual_memory),
        processes: settings.command_processes,
        // A full disk stops every other program too.
        disk_bytes: settings.command_disk_bytes.min(free / 10 * 9).max(1 << 20),
        folders,
    }
}

/// The reason why a command was ended, with the setting that would let it go on.
pub fn explain(exceeded: Resource, limits: &ResourceLimits) -> String {
    match exceeded {
        Resource::Memory => format!(
            "it used over {} of memory; raise `limits.command_memory_bytes`",
            HumanBytes(limits.memory_bytes)
        ),
        Resource::Processes => format!(
            "it had over {} processes and threads; raise `limits.command_processes`",
            limits.processes
        ),
        Resource::Disk => format!(
            "it wrote over {} of files; raise `limits.command_disk_bytes`, or free some space",
            HumanBytes(limits.disk_bytes)
        ),
    }
}

fn machine_memory() -> Option<u64> {
    let facts = std::fs::read_to_string("/proc/meminfo").ok()?;
    let total = facts.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    Some(total.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
}

#[cfg(unix)]
fn free_bytes(folder: &Path) -> Option<u64> {
    rustix::fs::statvfs(folder).ok().map(|space| space.f_bavail * space.f_frsize)
}

#[cfg(not(unix))]
fn free_bytes(_folder: &Path) -> Option<u64> {
    None
}
