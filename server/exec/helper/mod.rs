//! Our own binary, run again to do what must happen between a fork and an exec.
//!
//! The server starts a watcher, inside bubblewrap if there is one. The watcher starts an entrant,
//! which confines itself and becomes the command.

#[cfg(target_os = "linux")]
mod confine;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "portable.rs")]
mod system;
mod watcher;
pub mod wire;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

pub const WATCH: &str = "--internal-watch";
/// Confines itself, and prints the version of Landlock that took effect, or 0.
pub const PROBE: &str = "--internal-probe";
#[cfg(unix)]
const ENTER: &str = "--internal-enter";

/// `None` unless this process is a helper. No thread may have started yet.
pub fn run_if_asked() -> Option<ExitCode> {
    let done = match std::env::args_os().nth(1)?.to_str()? {
        WATCH => watcher::watch(),
        #[cfg(unix)]
        ENTER => system::enter(),
        #[cfg(target_os = "linux")]
        PROBE => confine::apply(&wire::Confinement::default())
            .and_then(|version| Ok(write!(std::io::stdout(), "{version}")?)),
        _ => return None,
    };
    let Err(error) = done else { return Some(ExitCode::SUCCESS) };
    _ = writeln!(std::io::stderr(), "secondlook: {error:#}");
    // A shell's code for a command that cannot be run.
    Some(ExitCode::from(127))
}

/// On Linux this is the running program even after its file has been replaced.
pub fn program() -> Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        Ok(std::env::current_exe()?)
    }
}
