//! TODO

pub(crate) mod markers;
pub(crate) mod programs;
