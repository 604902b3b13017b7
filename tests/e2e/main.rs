//! Drives the real program with real git. Only the model is scripted. These tests start nothing
//! else but `sh` and coreutils; one that needs more belongs in `tests/programs`.

#![expect(clippy::disallowed_methods, reason = "tests start programs with an empty environment")]

mod checks;
mod cli;
mod crashes;
mod errors;
mod frameworks;
mod limits;
mod lsp;
mod mcp;
mod packages;
mod prompts;
mod providers;
mod sandbox;
mod undo;
