//! The tool server, driven over its stdin and stdout and over HTTP.

pub mod client;
pub mod commands;
mod extensions;
mod files;
mod freshness;
mod git;
pub mod http;
mod ignoring;
mod patches;
mod permissions;
mod protocol;
mod sandbox;
mod sdk;
