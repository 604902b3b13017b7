//! The README's first command.

use support::project::{Project, Run, binary};

#[test]
fn the_demo_shows_a_broken_caller_in_an_untouched_file() {
    let mut project = Project::without_git();
    project.set_env("SECONDLOOK", binary());
    let run =
        Run::of(&mut project.command(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/demo.sh")), "");
    assert_eq!(run.code, 0, "{run:?}");
    assert!(
        run.stdout.lines().last().unwrap().contains("Needs changes: 3 critical. 3 files changed"),
        "{}",
        run.stdout
    );

    assert!(run.stdout.contains("checkout.py:5"), "{}", run.stdout);

    let readme = include_str!("../../README.md").replace("\r\n", "\n");
    let sample = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(run.stdout.contains(sample), "the README's sample is stale:\n{}", run.stdout);
}
