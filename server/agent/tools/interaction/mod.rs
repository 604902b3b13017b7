//! Tools with which an agent turns to the person who started it.

mod ask_user;
mod confirm_action;

use crate::dispatch::ToolRegistry;

pub fn add(registry: ToolRegistry) -> ToolRegistry {
    registry.with::<ask_user::AskUser>().with::<confirm_action::ConfirmAction>()
}
