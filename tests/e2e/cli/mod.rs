//! The command line, as a person or a CI job uses it.

mod bundles;
mod eval;
mod eval_aacr;
mod eval_built_in;
mod eval_fixes;
mod fix;
mod generated;
mod git_cases;
mod model_replies;
mod protection;
mod review;
mod scopes;
mod settings;
mod tools;
