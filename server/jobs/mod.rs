//! Work that goes beyond a review.

pub mod fix;
