//! Commands whose output another program judges.

mod eval_built_in;
mod eval_fixes;
mod formats;
mod install;
mod interactive;
mod settings;
