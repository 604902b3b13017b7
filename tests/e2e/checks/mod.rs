//! The built-in checks, with no model.

mod callers;
mod data_files;
mod debug_statements;
mod references;
mod syntax;
mod weakened_tests;

use serde_json::Value;
use support::project::Project;
use support::scripts::places;

/// Each finding as `check line:column-column severity`.
fn alarms(path: &str, before: &str, after: &str) -> Vec<String> {
    let project = Project::with(&[(path, before)]);
    project.write(path, after);
    summarise(&project.review(&[]).json(0))
}

fn summarise(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter().map(|it| {
        let [source, severity] = ["source", "severity"].map(|key| it[key].as_str().unwrap());
        format!(
            "{} {}:{}-{} {severity}",
            &source["check/".len()..],
            it["line"],
            it["column"],
            it["end_column"]
        )
    });
    findings.collect()
}

const NONE: [&str; 0] = [];

fn token() -> String {
    format!("ghp_{}", "aB3dE6gH9jK2".repeat(3))
}

#[test]
fn a_new_credential_is_found_and_never_printed() {
    let project = Project::with(&[]);
    project.write("ci.py", format!("é = 1\nTOKEN = '{}'\n", token()));
    let run = project.review(&[]);
    assert_eq!(summarise(&run.json(0)), ["credentials 2:10-50 critical"]);
    for run in [run, project.run(&["review", "-vv"])] {
        assert!(!(run.stdout + &run.stderr).contains(&token()));
    }
}

#[test]
fn a_credential_that_was_there_is_not_blamed_on_the_change() {
    let before = format!("TOKEN = '{}'\n", token());
    assert_eq!(alarms("ci.py", &before, &format!("{before}x = 1\n")), NONE);
    assert_eq!(alarms("ci.py", &before, &format!("x = 1\n{}", before.replace('\'', "\""))), NONE);
}

#[test]
fn in_a_test_a_token_counts_only_with_its_checksum() {
    assert_eq!(alarms("test_ci.py", "", &format!("'{}'\n", token())), NONE);
    let checked = format!("'{}4SjWqd'\n", &token()[..34]);
    assert_eq!(alarms("test_ci.py", "", &checked), ["credentials 1:2-42 critical"]);
}

#[test]
fn a_random_secret_is_a_warning_outside_tests() {
    let line = format!("api_key = '{}'\n", "q8Zr2LmX0vTy".repeat(2));
    assert_eq!(alarms("app.py", "", &line), ["credentials 1:12-36 warning"]);
    assert_eq!(alarms("test_app.py", "", &line), NONE);
    assert_eq!(
        alarms("app.py", "", "api_key = os.environ['API_KEY']\npassword = 'your-password-1'\n"),
        NONE
    );
}

#[test]
fn a_conflict_is_one_finding_and_a_heading_is_none() {
    let conflict = "x = 0\n<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> topic\n";
    assert_eq!(alarms("a.py", "x = 0\nx = 1\n", conflict), ["conflict-markers 2:1-14 critical"]);
    assert_eq!(
        alarms("a.py", "", &conflict.replace('\n', "\r\n")),
        ["conflict-markers 2:1-14 critical"]
    );
    assert_eq!(alarms("a.txt", "", "a\n>>>>>>> topic\n"), ["conflict-markers 2:1-14 critical"]);
    assert_eq!(alarms("a.rst", "", "Install\n=======\n>>>>>>>>>>>>\nUpgrade\n>>>>>>>\n"), NONE);
}

#[test]
fn a_conflict_that_is_added_as_an_example_is_none() {
    let conflict = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n";
    let fenced = format!("````diff\n```\n{conflict}````\n");
    let project = Project::with(&[
        ("a.md", "Merging\n"),
        ("label.md", &fenced),
        ("old_fence.md", "```\na\n```\n"),
    ]);
    project.write("a.md", format!("Merging\n{fenced}~~~\r\n{conflict}~~~\r\n{conflict}"));
    project.write("a.adoc", format!("----\n{conflict}----\n"));
    project.write("a.go", format!("package a\nconst a = `\n{conflict}`\n"));
    project.write("a.py", format!("a = '''\n{conflict}'''\n"));
    project.write("a.sh", format!("cat <<'END' >a\n{conflict}END\n"));
    project.write("label.md", fenced.replace("topic", "feature"));
    project.write("old_fence.md", format!("```\n{conflict}```\n"));
    assert_eq!(places(&project.review(&[]).json(0)), ["a.md:17", "old_fence.md:2"]);
}

#[test]
fn a_syntax_error_is_put_on_the_changed_line_in_each_language() {
    for (path, sound, broken) in [
        ("a.py", "def f():\n    return g(1)\n\n\nx = 1\n", "return g(1"),
        ("A.PY", "def f():\n    return g(1)\n", "return g(1) 2"),
        ("a.ts", "function f(): number {\n  return g(1);\n}\nlet x = 1;\n", "return g(1"),
        ("a.tsx", "function f() {\n  return g(1) && <b>x</b>;\n}\n", "return g(1"),
        ("a.rs", "fn f() -> u8 {\n    return g(1);\n}\nfn h() {}\n", "return g(1"),
        ("a.php", "<?php function f() {\n    return g(1);\n}\n", "return g(1"),
        ("a.jsx", "function f() {\n  return g(1) && <b>x</b>;\n}\n", "return g(1"),
        ("a.go", "package a; func f() int {\n\treturn g(1)\n}\n", "return g(1"),
        ("a.rb", "def f\n  return g(1)\nend\n", "return g(1"),
        ("A.java", "class A { int f() {\n  return g(1);\n} }\n", "return g(1"),
    ] {
        assert_eq!(alarms(path, "", sound), NONE, "{path}");
        let found = alarms(path, sound, &sound.replace("return g(1)", broken));
        assert!(matches!(&found[..], [only] if only.starts_with("syntax 2:")), "{path}: {found:?}");
    }
}

#[test]
fn line_endings_do_not_move_a_syntax_error() {
    for ending in ["\n", "\r\n", "\r"] {
        let sound = "import os\n\ndef f():\n    x = 1\n    return x\n".replace('\n', ending);
        assert_eq!(alarms("a.py", "", &sound), NONE, "{ending:?}");
        let found = alarms("a.py", "", &sound.replace("return x", "return x 2"));
        assert!(matches!(&found[..], [only] if only.starts_with("syntax 5:")), "{found:?}");
    }
}

#[test]
fn a_removed_brace_is_found_where_it_was() {
    let sound = "fn f() {\n    if a {\n        b();\n    }\n    c();\n}\n\nfn g() {}\n";
    assert_eq!(alarms("a.rs", sound, &sound.replace("    }\n", "")), ["syntax 4:5-9 critical"]);
}

#[test]
fn an_old_syntax_error_is_not_reported_and_hides_no_new_one() {
    let before = "let a = = 1;\n\nfunction f() {\n  return 1;\n}\n";
    assert_eq!(
        alarms("a.ts", before, &format!("// note\n{}", before.replace("return 1", "return 2"))),
        NONE
    );
    assert_eq!(alarms("a.ts", before, &before.replace("let a", "let b")), NONE);
    let found = alarms("a.ts", before, &before.replace("return 1", "return (1"));
    assert!(matches!(&found[..], [only] if only.starts_with("syntax 4:")), "{found:?}");
}

#[test]
fn valid_code_that_a_grammar_does_not_know_raises_no_alarm() {
    let project = Project::with(&[]);
    let samples = [
        ("py", "def first[T = int](items: list[T]): ..."),
        ("py", "lazy import json"),
        ("ts", "export type * as Shapes from './shapes';"),
        ("ts", "load<typeof import('./a')>(\n  'a',\n);"),
        ("ts", "let a: import('a').B<C>[] = [];"),
        ("ts", "export { a } from './a.json' with { type: 'json' };"),
        ("ts", "interface Box<in out T> {}"),
        ("ts", "interface Call {\n  <T>(a: T): T\n  <U>(a: U): U\n}"),
        ("ts", "<?xml version=\"1.0\"?>\n<TS></TS>"),
        ("tsx", "const link = <a href=\"?a=1&b=2\">next</a>;"),
        ("tsx", "const title = (\n  <p>\n    Terms & conditions\n  </p>\n);"),
        ("rs", "unsafe extern \"C\" { pub safe fn abs(x: i32) -> i32; }"),
        ("rs", "fn f() { let expected = str![[\"a\"]]; }"),
        ("rs", "fn f() { let A { #[cfg(unix)] mode, .. } = a; }"),
        ("rs", "fn f() { match a { ..5 => 1, _ => 2 }; }"),
        ("rs", "extern \"C\" { pub type Window; }"),
        ("ts", "const Box = styled.div<{ a: boolean }>`color: red`;"),
        ("js", ".pragma library\n.import \"a.js\" as A"),
        ("js", "---\ntitle: It's\n---\nconst a = 1;"),
        ("pyx", "#!/usr/bin/env python\ncdef double f(double x): pass"),
        ("js", "// @flow\nconst a: number = 1;"),
        ("js", "export const <%= name %> = 1;"),
        ("h", "API_EXPORT(int) f(void) NOEXCEPT DEPRECATED(\"why\");"),
        ("php", "<?php $b = clone($a, ['x' => 1]);"),
    ];
    for (number, (extension, code)) in samples.iter().enumerate() {
        project.write(&format!("{number}.{extension}"), format!("{code}\n"));
    }
    assert_eq!(project.review(&[]).json(0)["findings"], Value::Array(Vec::new()));
}

#[test]
fn a_comment_or_string_is_not_taken_for_a_gap_in_the_grammar() {
    for (path, next) in
        [("a.rs", "// takes ~5 ms"), ("a.rs", "let y = \"~/$\";"), ("a.tsx", "// Q&A")]
    {
        let sound = format!("{{\nlet x = 1;\n{next}\n}}\n");
        let found = alarms(path, &sound, &sound.replace("= 1", "= (1"));
        assert!(matches!(&found[..], [only] if only.starts_with("syntax 2:")), "{next}: {found:?}");
    }
}

#[test]
fn a_check_is_turned_off_by_name_or_by_path() {
    let project = Project::with(&[]);
    for path in ["a.py", "old/b.py"] {
        project.write(path, format!("TOKEN = '{}'\ndef (\n", token()));
    }
    let (secret, syntax) = ("credentials 1:10-50 critical", "syntax 2:1-6 critical");
    for (off, expected) in [
        ("'Syntax'", vec![secret, secret]),
        ("'check/credentials: old/'", vec![secret, syntax, syntax]),
        ("'*:old'", vec![secret, syntax]),
    ] {
        project.write(".secondlook/config.toml", format!("checks.off = [{off}]\n"));
        assert_eq!(summarise(&project.review(&[]).json(0)), expected, "{off}");
    }
    project.write(".secondlook/config.toml", "checks.off = ['sintax']\n");
    assert!(project.review(&[]).stderr.contains("check/sintax, which does not exist"));
}

#[test]
fn test_data_may_be_broken_on_purpose() {
    assert_eq!(alarms("tests/fixtures/bad.py", "", "def (\n"), NONE);
    assert_eq!(alarms("tests/fixtures/merge.txt", "", "<<<<<<< ours\n"), NONE);
    let project = Project::with(&[]);
    project.write("test/hot/module.js", "a();\n---\nexport const a = 1;\n");
    project.write("test/cart.test.js", "it(1;\n");
    assert_eq!(places(&project.review(&[]).json(0)), ["test/cart.test.js:1"]);
}

#[test]
fn a_lock_file_is_skipped_but_a_token_or_a_conflict_in_it_is_found() {
    let hash = format!("token = \"{}\"\n", "q8Zr2LmX0vTy".repeat(2));
    let found = alarms("uv.lock", "a\n", &format!("{hash}{}\n>>>>>>> b\n", token()));
    assert_eq!(found, ["credentials 2:1-41 critical", "conflict-markers 3:1-10 critical"]);
}

#[test]
fn a_syntax_error_is_found_in_the_middle_of_a_large_file() {
    let functions = "fn f() {\n    a();\n\n    b();\n}\n\n".repeat(40);
    let sound = format!("{functions}fn g() {{\n    c();\n}}\n\n{functions}");
    assert_eq!(alarms("a.rs", &sound, &sound.replace("c()", "d()")), NONE);
    let found = alarms("a.rs", &sound, &sound.replace("c()", "if c() {"));
    assert!(matches!(&found[..], [only] if only.starts_with("syntax 242:")), "{found:?}");
}
