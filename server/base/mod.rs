//! Values and plumbing that every other module shares.

pub mod budget;
pub mod config;
pub mod fault;
pub mod finding;
pub mod http;
pub mod outcome;
pub mod path;
pub mod policy;
pub mod process;
pub mod rpc;
#[cfg(test)]
pub mod samples;
pub mod secrets;
pub mod serving;
pub mod stems;
pub mod store;
pub mod task;
pub mod text;
