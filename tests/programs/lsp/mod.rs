//! The language server, with real test runners and analyzers.

mod drafts;
mod settings;
mod tools;
mod validation;
