//! Running programs on a repository's code: the permission to, and a place to do it in.

mod approvals;
mod checkout;
mod classify;
mod environment;
mod grants;
mod helper;
mod layout;
mod mirror;
mod overlay;
mod permission;
mod runtime;
mod sandbox;
mod session;
mod sessions;
mod stage;
mod stream;
mod supplies;
mod task;

pub use self::approvals::Approvals;
pub use self::checkout::Checkout;
pub use self::grants::Grant;
pub use self::helper::run_if_asked as run_helper_if_asked;
pub use self::helper::wire::Signal;
pub use self::overlay::Written;
pub use self::permission::{Permissions, Proposal, command_line};
pub use self::runtime::{Approver, Runtime};
pub use self::sandbox::Place;
pub use self::session::{Poll, Session};
pub use self::stage::{Scene, Stage};
pub use self::stream::Excerpt;
pub use self::supplies::Supplies;
pub use self::task::{Finished, ShellCommand, Task};
