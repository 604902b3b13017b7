//! Drives the real program with real git and real editors. Only the model is scripted.

#![expect(clippy::disallowed_methods, reason = "tests start programs with an empty environment")]

mod analyzers;
mod checks;
mod cli;
mod crashes;
mod database;
mod demo;
mod errors;
mod formatters;
mod frameworks;
mod helix;
mod hosting;
mod limits;
mod local_models;
mod lsp;
mod map;
mod mcp;
mod neovim;
mod packages;
mod providers;
mod pulls;
mod rigs;
mod runners;
mod sandbox;
mod support;
mod undo;
mod vscode;
