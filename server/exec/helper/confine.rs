//! Has the kernel restrict this process and all that it starts: Landlock for files and signals,
//! seccomp for sockets.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;
use landlock::{
    ABI, Access, AccessFs, LandlockStatus, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::messages::Confinement;

/// An older kernel enforces the part that it knows.
const WANTED: ABI = ABI::V6;
const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// Confines this process to `limits`. Returns the version of Landlock in force, or 0 if there is
/// none.
pub fn apply(limits: &Confinement) -> Result<i32> {
    let version = restrict_files(limits)?;
    restrict_calls(limits, version)?;
    // Root would otherwise keep powers that no file rule covers.
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    Ok(version)
}

fn restrict_files(limits: &Confinement) -> Result<i32> {
    let mut readable = vec![PathBuf::from("/proc")];
    let mut listable = Vec::new();
    for path in &limits.readable {
        allow_except_secrets(path, &limits.hidden, &mut readable, &mut listable);
    }
    let mut devices = if limits.has_namespaces { vec!["/dev"] } else { DEVICES.to_vec() };
    // Its own terminal, but none of the user's.
    devices.extend(std::io::stdin().is_terminal().then_some("/proc/self/fd/0"));
    let all = AccessFs::from_all(WANTED);
    let status = Ruleset::default()
        .handle_access(all)?
        .scope(Scope::from_all(WANTED))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(WANTED)))?
        .add_rules(path_beneath_rules(listable, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(devices, all))?
        .add_rules(path_beneath_rules(&limits.writable, all))?
        .restrict_self()?;
    Ok(match status.landlock {
        LandlockStatus::Available { effective_abi, kernel_abi }
            if status.ruleset != RulesetStatus::NotEnforced =>
        {
            kernel_abi.unwrap_or(effective_abi as i32)
        }
        _ => 0,
    })
}

/// Landlock has no exceptions, so a folder that holds a secret is allowed entry by entry.
fn allow_except_secrets(
    path: &Path,
    hidden: &[PathBuf],
    whole: &mut Vec<PathBuf>,
    listable: &mut Vec<PathBuf>,
) {
    if hidden.iter().any(|secret| secret == path) {
        return;
    }
    if !hidden.iter().any(|secret| secret.starts_with(path)) {
        return whole.push(path.to_owned());
    }
    listable.push(path.to_owned());
    for entry in std::fs::read_dir(path).into_iter().flatten().flatten() {
        // A rule on a link would allow whatever it points to.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            allow_except_secrets(&entry.path(), hidden, whole, listable);
        }
    }
}

fn restrict_calls(limits: &Confinement, landlock_version: i32) -> Result<()> {
    let condition = |index, operator, value: i32| {
        let value = value.cast_unsigned().into();
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value)
    };
    // io_uring can open sockets by itself, and the kernel's key rings hold credentials.
    let mut refused: BTreeMap<_, Vec<SeccompRule>> =
        [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key]
            .map(|call| (call, Vec::new()))
            .into();
    let mut families = Vec::new();
    if limits.has_network || limits.has_namespaces {
        families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
    }
    // Only mounts can hide the socket of a daemon, such as Docker's, that would act for a command.
    if limits.has_namespaces {
        families.push(libc::AF_UNIX);
    } else {
        // Unlike the other kinds, one of a pair of these can send to any address.
        let pairs = [libc::SOCK_DGRAM, libc::SOCK_RAW]
            .map(|kind| SeccompRule::new(vec![condition(1, SeccompCmpOp::MaskedEq(0xf), kind)?]));
        refused.insert(libc::SYS_socketpair, pairs.into_iter().collect::<Result<_, _>>()?);
    }
    // Before version 3, Landlock lets a command empty a file that it may only read.
    if !limits.has_namespaces && landlock_version < 3 {
        let flags =
            SeccompCmpOp::MaskedEq((libc::O_ACCMODE | libc::O_TRUNC).cast_unsigned().into());
        let empties =
            |index| SeccompRule::new(vec![condition(index, flags.clone(), libc::O_TRUNC)?]);
        refused.insert(libc::SYS_openat, vec![empties(2)?]);
        #[cfg(target_arch = "x86_64")]
        refused.insert(libc::SYS_open, vec![empties(1)?]);
        refused.extend([libc::SYS_truncate, libc::SYS_openat2].map(|call| (call, Vec::new())));
    }
    let others = families.into_iter().map(|family| condition(0, SeccompCmpOp::Ne, family));
    let others = others.collect::<Result<Vec<_>, _>>()?;
    // A call with no rules is refused whatever its arguments.
    let rules = if others.is_empty() { Vec::new() } else { vec![SeccompRule::new(others)?] };
    refused.insert(libc::SYS_socket, rules);
    if cfg!(target_arch = "x86_64") {
        // The x32 interface has the same calls under other numbers.
        refused
            .extend(refused.clone().into_iter().map(|(call, rules)| (call | 0x4000_0000, rules)));
    }
    let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(refused, SeccompAction::Allow, refusal, architecture)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
