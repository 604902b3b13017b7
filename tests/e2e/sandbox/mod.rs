//! What the repository's code can and cannot do, with default settings, on each kind of kernel.

#![cfg(target_os = "linux")]

mod copies;
mod guarded;
mod resources;
mod reviews;
mod suites;
mod unconfined;
