//! Detection that linters, test runners, formatters and frameworks share.
//!
//! `markers` tells from configuration files whether a folder uses a tool, and `programs` finds
//! where that tool is installed. Both only look at files, and start nothing.

pub(crate) mod markers;
pub(crate) mod programs;
