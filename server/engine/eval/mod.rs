//! The `eval` command, which measures a model on cases with known answers.
//!
//! A [`CaseSelection`] loads [`EvalCase`]s from folders, from the binary or from AACR-Bench's data
//! file. A case is a change to review, with or without proofs, or a bug to fix. [`evaluate`] runs each in a temporary
//! [`CaseRepo`], through the same session code as a user's review or fix. A review gets a [`Score`]
//! against the case's [`KnownFault`]s, and a fix is tested with the case's own commands. The
//! [`Evaluation`] holds a [`CaseRun`] for each run, and sums them into [`Totals`].
//!
//! Start reading at `command.rs`. The model under test must not learn which case it is given, or
//! see the expected answers.

mod aacr;
mod case;
mod case_repo;
mod case_tests;
mod catalog;
mod command;
mod files;
mod folder;
mod results;
mod score;
mod totals;

pub use self::case::{CaseTask, EvalCase, FixTask, KnownFault, ReviewTask};
pub use self::case_repo::{CaseRepo, Unavailable};
pub use self::catalog::CaseSelection;
pub use self::command::{EvalRequest, evaluate};
pub use self::results::{CaseResult, CaseRun, Evaluation, FixAttempt};
pub use self::score::{ReportedFinding, Score};
pub use self::totals::Totals;
