//! `apply_patch`.
