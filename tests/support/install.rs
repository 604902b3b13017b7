//! `secondlook install`.

use crate::project::Project;

/// Runs `secondlook install`, which must succeed.
/// What it printed.
#[track_caller]
pub fn install(project: &Project, arguments: &[&str]) -> String {
    let run = project.run(&[&["install"], arguments].concat());
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}

/// Runs `secondlook install`, which must fail, and returns its error.
#[track_caller]
pub fn refusal(project: &Project, arguments: &[&str]) -> String {
    let run = project.run(&[&["install"], arguments].concat());
    assert_eq!(run.code, 2, "{run:?}");
    run.stderr
}
