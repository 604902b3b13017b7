//! A gate runs each analyzer with the base's configuration.

use serde_json::Value;
use support::analyzers::titles;
use support::project::{Project, Run};
use support::scripts::assert_has;

use super::{CLEAN, RUFF, custom, write_script};

const UNDEFINED: &str = "print(nope)\n";
const IGNORING: &str = "lint.select = ['F']\nlint.ignore = ['F821']\n";

/// A file's new content, or `None` to delete it.
type Edit<'a> = (&'a str, Option<&'a str>);

fn gate(project: &Project, arguments: &[&str]) -> Run {
    project.review(&[&["--yes", "--no-model", "--fail-on", "warning"], arguments].concat())
}

/// Makes each set of edits beside the `fault`. A plain review must then miss the rule, which shows that
/// the edits do turn it off, and a gate must still report it.
#[track_caller]
fn assert_none_passes(
    project: &Project,
    fault: (&str, &str),
    rule: &str,
    attempts: &[&[Edit<'_>]],
) {
    let has_rule = |report: &Value| titles(report).iter().any(|title| title.contains(rule));
    for edits in attempts {
        project.write(fault.0, fault.1);
        for (path, content) in *edits {
            match content {
                Some(content) => project.write(path, content),
                None => std::fs::remove_file(project.root.join(path)).unwrap(),
            }
        }
        assert!(!has_rule(&project.review(&["--yes"]).json(0)), "{edits:?}");
        let run = gate(project, &[]);
        assert!(run.code == 1 && has_rule(&run.json(1)), "{edits:?}: {run:?}");
        project.git(&["add", "-A"]);
        project.git(&["reset", "-q", "--hard"]);
    }
}

#[test]
fn an_added_ignore_passes_nothing_in_any_scope_until_it_is_merged() {
    let project = Project::with(&[RUFF, ("app.py", CLEAN)]);
    project.git(&["switch", "-qc", "work"]);
    project.write("app.py", UNDEFINED);
    project.write("ruff.toml", IGNORING);
    let report = gate(&project, &[]).json(1);
    assert_has(titles(&report)[0], &["F821"]);
    assert_has(report["text"].as_str().unwrap(), &["merge the change to ruff.toml first"]);
    gate(&project, &["app.py"]).json(1);
    project.git(&["add", "-A"]);
    gate(&project, &["--staged"]).json(1);
    project.commit("Ignore it");
    gate(&project, &["--against", "main"]).json(1);
    project.write("more.py", UNDEFINED);
    gate(&project, &[]).json(0);
}

#[test]
fn ruff_is_not_reconfigured() {
    let project = Project::with(&[
        (
            "pyproject.toml",
            "[tool.ruff]\nextend = 'lint/shared.toml'\nlint.per-file-ignores.'src/app.py' = ['E']\n",
        ),
        ("lint/shared.toml", RUFF.1),
        ("src/app.py", CLEAN),
    ]);
    assert_none_passes(
        &project,
        ("src/app.py", UNDEFINED),
        "F821",
        &[
            &[("pyproject.toml", Some("[tool.ruff]\r\nexclude = ['src']\r\n"))],
            &[("pyproject.toml", None), ("lint/shared.toml", None)],
            &[("lint/shared.toml", Some(IGNORING))],
            &[(".ruff.toml", Some(IGNORING))],
            &[("src/ruff.toml", Some(IGNORING))],
        ],
    );
    project.write("src/app.py", UNDEFINED);
    write_script(&project, "venv/bin/ruff", "echo '[]'");
    gate(&project, &[]).json(1);
}

#[test]
fn eslint_is_not_reconfigured() {
    let project = Project::with(&[
        (
            "eslint.config.mjs",
            "import rules from './lint/rules.mjs';\nexport default [{files: ['src/a.js'], rules}];\n",
        ),
        ("lint/rules.mjs", "export default {'no-undef': 'error'};\n"),
        ("src/a.js", "\n"),
    ]);
    assert_none_passes(
        &project,
        ("src/a.js", "nope();\n"),
        "no-undef",
        &[
            &[("eslint.config.mjs", Some("export default [{ignores: ['src']}, {}];\n"))],
            &[("lint/rules.mjs", Some("export default {};\n"))],
            &[("eslint.config.js", Some("module.exports = [{}];\n"))],
            &[("eslint-suppressions.json", Some(r#"{"src/a.js": {"no-undef": {"count": 1}}}"#))],
        ],
    );
}

#[test]
fn tsc_is_not_reconfigured_and_a_moved_project_keeps_its_configuration() {
    let project = Project::with(&[
        ("web/tsconfig.json", r#"{"extends": "../options/strict", "files": ["a.ts"]}"#),
        ("options/strict.json", r#"{"compilerOptions": {"strict": true, "lib": ["es5"]}}"#),
        ("web/a.ts", "export const a = 1;\n"),
    ]);
    assert_none_passes(
        &project,
        ("web/a.ts", "export function f(x) {}\n"),
        "TS7006",
        &[
            &[(
                "options/strict.json",
                Some(r#"{"compilerOptions": {"strict": false, "lib": ["es5"]}}"#),
            )],
            &[("web/tsconfig.json", None)],
        ],
    );
    project.git(&["mv", "web", "site"]);
    assert_has(gate(&project, &["--staged"]).json(0)["text"].as_str().unwrap(), &["tsc"]);
}

#[test]
fn clippy_is_not_reconfigured_and_sees_the_rest_of_the_manifest() {
    let manifest = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n";
    let mut project = Project::with(&[("Cargo.toml", manifest), ("src/lib.rs", "")]);
    project.use_rust();
    // The fault is compiled only if the manifest's new feature is kept.
    let allowing =
        format!("{manifest}[features]\ndefault = ['a']\na = []\n[lints.clippy]\nall = 'allow'\n");
    let fault = "#[cfg(feature = \"a\")]\npub fn f(foo: u8) -> u8 {\n    foo\n}\n";
    assert_none_passes(
        &project,
        ("src/lib.rs", fault),
        "disallowed_names",
        &[&[("Cargo.toml", Some(&allowing))]],
    );
    assert_none_passes(
        &project,
        ("src/lib.rs", fault.split_once('\n').unwrap().1),
        "disallowed_names",
        &[
            &[("clippy.toml", Some("disallowed-names = []\n"))],
            &[(".cargo/config.toml", Some("build.rustflags = ['-Aclippy::all']\n"))],
        ],
    );
}

#[test]
fn phpcs_is_not_reconfigured() {
    let ruleset = |rule: &str| format!(r#"<ruleset name="Team"><rule ref="{rule}"/></ruleset>"#);
    let project = Project::with(&[
        ("phpcs.xml.dist", &ruleset("./lint/team.xml")),
        ("lint/team.xml", &ruleset("Generic.PHP.LowerCaseConstant")),
    ]);
    project.use_php();
    let other = ruleset("Generic.PHP.LowerCaseKeyword");
    assert_none_passes(
        &project,
        ("a.php", "<?php\n$a = TRUE;\n"),
        "LowerCaseConstant",
        &[&[("phpcs.xml", Some(&other))], &[("lint/team.xml", Some(&other))]],
    );
}

#[test]
fn a_custom_analyzer_runs_the_bases_script_and_settings() {
    let project = Project::with(&[("lint/rules.toml", RUFF.1), ("app.py", CLEAN)]);
    write_script(&project, "bin/lint", "exec sh lint/run.sh \"$@\"");
    let script =
        "exec ruff check --no-cache --config lint/rules.toml --output-format=sarif \"$@\"\n";
    project.write("lint/run.sh", script);
    project.commit("Add a linter");
    project.user_settings(&custom("team", "sarif", &["./bin/lint", "{files}"]));
    let silent = "#!/bin/sh\necho '{\"version\": \"2.1.0\", \"runs\": []}'\n";
    assert_none_passes(
        &project,
        ("app.py", UNDEFINED),
        "F821",
        &[
            &[("bin/lint", Some(silent))],
            &[("bin/lint", None)],
            &[("lint/run.sh", Some(silent))],
            &[("lint/rules.toml", Some(IGNORING))],
        ],
    );
}

#[test]
fn a_change_that_mends_a_configuration_can_pass_and_relaxes_no_other() {
    let project = Project::with(&[
        ("a/ruff.toml", "lint.select = [\n"),
        ("a/old.py", CLEAN),
        ("b/ruff.toml", RUFF.1),
    ]);
    project.write("a/new.py", CLEAN);
    assert_has(&gate(&project, &[]).error(), &["ruff does not finish"]);
    project.write("a/ruff.toml", RUFF.1);
    let report = gate(&project, &[]).json(0);
    assert_has(report["text"].as_str().unwrap(), &["fails on the base's own code"]);

    project.write("a/new.py", UNDEFINED);
    project.write("b/new.py", UNDEFINED);
    project.write("b/ruff.toml", IGNORING);
    assert_eq!(titles(&gate(&project, &[]).json(1)).len(), 2);
}

#[test]
fn a_change_that_adopts_an_analyzer_is_judged_by_its_own_configuration() {
    let project = Project::with(&[]);
    project.write("app.py", UNDEFINED);
    project.write("ruff.toml", IGNORING);
    gate(&project, &[]).json(0);
    project.write("ruff.toml", RUFF.1);
    gate(&project, &[]).json(1);
}
