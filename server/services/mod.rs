//! One outside thing each.

pub mod model;
