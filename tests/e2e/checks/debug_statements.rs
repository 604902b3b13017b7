//! Debugger statements and focused tests.

use support::project::Project;

use super::{NONE, alarms};

#[test]
fn each_language_s_leftover_is_found_only_when_it_is_new() {
    for (path, code, check) in [
        ("a.py", "import pdb; pdb.set_trace()", "debugger"),
        ("a.py", "breakpoint()", "debugger"),
        ("a.ts", "debugger;", "debugger"),
        ("a.rb", "binding.pry", "debugger"),
        ("a.php", "<?php dd($cart);", "debugger"),
        ("a.rs", "fn f() { dbg!(1); }", "debugger"),
        ("a.go", "package a; func f() { runtime.Breakpoint() }", "debugger"),
        ("a.cs", "class A { void F() { Debugger.Break(); } }", "debugger"),
        ("a.test.js", "describe.only('a', () => {});", "focused-test"),
        ("a.test.tsx", "test.only.each([1])('a', () => {});", "focused-test"),
        ("a.spec.js", "fit('a', function () {});", "focused-test"),
        ("a_spec.rb", "it('a', :focus) { }", "focused-test"),
        ("ATest.php", "<?php it('a', fn () => 1)->only();", "focused-test"),
    ] {
        let found = alarms(path, "", &format!("{code}\n"));
        let is_expected =
            |it: &String| it.starts_with(&format!("{check} 1:")) && it.ends_with("warning");
        assert!(matches!(&found[..], [only] if is_expected(only)), "{code}: {found:?}");
        assert_eq!(alarms(path, &format!("{code}\n"), &format!("\n\n{code} \n")), NONE, "{code}");
    }
}

#[test]
fn what_is_meant_or_only_looks_alike_is_left_alone() {
    for (path, code) in [
        ("model.rb", "fit(1) { |error| puts error }"),
        (
            "a.test.js",
            "// debugger;\nconst a = 'it.only(1)'; model.fit(a); fit(a, b); list.only(1);",
        ),
        ("a.js", "// eslint-disable-next-line no-debugger\ndebugger;"),
        ("a.js", "if (options.debug) debugger;"),
        ("a.py", "def start_debugger():\n    breakpoint()"),
        ("a.php", "<?php class A { function dd() { dd($this); } }"),
    ] {
        assert_eq!(alarms(path, "", &format!("{code}\n")), NONE, "{code}");
    }
}

#[test]
fn a_fix_is_offered_where_it_changes_nothing_else() {
    let project = Project::with(&[]);
    let alone = [
        "def f(a):\n    if a:  # odd\n        breakpoint()\n    g()\n",
        "if (a &&\n    b)\n  debugger;\ng();\n",
    ];
    project.write("a.py", "def f():\r\n    breakpoint()\r\n    g()\r\n");
    project.write("a.test.js", "it.only('a', () => {});\nfdescribe('b', () => {});\n");
    project.write("b.py", alone[0]);
    project.write("b.js", alone[1]);
    project.run(&["fix", "--all"]);
    assert_eq!(project.read("a.py"), "def f():\r\n    g()\r\n");
    assert_eq!(project.read("a.test.js"), "it('a', () => {});\ndescribe('b', () => {});\n");
    assert_eq!([project.read("b.py"), project.read("b.js")], alone);
}

#[test]
fn code_in_a_long_string_is_not_taken_for_a_leftover() {
    let paragraphs = "x = 1\n\n".repeat(30);
    let before = format!("\nA = '''\n\n{paragraphs}y = 1\n\n{paragraphs}'''\n\nB = 1\n");
    assert_eq!(alarms("a.py", &before, &before.replace("y = 1", "breakpoint()")), NONE);
    assert_eq!(alarms("a.py", &before, &before.replace("y = 1", "y = (")), NONE);
}
