//! The language server, with real test runners and analyzers.

mod settings;
mod stage;
mod tools;
mod trials;
