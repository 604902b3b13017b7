//! TODO

mod command;
mod edit_loop;
mod fixer;
mod problem;
mod proposal;
mod recheck;
mod suggestion;
mod trace;
mod validation;

pub use self::command::{FixReport, FixRequest, run};
pub use self::edit_loop::{EditResult, EditTask, FixLoop, NoEdit};
pub(crate) use self::fixer::Fixer;
pub use self::problem::Problem;
pub use self::proposal::{ProposalTarget, ProposedEdit, propose, use_tool};
pub use self::validation::{RedGreenCheck, TestExpectations};
