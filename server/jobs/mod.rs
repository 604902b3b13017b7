//! Work that goes beyond a review.

pub mod delegate;
pub mod eval;
pub mod explain;
pub mod fix;
mod problem;
pub mod pull;
pub mod run;
pub mod shipping;
mod trace;
mod trial;
pub mod upgrade;
mod workshop;

pub use self::problem::Problem;
pub use self::trial::TestExpectations;
pub use self::workshop::{EditResult, EditTask, FixLoop, NOT_OFFERED, NoEdit};
