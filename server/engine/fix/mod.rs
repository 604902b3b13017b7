//! TODO

mod command;
mod edit_loop;
mod fixer;
mod problem;
mod proposal;
mod rechecking;
mod suggestion;
mod trace;
mod validation;

pub use self::command::{FixReport, FixRequest};
pub use self::edit_loop::{EditResult, EditTask, FixLoop, NOT_OFFERED, NoEdit};
pub(crate) use self::fixer::Fixer;
pub use self::problem::Problem;
pub use self::proposal::{ProposalTarget, ProposedEdit};
pub use self::validation::{RedGreenCheck, TestExpectations};
