//! The permissions that a person gave to commands.

use std::collections::BTreeSet;
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::task::ShellCommand;
use base::policy::Permission;

/// The extra permissions that a person has given, until they expire or are used up.
#[derive(Default)]
pub struct Grants(Mutex<Vec<Grant>>);

/// One permission that a person gave, for one command or for all.
pub struct Grant {
    /// The command that it is for, or `None` for any command.
    pub command: Option<ShellCommand>,
    /// What it allows.
    pub permission: Permission,
    /// Whether the first run that it covers uses it up.
    pub is_single_use: bool,
    /// When it ends, by the wall clock, which goes on while the machine sleeps.
    pub expires: SystemTime,
}

impl Grants {
    /// Records a grant, and forgets those that have expired.
    pub fn add(&self, grant: Grant) {
        let mut grants = self.0.lock();
        grants.retain(Grant::is_current);
        grants.push(grant);
    }

    /// The permissions that current grants give to this command.
    pub(crate) fn held_by(&self, command: &ShellCommand) -> BTreeSet<Permission> {
        held_by(&self.0.lock(), command)
    }

    /// Uses up the grants for one run, unless `check` refuses that run.
    pub(crate) fn spend<T, E>(
        &self,
        command: &ShellCommand,
        check: impl FnOnce(BTreeSet<Permission>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut grants = self.0.lock();
        let checked = check(held_by(&grants, command))?;
        grants.retain(|grant| !grant.is_single_use || !grant.covers(command));
        Ok(checked)
    }
}

impl Grant {
    fn covers(&self, command: &ShellCommand) -> bool {
        self.command.as_ref().is_none_or(|only| only == command)
    }

    fn is_current(&self) -> bool {
        SystemTime::now() < self.expires
    }
}

fn held_by(grants: &[Grant], command: &ShellCommand) -> BTreeSet<Permission> {
    let held = grants.iter().filter(|grant| grant.covers(command) && grant.is_current());
    held.map(|grant| grant.permission).collect()
}
