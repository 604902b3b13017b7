//! Shell modes, permission modes and grants.
