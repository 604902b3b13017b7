//! Runs the repository's code, in a sandbox and with permission.
//!
//! Every analyzer, formatter, test and shell line goes through a [`CommandRunner`], which starts it under a
//! watcher in the strongest sandbox [`SandboxLevel`] that the machine has. Its [`CodeLocation`] says which code it
//! sees: the user's folder, a draft in an overlay, or a [`Checkout`]. A [`DraftView`] chooses between the
//! last two. The [`ApprovalStore`] knows what a person has allowed, and a `WriteBack` holds a command's
//! changes to guarded files until one has agreed.

mod approvals;
mod cgroup;
mod checkout;
mod classify;
mod environment;
mod files;
mod grants;
mod helper;
mod launch;
mod layout;
mod mirror;
mod obstacles;
mod overlay;
mod private_copy;
mod quoting;
mod resources;
mod runtime;
mod sandbox;
mod session;
mod sessions;
mod stage;
mod stream;
mod supplies;
mod task;
mod write_back;

pub use self::approvals::{ApprovalStore, ApprovalTopic};
pub use self::checkout::Checkout;
pub use self::grants::Grant;
pub use self::helper::run_if_asked as run_helper_if_asked;
pub use self::helper::wire::Signal;
pub use self::overlay::WrittenFiles;
pub use self::quoting::command_line;
pub use self::runtime::{Approver, CommandRunner};
pub use self::sandbox::{CodeLocation, SandboxLevel};
pub use self::session::{CommandUpdate, RunningCommand};
pub use self::stage::{DraftView, DraftViewGuard};
pub use self::stream::OutputExcerpt;
pub use self::supplies::PackageManagerEnv;
pub use self::task::{ShellCommand, Task, TaskOutput};
