//! The tools that a project brings along.

pub mod analyzers;
