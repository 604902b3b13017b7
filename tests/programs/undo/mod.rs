//! Stored findings of real analyzers.

mod stored_findings;
