//! Tools for the project's dependencies.

use crate::gate::Registry;

pub fn add(registry: Registry) -> Registry {
    registry
}
