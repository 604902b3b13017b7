//! Gives a command its own users, processes, mounts and network, with no privilege and no other
//! program.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketType};
use rustix::process::{getegid, geteuid};
use rustix::thread::{self, CapabilitySet, CapabilitySets, UnshareFlags};

use super::file_system::{self, FileCovers};
use super::messages::Mounts;
use base::process;

/// What building the file system and the loopback takes. They hold only in the new namespaces.
const SETUP_CAPABILITIES: [CapabilitySet; 8] = [
    CapabilitySet::SYS_ADMIN,
    CapabilitySet::NET_ADMIN,
    CapabilitySet::DAC_OVERRIDE,
    CapabilitySet::DAC_READ_SEARCH,
    CapabilitySet::FOWNER,
    CapabilitySet::FSETID,
    CapabilitySet::CHOWN,
    CapabilitySet::MKNOD,
];

/// Runs this binary again as the first process of new namespaces, so that all the others end when
/// it does, and exits as it did.
pub fn isolate() -> Result<()> {
    // The server sends a newline once this process is in its cgroup, which children inherit.
    rustix::io::read(std::io::stdin(), &mut [0])?;
    let user = geteuid().as_raw();
    let group = getegid().as_raw();
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWPID)?;
    for (file, text) in [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{user} {user} 1")),
        ("gid_map", format!("{group} {group} 1")),
    ] {
        std::fs::write(format!("/proc/self/{file}"), text)
            .context("user namespaces are forbidden")?;
    }
    // Only ambient capabilities outlast an exec.
    let held = thread::capabilities(None)?;
    thread::set_capabilities(None, CapabilitySets { inheritable: held.permitted, ..held })?;
    for capability in SETUP_CAPABILITIES {
        thread::configure_capability_in_ambient_set(capability, true)?;
    }
    let mut command = process::command(super::program()?, "/".as_ref()).into_std();
    command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit());
    let status = command.args(std::env::args_os().skip(2)).status()?;
    process::exit(status.code().unwrap_or(127))
}

/// Moves the process that [`isolate`] started into the file system of `mounts`. No command that
/// it starts afterwards has any capability.
pub fn enter(mounts: &Mounts, has_network: bool, memory_bytes: u64) -> Result<FileCovers> {
    unshare(UnshareFlags::NEWNS | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS)?;
    if !has_network {
        unshare(UnshareFlags::NEWNET)?;
        start_loopback().context("cannot start a loopback")?;
    }
    let covers = file_system::build(mounts, memory_bytes)?;
    // With these the watcher renews covers, sees into folders that a command has locked, and cannot
    // be traced by it.
    let kept =
        CapabilitySet::SYS_ADMIN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::DAC_READ_SEARCH;
    let sets =
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    thread::set_capabilities(None, sets)?;
    thread::set_no_new_privs(true)?;
    Ok(covers)
}

#[expect(deprecated, reason = "it is unsound only with the flag for file descriptors")]
fn unshare(flags: UnshareFlags) -> Result<()> {
    thread::unshare(flags).context("user namespaces are forbidden")
}

/// Sends the kernel what `ip link set lo up` does: a `nlmsghdr` and an `ifinfomsg`.
fn start_loopback() -> Result<()> {
    const LOOPBACK_INDEX: i32 = 1;
    let flags = u16::try_from(libc::NLM_F_REQUEST | libc::NLM_F_ACK)?;
    let request = [
        &32_u32.to_ne_bytes()[..],
        &libc::RTM_NEWLINK.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 12],
        &LOOPBACK_INDEX.to_ne_bytes(),
        &libc::IFF_UP.to_ne_bytes(),
        &libc::IFF_UP.to_ne_bytes(),
    ];
    let socket = net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    net::send(&socket, &request.concat(), SendFlags::empty())?;
    let mut reply = [0; 256];
    net::recv(&socket, &mut reply, RecvFlags::empty())?;
    let error = i32::from_ne_bytes(reply[16..20].try_into()?);
    ensure!(error == 0, std::io::Error::from_raw_os_error(-error));
    Ok(())
}
