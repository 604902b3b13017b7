//! Tools with which an agent turns to the person who started it.
//!
//! They are offered only where a person can be asked. An answer informs the agent and permits
//! nothing: the dispatcher still asks its own questions.

mod ask_user;
mod confirm_action;

use crate::dispatch::ToolRegistry;

/// Registers the tools that ask the user.
pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry.with::<ask_user::AskUser>().with::<confirm_action::ConfirmAction>()
}
