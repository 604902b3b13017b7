//! The git tools.
