//! Talks to a language model, whoever serves it.
//!
//! `endpoint`, `key`, `profile` and `price` turn settings into a [`Model`]. For each turn, a format in
//! `wire` writes the request and reads the events that `transport` receives, `failure` explains
//! what went wrong, and `client` retries and keeps the accounts.

mod client;
mod conversation;
mod endpoint;
mod failure;
mod formats;
mod key;
mod price;
mod profile;
mod schema;
mod tokens;
mod transport;

pub use self::client::Model;
pub use self::conversation::{
    Message, ModelError, ModelRequest, OutputMode, Reply, ToolCall, ToolResult, ToolSpec,
};
pub use self::tokens::estimate_tokens;
