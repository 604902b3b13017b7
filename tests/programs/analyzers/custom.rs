//! Commands from the settings that print SARIF or Checkstyle.

use support::project::Project;
use support::scripts::{assert_has, assert_lacks};

use super::{RUFF, SCRATCH, UNUSED_IMPORT, analyze, custom, left_in_scratch, spots, write_script};

#[test]
fn a_script_in_the_repository_gets_the_files_as_arguments_and_no_credentials() {
    let mut project = Project::with(&[RUFF, ("old.py", UNUSED_IMPORT)]);
    write_script(
        &project,
        "bin/lint",
        &format!(
            "env >{SCRATCH}/seen; echo 'A banner'; exec ruff check --output-format=sarif \"$@\""
        ),
    );
    project.commit("Add a linter");
    let settings = custom("Lint", "sarif", &["./bin/lint", "{files}"]);
    project.user_settings(&format!("checks.off = ['analyzer/ruff']\n{settings}"));
    project.set_env("GITHUB_TOKEN", "made-up");
    project.set_env("GIT_INDEX_FILE", ".git/index");
    project.write("old.py", format!("# Moved\n{UNUSED_IMPORT}"));
    project.write("--fix $(exit) é#.py", "print('😀', nope)\n");
    project.git(&["add", "-A"]);
    for scope in [&[][..], &["--staged"]] {
        let report = analyze(&project, scope);
        assert_eq!(spots(&report), ["--fix $(exit) é#.py:1:12-1:16 F821"]);
        assert_eq!(report["findings"][0]["source"], "analyzer/lint");
    }
    let seen = std::fs::read_to_string(left_in_scratch(&project, "seen").unwrap()).unwrap();
    assert_lacks(&seen, &["GITHUB_TOKEN", "GIT_INDEX_FILE"]);
}

#[test]
fn a_faulty_entry_names_its_fault() {
    let project = Project::with(&[]);
    let sound = custom("lint", "sarif", &["lint", "{files}"]);
    for (old, new, cause) in [
        ("'sarif'", "'junit'", "`sarif`, `checkstyle`, `lines`"),
        ("[\"lint\",\"{files}\"]", "'lint {files}'", "expected a sequence"),
        ("\"lint\",", "", "must start with a program"),
        ("{files}", "--in={files}", "an argument of its own"),
        ("files =", "globs =", "unknown field `globs`"),
        ("'*.py'", "", "must have a glob"),
        ("'*.py'", "'['", "not a valid glob"),
        ("'lint'", "'a:b'", "must be letters"),
        ("[[analyzers.custom]]", "[analyzers.custom]", "takes a list"),
    ] {
        project.user_settings(&sound.replace(old, new));
        assert_has(&project.review(&[]).error(), &["analyzers.custom", cause]);
    }
}
