//! Turns findings, errors and instructions into edits that have been tested.
//!
//! [`run`] is the `fix` command, which writes its edits to the disk. [`propose`] does the same work
//! for an editor, and only returns them. Both use a `Fixer`, which collects edits in one snapshot:
//!
//! - A stored finding is first checked against today's code (`recheck.rs`).
//! - A finding's suggested fix is applied with no model (`suggestion.rs`).
//! - Anything else is a [`Problem`] in an [`EditTask`], which a [`FixLoop`] gives to an agent.
//! - `validation` runs the checks, the formatter and the tests on the pending edits. What
//!   fails goes back to the agent.
//! - Several findings are fixed at once, and tested together (`batch.rs`).
//!
//! Start reading at `command.rs`. No edit reaches the disk before it has passed.

mod batch;
mod command;
mod edit_loop;
mod fixer;
mod problem;
mod proof_tests;
mod proposal;
mod recheck;
mod suggestion;
mod trace;
mod validation;
mod walk;

pub use self::command::{FixReport, FixRequest, run};
pub use self::edit_loop::{AttemptCheck, EditResult, EditTask, FixLoop, NoEdit};
pub(crate) use self::fixer::Fixer;
pub use self::problem::Problem;
pub use self::proposal::{ProposalTarget, ProposedEdit, propose, use_tool};
pub(crate) use self::recheck::{Rechecked, is_code, recheck_stored};
pub use self::validation::{RedGreenCheck, TestExpectations};
pub use self::walk::{DraftFix, FixWalk};
