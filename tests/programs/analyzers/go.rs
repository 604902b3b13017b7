//! go vet and golangci-lint. The code imports no standard package, which would have to be built.

use support::project::Project;
use support::scripts::assert_has;

use super::{analyze, gate, graded};

const LIBRARY: &str = "package lib\n\nfunc F(a string) {\n\ta = a\n}\n";
const MODULE: (&str, &str) = ("lib/go.mod", "module example.com/lib\n\ngo 1.21\n");

#[test]
fn go_vet_checks_the_modules_that_use_the_changed_one() {
    let app = "module app\n\ngo 1.21\n\nrequire example.com/lib v0.0.0\nreplace example.com/lib => ../lib\n";
    let project = Project::with(&[
        MODULE,
        ("lib/lib.go", LIBRARY),
        ("app/go.mod", app),
        ("app/app.go", "package app\n\nimport \"example.com/lib\"\n\nfunc G() { lib.F(\"a\") }\n"),
        ("empty/go.mod", "module empty\n\ngo 1.21\n\nreplace example.com/lib => ../lib\n"),
        ("apart/go.mod", "Not read"),
    ]);
    let more = "\nfunc H(b int) { _ = \"é😀\"; b = b }\n";
    project.write("lib/lib.go", LIBRARY.replace("string", "int") + more);
    let found = graded(&analyze(&project, &[]));
    assert_eq!(found.len(), 2, "{found:?}");
    assert!(found[0].starts_with("app/app.go:5:18 critical cannot use"), "{found:?}");
    assert_eq!(found[1], "lib/lib.go:7:27 warning assign");
}

#[test]
fn golangci_lint_runs_in_the_module_repeats_no_finding_and_is_not_reconfigured() {
    let settings = "version = '2'\nlinters.disable = ['staticcheck']\n[issues]\nnew-from-rev = 'main'\nfix = true\n";
    let project = Project::with(&[(".golangci.toml", settings), MODULE, ("lib/lib.go", LIBRARY)]);
    project.write("lib/lib.go", format!("{LIBRARY}\nfunc spare(b int) {{\n\tb = b\n}}\n"));
    project
        .write("lib/.golangci.yml", "version: '2'\nlinters: {default: none, enable: [misspell]}\n");
    let report = gate(&project).json(1);
    assert_eq!(graded(&report), ["lib/lib.go:7:6 warning unused", "lib/lib.go:8:2 warning assign"]);
    assert_has(&report["findings"][1]["related"].to_string(), &["govet: assign"]);
}
