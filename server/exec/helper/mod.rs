//! Our own binary, run again to do what must happen between a fork and an exec.
//!
//! The server starts a watcher, through [`ISOLATE`] where the kernel allows namespaces. The watcher
//! builds the command's file system, and starts the binary once more. That process confines itself
//! and becomes the command, while the watcher relays its output and holds it to its limits. When
//! the pipe to the server closes, the watcher ends all of the command's processes, so that nothing
//! outlives a crash. [`messages`] is the protocol on that pipe; start reading at `watcher.rs`.

#[cfg(target_os = "linux")]
mod confine;
#[cfg(target_os = "linux")]
mod file_system;
#[cfg(target_os = "linux")]
mod guard;
pub mod messages;
#[cfg(target_os = "linux")]
mod namespaces;
#[cfg_attr(not(target_os = "linux"), path = "no_supervision.rs")]
mod supervision;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "portable.rs")]
mod system;
#[cfg(target_os = "linux")]
mod usage;
mod watcher;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

/// The argument that makes the binary a watcher.
pub const WATCH: &str = "--internal-watch";
/// The argument that runs the binary again in new namespaces, with the arguments after it.
pub const ISOLATE: &str = "--internal-isolate";
/// The argument that tries the sandbox, and prints the version of Landlock that took effect, or 0.
/// Standard input holds the [`messages::Mounts`] to try as JSON, or `null`.
pub const PROBE: &str = "--internal-probe";
#[cfg(unix)]
const ENTER: &str = "--internal-enter";

/// Acts as a helper if the first argument says so. No thread may have started yet.
pub fn run_if_asked() -> Option<ExitCode> {
    let done = match std::env::args_os().nth(1)?.to_str()? {
        WATCH => watcher::watch(),
        #[cfg(unix)]
        ENTER => system::enter(),
        #[cfg(target_os = "linux")]
        ISOLATE => namespaces::isolate(),
        #[cfg(target_os = "linux")]
        PROBE => probe(),
        _ => return None,
    };
    let Err(error) = done else { return Some(ExitCode::SUCCESS) };
    _ = writeln!(std::io::stderr(), "secondlook: {error:#}");
    // A shell's code for a command that cannot be run.
    Some(ExitCode::from(127))
}

/// The path of this binary. On Linux it works even after the file has been replaced.
pub fn program() -> Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        Ok(std::env::current_exe()?)
    }
}

#[cfg(target_os = "linux")]
fn probe() -> Result<()> {
    let mounts: Option<messages::Mounts> = serde_json::from_reader(std::io::stdin())?;
    if let Some(mounts) = &mounts {
        namespaces::enter(mounts, false, 1 << 20)?;
    }
    let version = confine::apply(&messages::Confinement::default())?;
    Ok(write!(std::io::stdout(), "{version}")?)
}
