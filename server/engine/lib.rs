//! secondlook's features, as the CLI, the language server and the MCP server call them.
//!
//! A [`session::Session`] is one repository with its settings, open buffers and approvals. Each
//! feature is a module whose functions take a session, mostly with a job and a request:
//!
//! - [`review`] reviews a change with checks, analyzers and models, and keeps the dismissals.
//! - [`proof`] shows a finding with a test that passes before the change and fails after it.
//! - [`fix`] turns findings, errors and instructions into tested edits, and [`undo`] takes back
//!   what was written.
//! - [`heal`] fixes a command that failed, unattended.
//! - [`pull_request`] posts a review, and answers a comment with a commit.
//! - [`coding_agent`] works on a task, [`upgrade`] raises a package's version, [`explain`] explains
//!   code, [`app_map`] maps a web application, and [`eval`] scores a model.
//! - [`stop_hook`] reviews another coding agent's work before that may stop.
//! - [`set_up`] tests and saves a choice of model.
//! - [`findings`] stores what reviews found, and works out what an editor shows.
//!
//! Start reading at [`review::run`]. Entry points return boxed futures, so that their large state
//! machines are compiled here and not again in each caller. Nothing in this crate prints, or knows
//! which front end called it: progress and questions go through the job.

pub mod app_map;
pub mod coding_agent;
mod edit_until_valid;
pub mod eval;
pub mod explain;
pub mod findings;
pub mod fix;
pub mod heal;
pub mod history;
pub mod proof;
pub mod pull_request;
pub mod review;
pub mod session;
pub mod set_up;
pub mod stop_hook;
pub mod undo;
pub mod upgrade;
