//! TODO

pub(crate) mod redmine;
pub(crate) mod sentry;
