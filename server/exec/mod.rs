//! Runs the repository's code, in a sandbox and with permission.
//!
//! Every analyzer, formatter, test and shell line goes through a [`Runtime`], which starts it under a
//! watcher in the strongest sandbox [`Level`] that the machine has. Its [`Place`] says which code it
//! sees: the user's folder, a draft in an overlay, or a [`Checkout`]. A [`Stage`] chooses between the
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

pub use self::approvals::{ApprovalStore, Topic};
pub use self::checkout::Checkout;
pub use self::grants::Grant;
pub use self::helper::run_if_asked as run_helper_if_asked;
pub use self::helper::wire::Signal;
pub use self::overlay::Written;
pub use self::quoting::command_line;
pub use self::runtime::{Approver, Runtime};
pub use self::sandbox::{Level, Place};
pub use self::session::{Poll, Session};
pub use self::stage::{Scene, Stage};
pub use self::stream::Excerpt;
pub use self::supplies::Supplies;
pub use self::task::{Finished, ShellCommand, Task};
