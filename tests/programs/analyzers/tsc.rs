use support::project::Project;
use support::scripts::{assert_has, assert_lacks};

use super::{analyze, graded, spots};

const OPTIONS: &str = r#"{"compilerOptions": {"strict": true, "module": "nodenext", "composite": true, "lib": ["es5"]}}"#;
const LIBRARY: &str = "export function f(x: string) {}\n";
const CHANGED_LIBRARY: &str = "export function f(x: number) {}\n";

#[test]
fn an_untouched_caller_breaks_on_its_exact_range_and_nothing_is_written() {
    let caller = "\u{feff}import {f} from './lib';\r\nconst old: number = '';\r\n\tf(/* 😀 */ '😀'); f('a' +\r\n  'b');\r\n";
    let project =
        Project::with(&[("tsconfig.json", OPTIONS), ("lib.ts", LIBRARY), ("a caller.ts", caller)]);
    project.write("lib.ts", CHANGED_LIBRARY);
    let report = analyze(&project, &[]);
    assert_eq!(spots(&report), ["a caller.ts:3:12-3:15 TS2345", "a caller.ts:3:20-4:6 TS2345"]);
    assert_eq!(report["findings"][0]["severity"], "critical");
    assert_eq!(project.git(&["status", "--porcelain"]), " M lib.ts");
}

#[test]
fn a_package_that_depends_on_the_changed_one_sees_each_side_of_the_change() {
    let project = Project::with(&[
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"workspaces": ["app", "lib"]}"#),
        ("template/package.json", r#"{"dependencies": {"@team/lib": "^1"}}"#),
        ("template/tsconfig.json", r#"{"extends": "@not/installed"}"#),
        ("lib/package.json", r#"{"name": "@team/lib", "types": "index.ts"}"#),
        ("lib/tsconfig.json", OPTIONS),
        ("lib/index.ts", LIBRARY),
        ("app/package.json", r#"{"dependencies": {"@team/lib": "*"}}"#),
        ("app/tsconfig.json", &OPTIONS.replace("\"composite\": true,", "")),
        ("app/main.ts", "import {f} from '@team/lib';\nf('a');\n"),
    ]);
    std::fs::create_dir_all(project.root.join("node_modules/@team")).unwrap();
    std::os::unix::fs::symlink("../../lib", project.root.join("node_modules/@team/lib")).unwrap();
    project.write("lib/index.ts", CHANGED_LIBRARY);
    assert_eq!(spots(&analyze(&project, &[])), ["app/main.ts:2:3-2:6 TS2345"]);
}

#[test]
fn a_project_that_only_lists_others_is_checked_through_them() {
    let list = "// Comments are allowed.\n{\"files\": [], \"references\": [{\"path\": \"./tsconfig.app.json\"}]}";
    let project = Project::with(&[
        ("tsconfig.json", list),
        ("tsconfig.app.json", OPTIONS),
        ("a.ts", LIBRARY),
    ]);
    project.write("a.ts", format!("{LIBRARY}const g: (a: number) => void = f;\n"));
    let report = analyze(&project, &[]);
    assert_eq!(spots(&report), ["a.ts:2:7-2:8 TS2322"]);
    assert_has(report["findings"][0]["message"].as_str().unwrap(), &["Types of parameters"]);

    project.write("tsconfig.app.json", r#"{"extends": "./missing.json"}"#);
    assert_has(&project.review(&["--yes"]).stderr, &["tsc did not finish", "missing.json"]);
}

#[test]
fn generated_code_that_git_ignores_is_read_but_not_reported_on() {
    let project = Project::with(&[("tsconfig.json", OPTIONS), (".gitignore", "made.ts\n")]);
    project.write("made.ts", format!("{LIBRARY}const old: number = '';\n"));
    project.write("a.ts", "import {f} from './made';\nf(1);\n");
    assert_eq!(spots(&analyze(&project, &[])), ["a.ts:2:3-2:4 TS2345"]);
    project.write("made.ts", "export function f( {\n");
    assert_has(&project.review(&["--yes"]).stderr, &["tsc did not finish", "generated"]);
}

#[test]
fn a_project_beside_the_changed_one_is_checked_and_a_fixture_is_not() {
    let project = Project::with(&[
        ("src/common/tsconfig.json", OPTIONS),
        ("src/common/lib.ts", LIBRARY),
        ("src/server/tsconfig.json", r#"{"compilerOptions": {"lib": ["es5"]}}"#),
        ("src/server/main.ts", "import {f} from '../common/lib';\nf('a');\n"),
        ("src/server/fixture/tsconfig.json", r#"{"extends": "@not/installed"}"#),
    ]);
    project.write("src/common/lib.ts", CHANGED_LIBRARY);
    assert_eq!(spots(&analyze(&project, &[])), ["src/server/main.ts:2:3-2:6 TS2345"]);
}

#[test]
fn what_a_built_in_check_has_found_is_not_said_twice() {
    let project = Project::with(&[
        ("tsconfig.json", OPTIONS),
        ("a.ts", "export function f() {}\nexport function g(a: string) {}\n"),
        ("b.ts", "import {f, g} from './a';\nf();\ng('a');\n"),
    ]);
    project.write("a.ts", "export function f(a: string) {}\nexport function g(a: number) {}\n");
    let findings = project.review(&["--yes"]).json(0)["findings"].take();
    let sources: Vec<_> = findings.as_array().unwrap().iter().map(|it| &it["source"]).collect();
    assert_eq!(sources, ["check/stale-call", "analyzer/tsc"]);
}

#[test]
fn dependants_run_only_if_an_exports_type_may_have_changed() {
    let options =
        r#"{"compilerOptions": {"lib": ["es5"], "noUnusedLocals": true}, "exclude": ["x"]}"#;
    let library = "export function f(): number { return 1; }\n";
    let project = Project::with(&[
        ("lib/tsconfig.json", options),
        ("lib/index.ts", library),
        ("lib/x/extra.ts", library),
        ("app/tsconfig.json", options),
        (
            "app/main.ts",
            "import {f} from '../lib/index';\nimport '../lib/x/extra';\nf().toFixed();\n",
        ),
    ]);
    project.write("lib/index.ts", library.replace("return", "let unused; return"));
    let run = project.review(&["--yes"]);
    assert_eq!(graded(&run.json(0)), ["lib/index.ts:1:35 warning TS6133"]);
    assert_lacks(&run.stderr, &["tsc in app"]);

    project.write("lib/index.ts", "export function f(): void {}\n");
    assert_eq!(graded(&analyze(&project, &[])), ["app/main.ts:3:5 critical TS2339"]);

    // Only the dependant reads this file.
    project.write("lib/index.ts", library);
    project.write("lib/x/extra.ts", library.replace('1', "''"));
    assert_eq!(graded(&analyze(&project, &[])), ["lib/x/extra.ts:1:31 critical TS2322"]);
}
