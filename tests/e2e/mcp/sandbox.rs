//! What the kernel stops.
