//! What a project uses besides its code, and how to run it.

pub mod analyzers;
pub mod formatters;
mod markers;
mod programs;
pub mod testing;
