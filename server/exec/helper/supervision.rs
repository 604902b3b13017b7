//! What a watcher does around a command on Linux: its namespaces, its limits and its guard.

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::guard::GuardedFileMover;
use super::messages::{CommandEnding, Launch, Resource};
use super::namespaces;
use super::usage::{self, UsageMeter};
use base::path::RepoPath;

const COVER_PAUSE: Duration = Duration::from_millis(10);
const SWEEP_PAUSE: Duration = Duration::from_millis(100);

/// The threads that hold one command to its limits and take away the guarded files that it creates.
pub struct Supervision {
    mover: Option<GuardedFileMover>,
    /// Held during a sweep, so that the watcher does not exit in the middle of a move.
    sweeping: Mutex<()>,
    exceeded: OnceLock<Resource>,
    /// A second meter, since the thread that watches keeps the first.
    final_meter: Mutex<UsageMeter>,
}

impl Supervision {
    /// Enters the namespaces and starts to watch. No thread may have started yet.
    pub fn begin(launch: &mut Launch) -> Result<Arc<Self>> {
        let plan = &launch.plan;
        if let Some(mounts) = &launch.mounts {
            let has_network = plan.confinement.as_ref().is_some_and(|limits| limits.has_network);
            let mut covers = namespaces::enter(mounts, has_network, plan.resources.memory_bytes)
                .context("cannot enter the sandbox")?;
            thread::spawn(move || {
                loop {
                    thread::sleep(COVER_PAUSE);
                    covers.renew();
                }
            });
        }
        let new_meter = || UsageMeter::new(plan.resources.clone(), launch.mounts.is_some());
        let mut meter = new_meter();
        let supervision = Arc::new(Self {
            final_meter: Mutex::new(new_meter()),
            mover: launch.guard.take().map(GuardedFileMover::new).transpose()?,
            sweeping: Mutex::default(),
            exceeded: OnceLock::new(),
        });
        let measuring = Arc::clone(&supervision);
        thread::spawn(move || {
            _ = measuring.exceeded.set(meter.wait_for_excess());
            loop {
                usage::kill_descendants();
                thread::sleep(Duration::from_millis(10));
            }
        });
        let sweeping = Arc::clone(&supervision);
        thread::spawn(move || {
            while let Some(mover) = &sweeping.mover {
                thread::sleep(SWEEP_PAUSE);
                let _turn = sweeping.sweeping.lock();
                mover.sweep_while_running();
            }
        });
        Ok(supervision)
    }

    /// Lets a file that a person has agreed to stay in the user's folder.
    pub fn allow(&self, path: RepoPath) {
        if let Some(mover) = &self.mover {
            mover.allow(path);
        }
    }

    /// Tidies up after the last process has gone, and adds to `ending` which limit ended it.
    pub fn end(&self, ending: &mut CommandEnding) {
        if let Some(mover) = &self.mover {
            std::mem::forget(self.sweeping.lock());
            mover.sweep_at_end();
        }
        if ending.exit_code == Some(0) {
            return;
        }
        // The kernel stops a single file at the limit before the meter does.
        let filled_disk = || self.final_meter.lock().has_filled_disk().then_some(Resource::Disk);
        ending.exceeded = self.exceeded.get().copied().or_else(filled_disk);
    }
}
