//! Real applications, started by their real frameworks.
