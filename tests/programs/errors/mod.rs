//! Recorded errors that need a real database or test runner.

mod recorded;
mod sentry;
