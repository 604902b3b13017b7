//! Drives the real program with real git and real editors. Only the model is scripted.

#![expect(clippy::disallowed_methods, reason = "tests start programs with an empty environment")]

mod local_models;
mod providers;
mod support;
