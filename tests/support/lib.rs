//! What the two end-to-end suites, `tests/e2e` and `tests/programs`, have in common.
//!
//! A test makes a [`project::Project`], which is a repository with a home folder of its own, and
//! points it at a [`model::ModelServer`] that answers from a script. [`scripts`] has a sample fault
//! and ready scripts. The test then runs the real program: as a command, under the editor in
//! [`lsp`], or under the client in [`mcp`]. [`forge`], [`sentry`] and [`database`] give it services
//! to talk to.
//!
//! This crate links none of the product's, so a test sees only what a user would.

#![expect(clippy::disallowed_methods, reason = "tests start programs with an empty environment")]

pub mod analyzers;
pub mod cases;
pub mod database;
pub mod eval;
pub mod forge;
pub mod frameworks;
pub mod http;
pub mod install;
pub mod latch;
pub mod lsp;
pub mod mcp;
pub mod model;
pub mod notebooks;
pub mod project;
pub mod proofs;
pub mod reports;
#[cfg(target_os = "linux")]
pub mod sandbox;
pub mod screen;
pub mod scripts;
pub mod sentry;

/// Waits for something that no message announces.
#[track_caller]
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !has_happened() {
        assert!(started.elapsed().as_secs() < 60, "waited in vain until {what}");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
