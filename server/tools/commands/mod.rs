//! Tools that run commands, and those that describe where they run.

use crate::gate::Registry;

pub fn add(registry: Registry) -> Registry {
    registry
}
