//! From an error that an application recorded to a tested fix.

mod recorded;
mod sentry;
mod traces;
