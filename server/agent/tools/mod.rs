//! The tools that agents and clients call, one to a file.

pub mod application;
mod commands;
pub mod custom;
mod database;
mod errors;
mod files;
mod hosting;
mod interaction;
pub mod packages;
mod project;

pub use self::project::run_plan as run_tests;
use crate::dispatch::ToolRegistry;

/// Each of a reviewer's requests repeats these, and a small context must still hold code.
const FOR_SNAPSHOTS: [&str; 7] = [
    "read_file",
    "list_files",
    "search_text",
    "find_symbol",
    "git_diff",
    "edit_file",
    "write_file",
];

/// The order is fixed, because providers cache a prompt by its exact start.
pub fn all() -> ToolRegistry {
    [
        files::add,
        commands::add,
        project::add,
        application::add,
        database::add,
        packages::add,
        hosting::add,
        errors::add,
        interaction::add,
    ]
    .into_iter()
    .fold(ToolRegistry::default(), |registry, add| add(registry))
}

/// For the agents that review, fix and explain.
pub fn registry() -> ToolRegistry {
    files::add(ToolRegistry::default()).only(|tool| FOR_SNAPSHOTS.contains(&tool.spec.name))
}
