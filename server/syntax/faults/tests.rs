//! The lexer alone, with no grammar to overrule it.

use super::Tokens::{self, Go, Java, Jsx, Php, Python, Ruby, Rust, TypeScript};
use super::lexer::{Lexer, Stop};
use super::sequences;

const NO_SEPARATOR: &str = "two values have no comma or operator between them";

fn verdict(rules: Tokens, code: &str) -> String {
    let mut lexer = Lexer::new(rules, code);
    match lexer.read_all() {
        Err(Stop::Unsure) => "unsure".to_owned(),
        Err(Stop::Fault(fault)) => fault.cause,
        Ok(()) => sequences::faults(&lexer).pop().map(|fault| fault.cause).unwrap_or_default(),
    }
}

const VALID: &[(Tokens, &str)] = &[
    (Python, "if a:\n    return (a +\n  b)\nx = 'é(' \\\n  \"'\"  # )\nlazy import json\n"),
    (Python, "f'{a[\"(\"]!r:>{w}} {{ {b=} {c:#x} {d['k']:'^9}' rf'\\{a}' '''\n'(\n'''\n"),
    (
        Python,
        "match a:\n  case 'b' if 1if c else 2: print 'd'\nfrom . import *\ntype A[T = int] = T\n",
    ),
    (
        Jsx,
        "const a = <p b=\"(\" {...c}>it's 1) & {d && <i/>} <>é</></p> / 2;\nif (a) /[/(']/.test(`${`)`}`)\n",
    ),
    (
        Jsx,
        "const f = <T,>(a: T) => <b>(c)</b>, g: <T>(a: T) => T = <A<B> c='d' />, [, , e] = 1 << n;\n",
    ),
    (
        TypeScript,
        "let a = <B>c! / 2, d = e++ / (3 / 4), f = x.in / (1 / 2); export type * from '(';\n",
    ),
    (TypeScript, "type A = {\n b: C\n d: { e: 1\n f: 2 } }\nconst g = { h: i ? await\n j : 1 }\n"),
    (
        TypeScript,
        "if (a) return\n{ b()\n await c() }\nimport { type D, e as F } from 'g'\nh({ get i() {} })\n",
    ),
    (Go, "type A interface { B(c d.E) F }\nfunc (g *G) H(i, j K) (l M) { var n o.P; q(r) }\n"),
    (Java, "enum A { B,\n C\n}\nclass D { @e.F\n public g.H\n i = new int[] {\n 1\n}; }\n"),
    (
        Php,
        "<?php $a = match ($b) {\n 1 => $c\n};\n$d = function ()\n use ($e) {};\nuse F\\{\n G\n};\n",
    ),
    (Python, "def a(b, *c, d=lambda e, f: 1): return {g: h[1:], **i}, {j for j in k}, rf'\\}}'\n"),
    (
        Jsx,
        "class A extends b().C { d = e ? f\n : g }\nswitch (h) {\ncase i\n : j(async (k) => l) }\n",
    ),
    (TypeScript, "f(a as B<C, { d: 1\n e: 2 }>)\ntype G = {\n h?: I\n j: K,\n}\nusing l = m(l)\n"),
    (
        Go,
        "func a() {\n var b,\n c, d []E\n if f = g(); f {\n }\n h: for range []I{\n j,\n } {}\n}\n",
    ),
    (Rust, "extern crate a; fn b(c:u8) -> D<()> {\n let E(f) = crate::G { h:i } else { j };\n}\n"),
    (
        Java,
        "class A { void b(String c, int d) { e(String.valueOf(c), (int) d); List<? extends F> g; } }",
    ),
    (Ruby, "a = b ? c + :d :e\nf 'g\nh'if i\nalias :j :k\n1.upto 2\n"),
    (Python, "def a():\n  return b; c = 1\n"),
    (Php, "<?php a(); self:; b(); parent:c();"),
    (Php, "<?php $a = new class(1)\n extends B {};"),
    (Go, "import (\n\"a\"\n\"b\"\n)\nvar c, d = '\"', `\\\n(`\n"),
    (
        Rust,
        "fn f<'a>(b: &'a u8) where B: C + , { m!(= ; 1 2); ('(', '\\'', r#\"\"(\"#) /* /* ( */ ( */ }\n",
    ),
    (Java, "class A { char b = '\"'; String c = \"\"\"\n \"(\n\"\"\"; }\n"),
    (
        Php,
        "<p>it's (</p><?php if ($a):?>)<?php endif; // ( ?> ' <?= \"{$b[\"(\"]}\" . <<<A\n '(\n A;\n",
    ),
    (
        Ruby,
        "def a(b) = b\nclass C\n  def /(d) d / 2 end\n  e = if f then ?( else %w[ ( [g] ] end unless h.end\nend\n",
    ),
    (
        Ruby,
        "while a do b(<<~C, if: :end) if d =~ /[(]#{e}/ end\n it's (\n C\n=begin\n(\n=end\n$' % 2\n__END__\n(",
    ),
];

#[test]
fn valid_code_has_no_fault() {
    for (rules, code) in VALID {
        assert_eq!(verdict(*rules, code), "", "{code}");
        assert_eq!(verdict(*rules, &code.replace('\n', "\r\n")), "", "{code}");
    }
}

#[test]
fn code_that_is_cut_anywhere_causes_no_panic() {
    for (_, code) in VALID {
        for rules in [Python, Jsx, TypeScript, Go, Rust, Java, Php, Ruby] {
            for (cut, _) in code.char_indices() {
                for part in [&code[..cut], &code[cut..], &format!("{}é", &code[..cut])] {
                    assert!(verdict(rules, part).len() < 100);
                }
            }
        }
    }
}

#[test]
fn each_sort_of_fault_is_named() {
    for (rules, code, expected) in [
        (Python, "a = [b(1]\n", "`(` is never closed"),
        (Python, "a = 'b\nc = 'd'\n", "a string is never closed"),
        (Python, "async def a(b: c)\n  pass\n", "`def` has no `:`"),
        (Python, "a = b +\nc()\n", "no value follows `+`"),
        (Python, "a(b c)\n", NO_SEPARATOR),
        (Python, "if a = 1:\n  b()\n", "a condition has `=` for `==`"),
        (Python, "if a: b\nelse if c: d\n", "`else` has no `:`"),
        (Python, "for a in :\n  b()\n", "no value follows `in`"),
        (Python, "def (a): b\n", "no name follows `def`"),
        (Jsx, "const a = {\n  b: c()\n  d: 1\n}", NO_SEPARATOR),
        (Jsx, "<a b=c\" />", "an attribute lacks its `=`, a quote or a brace"),
        (Php, "<?php a($b $c);", NO_SEPARATOR),
        (Rust, "use a::{B C};", NO_SEPARATOR),
        (Java, "class A { void b() { c()\n d(); } }", "`;` is missing"),
        (Jsx, "a(<b><c></b>)", "`<c>` is never closed"),
        (TypeScript, "let a = ;", "no value follows `=`"),
        (TypeScript, "a([\n'b'\n'c'])", NO_SEPARATOR),
        (Go, "func a() { b() } }", "`}` closes nothing"),
        (Rust, "/* /* */", "a comment is never closed"),
        (Ruby, "def a\n  if b\n    c\nend\n", "`if` is never closed"),
        (Go, "func a() { b.C(d e) }", NO_SEPARATOR),
        (Go, "func a() { if b ! nil {} }", NO_SEPARATOR),
        (Java, "class A { A() { this.b c; } }", NO_SEPARATOR),
        (Php, "<?php function a() string {}", NO_SEPARATOR),
        (Rust, "struct A {\n b: C\n d: E }", NO_SEPARATOR),
        (Jsx, "a({ port 0 })", NO_SEPARATOR),
        (Jsx, "const a () => 1", NO_SEPARATOR),
        (Jsx, "import {\n a\n b } from 'c'", NO_SEPARATOR),
        (Ruby, "def a(b c)\nend\n", NO_SEPARATOR),
        (Ruby, "register :mock Mock\n", NO_SEPARATOR),
        (Rust, "struct A { b Vec<C> }", NO_SEPARATOR),
        (Jsx, "a(() > {})", "`>` stands for `=>`"),
        (Java, "class A { void b(C d E f) {} }", NO_SEPARATOR),
        (Rust, "fn a() { let mut b C::new(); }", NO_SEPARATOR),
        (TypeScript, "function a({ b } Props) {}", NO_SEPARATOR),
        (Python, "data {}\n", NO_SEPARATOR),
        (Php, "<?php use A\\B\nuse C;", "`;` is missing"),
        (Java, "class A { void b() { c = d\n} }", "`;` is missing"),
        (Rust, "use std:io;", "`:` stands for `::`"),
        (Rust, "a(\"b, \"\\n\");", "`\\` is outside a string"),
        (Jsx, "a(/b', c)\n", "a regular expression is never closed"),
        (Jsx, "<a b={c />", "`{` is never closed"),
        (Python, "token Token()\nb(token)\n", NO_SEPARATOR),
        (Python, "def a(*b **c): pass\n", NO_SEPARATOR),
        (Python, "a = {'b': 'c' 'd': 1}\n", "a dictionary lacks a `:` or a comma"),
        (Python, "a = f'b}'\n", "`}` closes nothing"),
        (Jsx, "<a b={{ c: 1 d: 2 }} />", NO_SEPARATOR),
        (Jsx, "it('a' () => {})", NO_SEPARATOR),
        (TypeScript, "interface A { b? string }", "`?` has no `:`"),
        (TypeScript, "switch (a) {\ncase 1\nreturn }", "`case` has no `:`"),
        (Go, "func a() {\n b, c : d()\n}", "`:` stands for `:=`"),
        (Go, "func a() {\n if b = 0 {\n}\n}", "a condition has `=` for `==`"),
        (Go, "var a = B{\n c: 1\n d: 2,\n}", NO_SEPARATOR),
        (Rust, "fn a() { match b {\n C::D > 1,\n} }", "`>` stands for `=>`"),
        (Rust, "fn a() { b('c', '>); }", "a character is never closed"),
        (Php, "<?php $a = Level:Debug;", "`:` stands for `::`"),
        (Php, "<?php declare(strict_types1);", "`declare` has no `=`"),
        (Ruby, "a = %i[b c.freeze\n", "a list of words is never closed"),
        (Ruby, "it 'a do\n  b 'c\\n'\nend\n", "a string is never closed"),
        (Java, "class A { char b = '\\u005c''; }", "unsure"),
        (Ruby, "a = 4\nputs a /2 + (a /3)\n", "unsure"),
        (Jsx, "<Foo<\"a>b\"> c='d' />", "unsure"),
        (Jsx, "<% if (a) { %>", "unsure"),
        (Php, "<? { ?>", "unsure"),
    ] {
        assert_eq!(verdict(rules, code), expected, "{code}");
    }
    assert_eq!(verdict(TypeScript, &"`${".repeat(10_000)), "unsure");
}
