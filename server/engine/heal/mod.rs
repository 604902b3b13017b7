//! The `heal` command: an unattended fix for a command that failed.
//!
//! [`run_as_typed`] runs the user's command, and [`run`] takes over if it failed:
//!
//! 1. A failure that does not repeat, or was attempted before, ends it (`failure.rs`, `attempts.rs`).
//! 2. One agent edits a draft until the command passes in the sandbox (`job_check.rs`) with its
//!    tests as they were (`weakening.rs`), and the usual validation holds.
//! 3. The fix becomes a commit on a branch (`branch.rs`), or is written to the user's folder if it
//!    is within the limits for that (`applying.rs`).
//!
//! Start reading at `command.rs`. Only the command as typed runs outside the sandbox, and it never
//! sees an agent's edits.

mod applying;
mod attempts;
mod branch;
mod command;
mod failure;
mod job_check;
mod report;
mod typed;
mod weakening;

pub use self::command::{HealRequest, run};
pub use self::report::{HealReport, HealStatus};
pub use self::typed::{OutputStream, TypedRun, run_as_typed};
