//! What a project uses besides its code, and how to run it.

pub mod analyzers;
pub mod environment;
pub mod formatters;
pub mod frameworks;
pub mod map;
mod markers;
pub mod packages;
mod programs;
pub mod testing;
