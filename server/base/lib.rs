//! Values and plumbing that every other module shares.

pub mod budget;
pub mod config;
pub mod finding;
pub mod http;
pub mod incident;
pub mod job;
pub mod outcome;
pub mod path;
pub mod policy;
pub mod process;
pub mod samples;
pub mod secrets;
pub mod stems;
pub mod store;
pub mod text;
pub mod tool_error;
