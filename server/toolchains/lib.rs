//! What a project uses besides its code, and how to run it.

mod detect;
pub mod formatters;
pub mod linters;
pub mod packages;
pub mod test_runners;
pub mod webapp;
