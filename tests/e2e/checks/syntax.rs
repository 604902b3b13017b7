//! Syntax errors that are beyond doubt, and valid code that a grammar rejects.

use support::project::Project;
use support::scripts::places;

use super::{NONE, summarise};

#[test]
fn valid_code_is_never_a_syntax_error() {
    let samples: &[(&str, &[u8])] = &[
        ("py", b"def f(a, b):\n    if a:\n        return (a +\n    b)\n"),
        ("py", b"if a:\n    b = (c.\n  d)\nflat = [*row for row in rows]\n"),
        ("py", b"# coding: gbk\na = '\x95\\'\n"),
        ("java", b"class A { String a = \"\x95\\\"; }\n"),
        ("java", b"class A { A(int a) { check(a); super(a); } }\n"),
        ("js", b"import source a from 'a';\nfunction f(b: ?Array<{| c: 1 |}>): %checks { }\n"),
        ("jsx", b"const a = <p>1) Q & A, it's\n  &&& </p>;\n"),
        ("ts", b"class A { static accessor b = 1; }\nexport default interface C<const out T> {}\n"),
        ("bun", b"#!/usr/bin/env bun\nconst a: B = <p>it's (</p>;\n"),
        ("go", b"package a\nfunc (l L) Map[T any](f func() T) *T { return new(f()) }\n"),
        ("rs", b"pub macro m($a:expr) { $a }\nfn f() { let _ = gen { become g(do yeet 1) }; }\n"),
        ("rb", b"if a\n  && b\n  c\nend\n"),
        ("php", b"<?php $a = f(?, 1) |> g(...); (void) h();\n"),
    ];
    let project = Project::with(&[]);
    for (number, (extension, code)) in samples.iter().enumerate() {
        project.write(&format!("{number}.{extension}"), code);
    }
    assert_eq!(summarise(&project.review(&[]).json(0)), NONE);
}

#[test]
fn what_no_version_of_a_language_allows_is_named() {
    let samples = [
        ("a.astro", "---\nconst a: B = (1;\n---\n<p>)</p>\n", "`(` is never closed"),
        ("b.go", "package a\nvar a = \"b\n", "a string is never closed"),
        ("c.java", "class A { void f() {\n  a()\n  b();\n} }\n", "`;` is missing"),
        ("d.py", "a = 1\nif a\n    b()\n", "`if` has no `:`"),
        ("e.rb", "def a\n  if b\n    c\nend\n", "`if` is never closed"),
        ("f.ts", "a();\nlet b = ;\n", "no value follows `=`"),
        ("g.tsx", "a(<b>\n  <c>\n</b>);\n", "`<c>` is never closed"),
        ("h.vue", "<script>\na(]);\n</script>\n", "`]` closes nothing"),
        ("tool", "#!/usr/bin/env python3\na = [1\n", "`[` is never closed"),
    ];
    let project = Project::with(&[]);
    for (path, code, _) in samples {
        project.write(path, code);
    }
    let report = project.review(&[]).json(0);
    assert_eq!(places(&report), samples.map(|(path, ..)| format!("{path}:2")));
    for (finding, (_, _, cause)) in report["findings"].as_array().unwrap().iter().zip(samples) {
        assert!(finding["message"].as_str().unwrap().contains(cause), "{finding}");
    }
}

#[test]
fn a_debugger_statement_is_found_and_removed_inside_other_formats() {
    let files = [
        ("a.astro", "---\na();\ndebugger;\n---\n<p>debugger</p>\n"),
        (
            "b.SVELTE",
            "\u{feff}<script>\r\n  a();\r\n  debugger\r\n</script>\r\n<p>debugger</p>\r\n",
        ),
        ("c.vue", "<script setup lang=\"ts\">\nlet a: B;\ndebugger;\n</script>\n"),
        ("tool", "#!/usr/bin/env -S python3.12 -u\na()\nbreakpoint()\n"),
    ];
    let project = Project::with(&[]);
    for (path, code) in files {
        project.write(path, code);
    }
    project.write("notes", "a()\nbreakpoint()\n");
    assert_eq!(places(&project.review(&[]).json(0)), files.map(|(path, _)| format!("{path}:3")));
    assert_eq!(project.run(&["fix", "--all"]).code, 0);
    for (path, code) in files {
        let mut lines: Vec<_> = code.split_inclusive('\n').collect();
        lines.remove(2);
        assert_eq!(project.read(path), lines.concat());
    }
}

#[test]
fn an_indented_conflict_marker_counts_where_it_breaks_code() {
    let project = Project::with(&[]);
    project.write("a.py", "def f():\n    return 1\n    <<<<<<< ours\n");
    project.write("b.js", "function f() {\r\n\t<<<<<<< HEAD\r\n\tg()\r\n}\r\n");
    project.write("example.py", "def f():\n    \"\"\"\n    <<<<<<< ours\n    \"\"\"\n");
    project.write("example.md", "A conflict:\n\n    <<<<<<< ours\n");
    assert_eq!(places(&project.review(&[]).json(0)), ["a.py:3", "b.js:2"]);
}

#[test]
fn utf_16_is_checked_like_utf_8() {
    let project = Project::with(&[]);
    for (path, text) in [("a.ts", "a();\nb(;\n"), ("b.json", "{\n\"a\" 1}\n")] {
        let units = format!("\u{feff}{text}");
        project.write(path, units.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }
    assert_eq!(places(&project.review(&[]).json(0)), ["a.ts:2", "b.json:2"]);
}
