//! Running programs on a repository's code: the permission to, and a place to do it in.

mod checkout;
mod layout;
mod mirror;
mod permission;
mod runtime;

pub use self::checkout::Checkout;
pub use self::permission::{Permissions, Proposal, command_line};
pub use self::runtime::{Approver, Finished, Runtime, Task};
