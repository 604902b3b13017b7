//! `secondlook install review`, `install respond` and `install hook`.

mod ci;
mod files;
mod hook;
mod jobs;

use crate::support::project::Project;

/// What it printed.
#[track_caller]
fn install(project: &Project, arguments: &[&str]) -> String {
    let run = project.run(&[&["install"], arguments].concat());
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}

#[track_caller]
fn refusal(project: &Project, arguments: &[&str]) -> String {
    let run = project.run(&[&["install"], arguments].concat());
    assert_eq!(run.code, 2, "{run:?}");
    run.stderr
}
