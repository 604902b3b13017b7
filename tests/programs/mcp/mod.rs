//! The tool server, with real clients and toolchains.

mod commands;
mod patches;
mod sandbox;
mod sdk;
