//! Package managers, and the packages that they have installed.
