//! `secondlook install review`, `install respond`, `install hook`, and the hooks of coding agents.

mod agents;
mod files;
