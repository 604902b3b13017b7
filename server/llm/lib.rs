//! Talks to a language model, whoever serves it.
//!
//! A caller builds a [`ModelRequest`] from [`Message`]s and [`ToolSpec`]s, gives it to
//! [`Model::complete`], and gets a [`Reply`]. Start reading in `client`.
//!
//! - `endpoint`, `key`, `profile` and `price` turn settings into a [`Model`].
//! - `formats` writes each provider's request body and reads its events into a `PartialReply`.
//! - `transport` sends the body and splits the response into those events.
//! - `failure` explains what went wrong, and says whether to try again.
//! - `client` retries, and charges every attempt to the job's budget.
//! - `tokens` estimates sizes, and `schema` fits a JSON Schema to what providers accept.
//!
//! This crate knows nothing of reviews or repositories, and runs no tool that a model calls.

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
