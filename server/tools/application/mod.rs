//! Tools that start the web application, or read its log.

use crate::gate::Registry;

pub fn add(registry: Registry) -> Registry {
    registry
}
