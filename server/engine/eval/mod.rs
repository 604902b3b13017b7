//! Cases with known answers: reading them, setting them up, and scoring what a model made of them.

mod aacr;
mod case;
mod case_repo;
mod catalog;
mod command;
mod files;
mod folder;
mod matching;
mod results;
mod testing;
mod totals;

pub use self::case::{CaseTask, EvalCase, FixTask, KnownFault, ReviewTask};
pub use self::case_repo::{CaseRepo, Unavailable};
pub use self::catalog::CaseSelection;
pub use self::command::{EvalRequest, evaluate};
pub use self::matching::{ReportedFinding, Score};
pub use self::results::{CaseResult, CaseRun, Evaluation, FixAttempt};
pub use self::totals::Totals;
