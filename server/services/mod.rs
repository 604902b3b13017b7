//! One outside thing each.

pub mod database;
pub mod diff;
pub mod forge;
pub mod git;
pub mod image;
pub mod incident;
pub mod model;
pub mod shell;
pub mod syntax;
