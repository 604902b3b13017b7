//! Measures what a command and all of its descendants use, from `/proc` and the disk.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Pid, Signal, kill_process};

use super::messages::{Resource, ResourceLimits};

const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
/// Measuring takes at most one part in this many of a processor's time.
const PAUSE_FACTOR: u32 = 20;

/// Compares a running command with its limits.
pub struct UsageMeter {
    limits: ResourceLimits,
    /// Whether `/dev/shm` is the command's own.
    has_namespaces: bool,
    /// In seconds and nanoseconds since the epoch. A file that changed earlier is not the
    /// command's.
    started: (i64, i64),
    /// The free bytes of each file system at the last look, by one of its folders.
    free: HashMap<PathBuf, u64>,
    /// The sum of all falls in free space, whoever caused them.
    fallen: u64,
    /// The files are measured only once the cheap signs of writing have reached this.
    next_measurement: u64,
}

/// One process of the command.
struct Process {
    id: i32,
    threads: u64,
}

impl UsageMeter {
    /// A meter for a command that is about to start.
    pub fn new(limits: ResourceLimits, has_namespaces: bool) -> Self {
        let mut devices = HashSet::new();
        let is_first_on_device =
            |folder: &&PathBuf| folder.metadata().is_ok_and(|found| devices.insert(found.dev()));
        let folders = limits.folders.iter().filter(is_first_on_device);
        let free = folders.map(|folder| (folder.clone(), free_bytes(folder))).collect();
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let started = (started.as_secs().cast_signed(), started.subsec_nanos().into());
        let next_measurement = limits.disk_bytes;
        Self { limits, has_namespaces, started, free, fallen: 0, next_measurement }
    }

    /// Waits until the command uses too much of something.
    pub fn wait_for_excess(&mut self) -> Resource {
        loop {
            let started = Instant::now();
            let processes = descendants();
            if processes.iter().map(|process| process.threads).sum::<u64>() > self.limits.processes
            {
                return Resource::Processes;
            } else if self.exceeds_memory(&processes) {
                return Resource::Memory;
            }
            let pause = SHORTEST_PAUSE.max(started.elapsed() * PAUSE_FACTOR);
            if self.exceeds_disk(&processes) {
                return Resource::Disk;
            }
            std::thread::sleep(pause.min(SHORTEST_PAUSE * 10));
        }
    }

    /// Whether a command that has ended filled its share of the disk.
    pub fn has_filled_disk(&mut self) -> bool {
        self.exceeds_disk(&[])
    }

    fn exceeds_memory(&self, processes: &[Process]) -> bool {
        let in_shm = if self.has_namespaces { used_bytes("/dev/shm") } else { 0 };
        let in_files = in_shm + bytes_in_memory_files(processes);
        let total = |file: &str, own: [&str; 2], shared: &str| -> Option<u64> {
            let mut own_bytes = 0;
            let mut shared_bytes = 0;
            for process in processes {
                let text = match fs::read_to_string(format!("/proc/{}/{file}", process.id)) {
                    Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                        return None;
                    }
                    read => read.unwrap_or_default(),
                };
                own_bytes += own.iter().map(|name| number_in(&text, name) << 10).sum::<u64>();
                shared_bytes += number_in(&text, shared) << 10;
            }
            Some(own_bytes + shared_bytes.max(in_files))
        };
        let is_over =
            |bytes: Option<u64>| bytes.is_none_or(|bytes| bytes > self.limits.memory_bytes);
        // The first sum is cheap, but counts a page once for each forked process that shares it.
        is_over(total("status", ["RssAnon:", "VmSwap:"], "RssShmem:"))
            && is_over(total("smaps_rollup", ["Pss_Anon:", "SwapPss:"], "Pss_Shmem:"))
    }

    fn exceeds_disk(&mut self, processes: &[Process]) -> bool {
        for (folder, earlier) in &mut self.free {
            let now = free_bytes(folder);
            self.fallen += earlier.saturating_sub(now);
            *earlier = now;
        }
        // A process takes over the count of each child that it has waited for.
        let ids = processes.iter().map(|process| process.id.to_string()).chain(["self".into()]);
        let counts = ids.filter_map(|id| fs::read_to_string(format!("/proc/{id}/io")).ok());
        let written: u64 = counts.map(|text| number_in(&text, "write_bytes:")).sum();
        let signs = written.max(self.fallen);
        if signs < self.next_measurement {
            return false;
        }
        let used = self.bytes_in_new_files(processes);
        self.next_measurement = signs + self.limits.disk_bytes.saturating_sub(used);
        used >= self.limits.disk_bytes
    }

    /// With the files that were deleted and are still open.
    fn bytes_in_new_files(&self, processes: &[Process]) -> u64 {
        let mut counted = HashSet::new();
        let mut bytes = 0;
        let mut count = |found: &Metadata| {
            if (found.ctime(), found.ctime_nsec()) >= self.started
                && counted.insert((found.dev(), found.ino()))
            {
                bytes += found.blocks() * 512;
            }
        };
        let mut folders = self.limits.folders.clone();
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let Ok(found) = entry.metadata() else { continue };
                count(&found);
                folders.extend(found.is_dir().then(|| entry.path()));
            }
        }
        for process in processes {
            let open = fs::read_dir(format!("/proc/{}/fd", process.id)).into_iter().flatten();
            let files = open.flatten().filter_map(|entry| entry.path().metadata().ok());
            files
                .filter(|found| found.is_file() && found.nlink() == 0)
                .for_each(|found| count(&found));
        }
        bytes
    }
}

/// Those of `memfd_create`, which are part of no process's size unless it maps them.
fn bytes_in_memory_files(processes: &[Process]) -> u64 {
    let mut sizes = HashMap::new();
    for process in processes {
        for entry in
            fs::read_dir(format!("/proc/{}/fd", process.id)).into_iter().flatten().flatten()
        {
            let is_in_memory = entry
                .path()
                .read_link()
                .is_ok_and(|name| name.to_string_lossy().starts_with("/memfd:"));
            let found = is_in_memory.then(|| entry.path().metadata().ok()).flatten();
            sizes.extend(found.map(|found| (found.ino(), found.blocks() * 512)));
        }
    }
    sizes.values().sum()
}

/// Kills every process of the command, also those that left its process group. Returns whether
/// there was one that could be killed.
pub fn kill_descendants() -> bool {
    let processes = descendants().into_iter().filter_map(|process| Pid::from_raw(process.id));
    processes.filter(|process| kill_process(*process, Signal::KILL).is_ok()).count() > 0
}

/// The watcher adopts orphans, so every process of the command descends from it.
fn descendants() -> Vec<Process> {
    let mut children: HashMap<i32, Vec<Process>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Some((parent, process)) = read_process(&entry) {
            children.entry(parent).or_default().push(process);
        }
    }
    let mut found = children.remove(&std::process::id().cast_signed()).unwrap_or_default();
    let mut next = 0;
    while let Some(process) = found.get(next) {
        found.extend(children.remove(&process.id).unwrap_or_default());
        next += 1;
    }
    found
}

/// A process, with the id of its parent.
fn read_process(entry: &fs::DirEntry) -> Option<(i32, Process)> {
    let id = entry.file_name().to_str()?.parse().ok()?;
    let stat = fs::read(entry.path().join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The fields after the program's name, which may hold anything.
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    Some((fields.get(1)?.parse().ok()?, Process { id, threads: fields.get(17)?.parse().ok()? }))
}

/// The number on the line that starts with `name`, or 0.
fn number_in(text: &str, name: &str) -> u64 {
    let rest = text.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    rest.split_whitespace().next().and_then(|number| number.parse().ok()).unwrap_or(0)
}

fn free_bytes(folder: &PathBuf) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |space| space.f_bavail * space.f_frsize)
}

fn used_bytes(folder: &str) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |space| (space.f_blocks - space.f_bfree) * space.f_frsize)
}
