//! The tools for packages that start no package manager.

#![cfg(target_os = "linux")]

mod docs;
