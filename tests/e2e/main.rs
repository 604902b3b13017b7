//! Drives the real program with real git. Only the model is scripted. These tests start nothing
//! else but `sh` and coreutils, though `git submodule` starts `sed`. One that needs more belongs
//! in `tests/programs`.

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
