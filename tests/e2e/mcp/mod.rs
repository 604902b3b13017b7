//! The tool server, driven over its stdin and stdout and over HTTP.

mod commands;
mod extensions;
mod files;
mod freshness;
mod git;
mod http;
mod ignoring;
mod patches;
mod permissions;
mod protocol;
mod reviewing;
mod sandbox;
