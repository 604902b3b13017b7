//! Work that goes beyond a review.

pub mod delegate;
pub mod eval;
pub mod explain;
pub mod fix;
mod problem;
pub mod run;

pub use self::problem::Problem;
