//! TODO

pub mod app_map;
pub mod coding_agent;
mod edit_until_valid;
pub mod eval;
pub mod explain;
pub mod findings;
pub mod fix;
pub mod pull_request;
pub mod review;
pub mod session;
pub mod undo;
pub mod upgrade;
