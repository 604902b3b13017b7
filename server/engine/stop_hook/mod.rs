//! Reviews the work of another coding agent before that may stop.
//!
//! The agent runs two hooks. [`on_prompt`] records the working tree at the start of a conversation,
//! and what the user asks for. [`on_stop`] reviews what has changed since, and gives a
//! [`StopAnswer`]. What they remember between calls is in `conversation.rs`, and their words are in
//! `messages.rs`.
//!
//! [`HookFile`] adds both hooks to the settings of one of the [`agents`], or takes them out.

pub mod agents;
mod command;
mod conversation;
mod hook_file;
mod messages;

pub use self::command::{StopAnswer, StopRequest, is_inside_review, on_prompt, on_stop};
pub use self::hook_file::{HookFile, is_on_path};
