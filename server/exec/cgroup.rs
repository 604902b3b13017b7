//! A control group for one command, where the system has delegated a part of its tree to the user.
//! The kernel then enforces at once the limits that the watcher can only look at now and then.

use std::fs;
use std::path::{Path, PathBuf};

use crate::helper::messages::{Resource, ResourceLimits};

const TREE: &str = "/sys/fs/cgroup";
const PREFIX: &str = "secondlook-";
/// Extra room for the helper processes, which are in the group too.
const HELPER_THREADS: u64 = 14;
const HELPER_BYTES: u64 = 16 << 20;

/// One command's group. Dropping it kills what is left there, and removes it.
pub struct Cgroup(PathBuf);

impl Cgroup {
    /// Moves the process into a new group beside our own. `None` where the user may not make one.
    pub fn around(process: u32, limits: &ResourceLimits) -> Option<Self> {
        let own = own_group()?;
        let parent = own.parent().filter(|parent| is_delegated(parent))?;
        remove_abandoned(parent);
        let group = parent.join(format!("{PREFIX}{}-{process}", std::process::id()));
        fs::create_dir(&group).ok()?;
        let group = Self(group);
        for (file, wanted) in [
            ("memory.max", limits.memory_bytes.saturating_add(HELPER_BYTES)),
            ("pids.max", limits.processes.saturating_add(HELPER_THREADS)),
        ] {
            // Leaving our own group must not lift its limits.
            let limit = number_in(&own.join(file)).map_or(wanted, |own| own.min(wanted));
            fs::write(group.0.join(file), limit.to_string()).ok()?;
        }
        // A machine may have no swap to account for.
        _ = fs::write(group.0.join("memory.swap.max"), "0");
        fs::write(group.0.join("cgroup.procs"), process.to_string()).ok()?;
        Some(group)
    }

    /// The limit that the kernel has enforced, if any.
    pub fn exceeded(&self) -> Option<Resource> {
        let has_happened = |file: &str, event: &str| {
            let counts = fs::read_to_string(self.0.join(file)).unwrap_or_default();
            counts.lines().filter_map(|line| line.strip_prefix(event)).any(|count| count != "0")
        };
        if has_happened("memory.events", "oom_kill ") {
            return Some(Resource::Memory);
        }
        has_happened("pids.events", "max ").then_some(Resource::Processes)
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        _ = fs::write(self.0.join("cgroup.kill"), "1");
        _ = fs::remove_dir(&self.0);
    }
}

/// The most memory that our own group and those above it allow, as in a container.
pub fn memory_limit() -> Option<u64> {
    let own = own_group()?;
    own.ancestors().filter_map(|group| number_in(&group.join("memory.max"))).min()
}

fn own_group() -> Option<PathBuf> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    Some(Path::new(TREE).join(groups.lines().find_map(|line| line.strip_prefix("0::/"))?))
}

/// Root can write anywhere in the tree, so for root it takes the mark that systemd sets.
#[cfg(target_os = "linux")]
fn is_delegated(group: &Path) -> bool {
    let controllers = fs::read_to_string(group.join("cgroup.subtree_control")).unwrap_or_default();
    let has = |name: &str| controllers.split_whitespace().any(|controller| controller == name);
    let is_marked =
        |group: &Path| rustix::fs::getxattr(group, "user.delegate", &mut [0; 1]).is_ok();
    has("memory")
        && has("pids")
        && (!rustix::process::geteuid().is_root() || group.ancestors().any(is_marked))
}

#[cfg(not(target_os = "linux"))]
fn is_delegated(_group: &Path) -> bool {
    false
}

/// A server that is killed leaves its groups behind, empty.
fn remove_abandoned(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let server = name.strip_prefix(PREFIX).and_then(|rest| rest.split_once('-'));
        if server.is_some_and(|(server, _)| !Path::new("/proc").join(server).exists()) {
            _ = fs::remove_dir(entry.path());
        }
    }
}

fn number_in(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}
