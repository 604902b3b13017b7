use support::project::Project;
use support::scripts::assert_has;

use super::{analyze, apply_fixes, spots};

const OLD_LINT: &str = "pub fn old(v: &[u8]) -> bool {\n    v.len() == 0\n}\n";
const ONE: &str = "pub fn one() -> u8 {\n    1\n}\n";

fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{rest}")
}

/// A workspace below the root, in which `app` uses `util`.
fn workspace(util: &str) -> Project {
    let mut project = Project::with(&[
        ("rust/Cargo.toml", "[workspace]\nmembers = ['util', 'app']\nresolver = '2'\n"),
        ("rust/util/Cargo.toml", &manifest("util", "")),
        ("rust/util/src/lib.rs", util),
        ("rust/app/Cargo.toml", &manifest("app", "[dependencies]\nutil.path = '../util'\n")),
        ("rust/app/src/main.rs", "fn main() {\n    println!(\"{}\", util::one());\n}\n"),
    ]);
    project.use_rust();
    project
}

#[test]
fn only_a_new_lint_is_reported_with_its_fix_and_nothing_is_built_in_the_repository() {
    let project = workspace(&format!("{OLD_LINT}{ONE}"));
    let file = |code: &str| {
        let new =
            format!("\u{feff}pub fn new(v: &[u8]) -> bool {{ /* é😀 */ {code} }}\n{OLD_LINT}{ONE}");
        new.replace('\n', "\r\n")
    };
    project.write("rust/util/src/lib.rs", file("v.len() == 0"));
    // The second review starts from the build of the old code.
    analyze(&project, &[]);
    let report = analyze(&project, &[]);
    assert_eq!(spots(&report), ["rust/util/src/lib.rs:1:41-1:53 clippy::len_zero"]);
    apply_fixes(&project, &report);
    assert_eq!(project.read("rust/util/src/lib.rs"), file("v.is_empty()"));
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), " M rust/util/src/lib.rs");
}

#[test]
fn a_caller_in_another_crate_breaks_even_past_a_denied_lint() {
    let denied = format!("#![deny(clippy::len_zero)]\n{OLD_LINT}");
    let project = workspace(&format!("{denied}{ONE}"));
    // The check would report it first, in the compiler's place.
    project.user_settings("checks.off = ['stale-call']\n");
    project
        .write("rust/util/src/lib.rs", format!("{denied}{}", ONE.replace("one()", "one(_: u8)")));
    let report = analyze(&project, &[]);
    assert_eq!(spots(&report), ["rust/app/src/main.rs:2:20-2:29 E0061"]);
    assert_eq!(report["verdict"], "needs_changes");
}

#[test]
fn mending_the_build_does_not_bring_up_old_lints_and_leaving_it_broken_is_said() {
    let broken = format!("{OLD_LINT}{}", ONE.replace('1', "nope"));
    let project = workspace(&broken);
    project.write("rust/util/src/lib.rs", format!("{OLD_LINT}{ONE}"));
    assert_eq!(spots(&analyze(&project, &[])), [""; 0]);
    project.write("rust/util/src/lib.rs", format!("// Still broken\n{broken}"));
    assert_has(
        &project.review(&["--yes"]).stderr,
        &["clippy did not finish", "util/src/lib.rs:6", "nope"],
    );
}

#[test]
fn a_dependency_in_the_next_repository_is_found_and_a_failing_build_script_is_named() {
    let project = workspace(ONE);
    project.git(&["init", "-q", "../next"]);
    project.write("../next/Cargo.toml", manifest("next", ""));
    project.write("../next/src/lib.rs", "");
    project.write(
        "rust/util/Cargo.toml",
        manifest("util", "[dependencies]\nnext.path = '../../../next'\n"),
    );
    assert_has(analyze(&project, &[])["text"].as_str().unwrap(), &["clippy ran"]);
    project.write("rust/util/build.rs", "fn main() {\n    std::process::exit(1);\n}\n");
    assert_has(
        &project.review(&["--yes"]).stderr,
        &["clippy did not finish", "custom build command"],
    );
}

#[test]
fn a_benchmark_that_never_compiled_does_not_stop_the_rest() {
    let project = workspace(ONE);
    project.write("rust/util/benches/speed.rs", "compile_error!(\"needs nightly\");\n");
    project.commit("Add a benchmark");
    project.write("rust/util/src/lib.rs", format!("{OLD_LINT}{ONE}"));
    assert_eq!(spots(&analyze(&project, &[])), ["rust/util/src/lib.rs:2:5-2:17 clippy::len_zero"]);
}
