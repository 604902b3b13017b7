//! The tool server, driven over its stdin and stdout and over HTTP.

mod client;
mod commands;
mod files;
mod git;
mod patches;
mod permissions;
mod protocol;
mod sandbox;
