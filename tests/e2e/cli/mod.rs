//! The command line, as a person or a CI job uses it.

mod bases;
mod bundles;
mod cache;
mod coverage;
mod credential_files;
mod dismissal_file;
mod dismissals;
mod eval;
mod eval_aacr;
mod eval_built_in;
mod fix;
mod formats;
mod generated;
mod git_cases;
mod install;
mod model_replies;
mod protection;
mod review;
mod rules;
mod run;
mod scopes;
mod settings;
mod tools;
mod verifier;
