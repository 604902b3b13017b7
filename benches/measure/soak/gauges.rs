//! What a process holds and uses, as Linux's `/proc` tells it.

use std::collections::BTreeMap;
use std::fs::read_to_string;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub struct Gauge {
    pub name: &'static str,
    pub read: fn(&Process) -> Result<u64>,
    /// The most that a later level may be, given an earlier one.
    pub allowed: fn(u64) -> u64,
}

/// Thread pools swell and shrink with the load.
pub const GAUGES: [Gauge; 6] = [
    Gauge { name: "memory KiB", read: Process::resident_kibibytes, allowed: |was| was + was / 10 },
    Gauge {
        name: "descriptors",
        read: |it| Ok(it.entries("fd")?.len() as u64),
        allowed: |was| was + 2,
    },
    Gauge {
        name: "threads",
        read: |it| Ok(it.entries("task")?.len() as u64),
        allowed: |was| was + 4,
    },
    Gauge { name: "children", read: |it| Ok(it.children()?.len() as u64), allowed: |was| was },
    Gauge { name: "zombies", read: Process::zombies, allowed: |was| was },
    Gauge { name: "watches", read: Process::watches, allowed: |was| was + 3 },
];

pub struct Process(pub u32);

impl Process {
    /// The state of each, zombies included.
    pub fn children(&self) -> Result<Vec<String>> {
        let all = std::fs::read_dir("/proc")?.flatten();
        let lines = all.filter_map(|entry| read_to_string(entry.path().join("stat")).ok());
        let own = lines.filter_map(|stat| {
            let mut fields = fields_after_name(&stat);
            let state = fields.next()?.to_owned();
            (fields.next()?.parse() == Ok(self.0)).then_some(state)
        });
        Ok(own.collect())
    }

    pub fn watches(&self) -> Result<u64> {
        let infos = self.entries("fdinfo")?.into_iter().filter_map(|it| read_to_string(it).ok());
        Ok(infos.map(|info| info.matches("inotify wd:").count() as u64).sum())
    }

    /// In user and kernel mode, with those of children that it has waited for.
    pub fn clock_ticks(&self) -> Result<u64> {
        let stat = read_to_string(self.file("stat"))?;
        fields_after_name(&stat).skip(11).take(4).map(|it| Ok(it.parse::<u64>()?)).sum()
    }

    /// By thread. They show a wake-up that is too short to cost a tick.
    pub fn context_switches(&self) -> Result<BTreeMap<PathBuf, u64>> {
        let of_thread = |thread: PathBuf| {
            let status = read_to_string(thread.join("status")).ok()?;
            let kinds = ["voluntary_ctxt_switches:", "nonvoluntary_ctxt_switches:"];
            Some((thread, kinds.iter().map(|it| number(&status, it)).sum::<Option<u64>>()?))
        };
        Ok(self.entries("task")?.into_iter().filter_map(of_thread).collect())
    }

    fn resident_kibibytes(&self) -> Result<u64> {
        number(&read_to_string(self.file("status"))?, "VmRSS:").context("the server ended")
    }

    fn zombies(&self) -> Result<u64> {
        Ok(self.children()?.iter().filter(|state| *state == "Z").count() as u64)
    }

    fn entries(&self, folder: &str) -> Result<Vec<PathBuf>> {
        Ok(self.file(folder).read_dir()?.flatten().map(|entry| entry.path()).collect())
    }

    fn file(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }
}

fn fields_after_name(stat: &str) -> impl Iterator<Item = &str> {
    stat.rsplit(')').next().unwrap_or_default().split_whitespace()
}

fn number(status: &str, key: &str) -> Option<u64> {
    status.lines().find_map(|it| it.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}
