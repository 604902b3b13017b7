//! Real interpreters and test suites, on each kind of kernel.

#![cfg(target_os = "linux")]

mod copies;
mod guarded;
mod resources;
mod reviews;
mod suites;
