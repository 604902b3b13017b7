//! Tools with which an agent turns to the person who started it.

mod ask_user;
mod confirm_action;

use crate::gate::Registry;

pub fn add(registry: Registry) -> Registry {
    registry.with::<ask_user::AskUser>().with::<confirm_action::ConfirmAction>()
}
