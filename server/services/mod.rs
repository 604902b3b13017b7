//! One outside thing each.

pub mod diff;
pub mod forge;
pub mod git;
pub mod image;
pub mod model;
pub mod shell;
pub mod syntax;
