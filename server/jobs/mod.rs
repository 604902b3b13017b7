//! Work that goes beyond a review.

pub mod eval;
pub mod explain;
pub mod fix;
mod problem;

pub use self::problem::Problem;
