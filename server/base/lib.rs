//! The values and plumbing that every other crate of secondlook shares.
//!
//! - [`text::Text`] is a file's content and [`path::RepoPath`] its checked path. A
//!   [`finding::Finding`], which is what a review reports, points into those. Start with these.
//! - A [`gap::Gap`] is something that a review did not examine.
//! - A [`job::Job`] travels with every piece of work. It carries cancellation, a
//!   [`budget::Budget`], and the [`job::Frontend`] that shows events and asks a person.
//! - [`editor_models`] is how an editor lends its language models.
//! - [`config`] merges the settings, and [`policy`] decides from them what a tool may do.
//! - [`secrets`] finds and hides credentials; [`incident`] applies that to an application's errors.
//! - [`tool_error`] is how a tool fails, and [`outcome`] how a command ends.
//! - [`process`] is the only way to start a program, and [`http`] to make an HTTP client. [`store`]
//!   keeps secondlook's own files.
//!
//! This crate uses no other crate of the workspace. It does not know how to run git, talk to a
//! model or review a change, nor which front end is in use.

pub mod budget;
pub mod config;
pub mod editor_models;
pub mod finding;
pub mod gap;
pub mod http;
pub mod ids;
pub mod incident;
pub mod job;
pub mod job_log;
pub mod outcome;
pub mod path;
pub mod policy;
pub mod process;
pub mod secrets;
pub mod stems;
pub mod store;
pub mod text;
pub mod tool_error;
