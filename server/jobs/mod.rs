//! Work that goes beyond a review.

pub mod eval;
pub mod fix;
