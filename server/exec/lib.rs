//! Runs the repository's code, in a sandbox and with permission.
//!
//! Every analyzer, formatter, test and shell line goes through a [`CommandRunner`]; start reading
//! there. A [`Task`] is a fixed program that runs to its end. A [`ShellCommand`] becomes a
//! [`RunningCommand`], which a caller can come back to. Each runs in the strongest [`SandboxLevel`]
//! that the machine has, under a watcher: this binary started again, which confines the command and
//! ends all of its processes if secondlook goes away.
//!
//! A command's [`CodeLocation`] says which code it sees: the user's folder, a draft in an overlay,
//! or a [`Checkout`], which is always a copy. A [`DraftView`] chooses between the last two.
//!
//! The [`ApprovalStore`] knows what a person has allowed, and a `WriteBack` holds a command's
//! changes to guarded files until one has agreed.
//!
//! This crate knows nothing of models, reviews or front ends. Its callers choose what to run, have
//! it allowed first, and interpret the output.

mod approvals;
mod borrowing;
mod cgroup;
mod checkout;
mod classify;
mod draft_view;
mod environment;
mod files;
mod grants;
mod helper;
mod launch;
mod layout;
mod mirror;
mod output_buffer;
mod overlay;
mod package_manager_env;
mod private_copy;
mod python_imports;
mod quoting;
mod resources;
mod restrictions;
mod runner;
mod running_command;
mod running_commands;
mod sandbox;
mod task;
mod write_back;

pub use self::approvals::{ApprovalStore, ApprovalTopic};
pub use self::checkout::Checkout;
pub use self::draft_view::{DraftView, DraftViewGuard};
pub use self::environment::toolchain_homes;
pub use self::grants::Grant;
pub use self::helper::messages::Signal;
pub use self::helper::run_if_asked as run_helper_if_asked;
pub use self::output_buffer::OutputExcerpt;
pub use self::overlay::WrittenFiles;
pub use self::package_manager_env::PackageManagerEnv;
pub use self::python_imports::has_packages_in_src;
pub use self::quoting::command_line;
pub use self::runner::{Approver, CommandRunner};
pub use self::running_command::{CommandUpdate, RunningCommand};
pub use self::sandbox::{CodeLocation, SandboxLevel};
pub use self::task::{ShellCommand, Task, TaskOutput};
