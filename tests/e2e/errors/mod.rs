//! From an error that an application recorded to a tested fix.

mod sentry;
mod traces;
