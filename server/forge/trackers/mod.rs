//! Sites that hold issues but no code.
//!
//! Redmine takes the forge's place as the [`crate::IssueTracker`] when the settings name one.
//! Sentry's issues are errors that an application reported, and are only read.

pub(crate) mod redmine;
pub(crate) mod sentry;
