//! The tools that a project uses besides its code: which it has, their commands, and what their
//! output means.
//!
//! - [`linters`] runs linters and type checkers, and keeps what a change introduced.
//! - [`test_runners`] picks the runner for a path, and reads its report.
//! - [`formatters`] formats one file through stdin and stdout.
//! - [`packages`] reads manifests and lock files, and builds package managers' commands.
//! - [`webapp`] lists a web application's models and routes, and checks its console commands.
//! - `detect` finds the configuration files and the programs of these tools.
//!
//! Most follow one pattern, and [`formatters`] is the shortest example to read first. A planning
//! function looks at a [`repo::Snapshot`] and describes a command as an [`exec::Task`]. The caller
//! gets permission for it, runs it, and hands the [`exec::TaskOutput`] back to be parsed. Only
//! [`linters`] runs its own commands, once permitted, since it compares the old code with the new.
//!
//! This crate asks nobody for permission, and knows nothing of agents, language models or front
//! ends.

mod detect;
pub mod formatters;
pub mod linters;
pub mod packages;
pub mod test_runners;
pub mod webapp;

pub use self::detect::ProjectTool;
