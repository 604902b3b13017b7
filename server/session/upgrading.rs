//! From the names of packages to tested upgrades.
