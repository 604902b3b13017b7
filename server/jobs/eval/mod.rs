//! Cases with known answers: reading them, setting them up, and scoring what a model made of them.

mod aacr;
mod case;
mod catalog;
mod files;
mod folder;
mod matching;
mod results;
mod stage;
mod testing;
mod totals;

pub use self::case::{Case, Fault, FixTask, ReviewTask, Task};
pub use self::catalog::Selection;
pub use self::matching::{Remark, Score};
pub use self::results::{Attempt, Ending, Evaluation, Run};
pub use self::stage::{Stage, Unavailable};
pub use self::totals::Totals;
