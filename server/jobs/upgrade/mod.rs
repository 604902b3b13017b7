//! Moves a package to a newer version.
