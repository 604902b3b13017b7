//! The tools that agents and clients call, one to a file, in folders by subject.
//!
//! A tool's file holds two main types. The first, such as `ReadFile`, is its arguments: it
//! implements [`Tool`](crate::dispatch::Tool), and the comments on its fields are published as the
//! schema. The second, such as `ReadFileResult`, is what a client gets as JSON, so the names and
//! order of its fields are public too. Our own agents get text, often from its `to_text`.
//!
//! Each folder's `add` registers its tools. [`all`] gathers them, and [`custom`] adds those that
//! the settings declare. Start reading at `files/write_file.rs`, which is short and has every part.
//!
//! A tool declares what it needs, and the dispatcher decides and asks. Edits go to the call's
//! snapshot. A tool knows whether an agent or a client is calling, but not through which front end.

pub mod application;
mod commands;
pub mod custom;
mod database;
mod errors;
mod files;
mod hosting;
mod interaction;
pub mod names;
pub mod packages;
mod project;

pub use self::project::run_plan as run_tests;
use crate::dispatch::{Audience, ToolRegistry};

/// Registers every tool of this module but the custom ones. The order is fixed, because providers
/// cache a prompt by its exact start.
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

/// Registers the few tools of the agents that review, fix and explain.
pub fn registry() -> ToolRegistry {
    files::add(ToolRegistry::default()).offered_to(Audience::Everyone)
}
