//! A proof's test runs alone under each real runner, and one that says nothing of the code's
//! behaviour proves nothing.

use support::proofs::Proving;
use support::scripts::{FAULT, FAULTY, SOUND, assert_has, claim, with};

const PYTEST: &str = "tests/test_proof.py";
const FAILING_PYTEST: &str = "def test_other():\n    assert False\n";
const SOUND_JS: &str = "exports.total = function (a, b) {\n  return a + b;\n};\n";
/// Left open by a test that fails, it would keep the runner from exiting.
const OPEN_TIMER: &str = "const timer = setInterval(() => {}, 1000);";

fn python() -> Proving {
    let files = [("cart.py", SOUND), ("tests/test_other.py", FAILING_PYTEST)];
    Proving::new(&files, &[("cart.py", FAULTY)], claim("cart.py", 2, FAULT))
}

/// A project in which `source` adds where it is committed, and subtracts now.
fn subtracting(path: &str, source: &str, others: &[(&str, &str)]) -> Proving {
    let line = source.lines().position(|line| line.contains(" + ")).unwrap();
    let faulty = source.replace(" + ", " - ");
    let fault = claim(path, line + 1, faulty.lines().nth(line).unwrap().trim());
    Proving::new(&[&[(path, source)], others].concat(), &[(path, &faulty)], fault)
}

fn pytest(body: &str) -> String {
    format!("import cart\n\ndef test_total():\n    {}\n", body.replace('\n', "\n    "))
}

#[test]
fn pytest_runs_the_test_alone() {
    let shop = python();
    let test = pytest("assert cart.total([1, 2]) == 3");
    let command = shop.assert_shown(PYTEST, &test, "proven", "assert 2 == 3");
    assert_eq!(command, "PYTHONPATH=. pytest ./tests/test_proof.py");
    shop.assert_inconclusive(PYTEST, "import absent\ndef test_a(): pass\n", "cannot load");
    let crashing = pytest("cart.total([1]) or __import__('os')._exit(3)");
    assert_eq!(shop.proof(PYTEST, &crashing)["status"], "proven");
    let skipped = pytest("__import__('pytest').skip()");
    shop.assert_inconclusive(PYTEST, &skipped, "skipped");
}

#[test]
fn pytest_cannot_pass_a_gate_because_the_test_could_not_run() {
    let gate = |path: &str, content: &str, test: &str| {
        let shop = python();
        shop.project.write(path, content);
        shop.write_test(PYTEST, test);
        shop.project.review(&["--fail-on=proven", "--yes"]).error()
    };
    let unloadable = "import absent\ndef test_a(): pass\n";
    assert_has(
        &gate("tests/test_other.py", unloadable, unloadable),
        &["test_other.py cannot load"],
    );
    let fair = pytest("assert cart.total([1, 2]) == 3");
    let deselecting = "[pytest]\naddopts = -k other\n";
    assert_has(&gate("pytest.ini", deselecting, &fair), &["cannot load after the change"]);
}

#[test]
fn python_that_reads_the_source_proves_nothing_however_it_gets_at_it() {
    let shop =
        Proving::new(&[("cart.py", SOUND)], &[("cart.py", FAULTY)], claim("cart.py", 2, FAULT));
    let start = "import cart, ast\nname = 'cart' + '.py'\ntext = open(name).read()\n";
    for (rest, words) in [
        ("cart.total([1])\nassert '1:' not in text", "reads the source"),
        ("cart.total([1])\nassert 'sum(prices)' in text", "reads the source"),
        (
            "cart.total([1])\nassert '    return sum(prices)' in text.splitlines()",
            "reads the source",
        ),
        ("assert 'Slice' not in ast.dump(ast.parse(text)), text", "without running"),
    ] {
        shop.assert_inconclusive("check.py", &format!("{start}{rest}\n"), words);
    }
    let script = "import cart\nassert cart.total([1, 2]) == 3, 'too low'\n";
    let command = shop.assert_shown("check.py", script, "proven", "AssertionError: too low");
    assert_eq!(command, "PYTHONPATH=. python3 ./check.py");
}

#[test]
fn python_reproduces_a_fault_in_new_code_only_by_calling_it() {
    let added = format!("{SOUND}\ndef mean(prices):\n    return total(prices) / 2\n");
    let fault = claim("cart.py", 5, "total(prices) / 2");
    let shop = Proving::new(&[("cart.py", SOUND)], &[("cart.py", &added)], fault);
    for start in ["from cart import mean", "import cart\nmean = cart.mean"] {
        let test = format!("{start}\nassert mean([3]) == 3, 'halved'\n");
        shop.assert_shown("check.py", &test, "reproduced", "halved");
    }
    for (rest, words) in [
        ("mean([3])\nassert False", "whatever the code does"),
        ("import time\nassert not time.time(), time.time()", "without running"),
        ("assert mean([2]) == expected", "mistake of its own"),
        ("import absent", "cannot load"),
    ] {
        shop.assert_inconclusive("check.py", &format!("from cart import mean\n{rest}\n"), words);
    }
    shop.assert_inconclusive(
        "check.py",
        "import cart\nassert cart.total([1]) == 2\n",
        "both sides",
    );
}

#[test]
fn python_takes_neither_a_new_helper_nor_a_new_message_for_code_that_the_base_lacks() {
    let old = "def total(prices):\n    raise KeyError('prices not found')\n";
    let new = old.replace("not found", "are missing");
    let changes = [("cart.py", &*new), ("tests/helper.py", "")];
    let shop = Proving::new(&[("cart.py", old)], &changes, claim("cart.py", 2, "raise KeyError"));
    for start in ["", "import helper\n"] {
        let test = format!("{start}import cart\ncart.total([])\n");
        shop.assert_inconclusive("tests/check.py", &test, "both sides");
    }
}

#[test]
fn python_with_a_constant_in_src_is_proven_only_by_loading_it() {
    let files = [("pyproject.toml", ""), ("src/shop/__init__.py", "LIMIT = 1 + 1\n")];
    let shop = subtracting(files[1].0, files[1].1, &files[..1]);
    shop.assert_shown("check.py", "import shop\nassert shop.LIMIT == 2, 'low'\n", "proven", "low");
    let reading = "import ast, glob\ntree = ast.parse(open(glob.glob('src/*/*')[0]).read())\n\
                   assert 'Add' in ast.dump(tree)\n";
    shop.assert_inconclusive("check.py", reading, "without running");
}

#[test]
fn unittest_proves_in_a_file_with_a_mark_and_crlf_and_keeps_the_test_with_the_fix() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let test = |name: &str, prices: &str| {
        format!(
            "import unittest, cart\n\nclass Cart(unittest.TestCase):\n    def test_{name}(self):\n        \
             self.assertEqual(cart.total({prices}), sum({prices}))\n"
        )
    };
    let files = [("cart.py", &*saved(SOUND)), ("tests/test_cart.py", &test("empty", "[]"))];
    let fault = with(claim("cart.py", 2, FAULT), "replacement", "sum(list(prices))");
    let shop = Proving::new(&files, &[("cart.py", &saved(FAULTY))], fault);
    shop.assert_shown(PYTEST, &test("two", "[1, 2]"), "proven", "2 != 3");
    let report =
        shop.project.run(&["fix", "--all", "--with-test", "--yes", "--output=json"]).json(0);
    assert_has(
        &report["verification"].to_string(),
        &["test_proof.py, now passes", "unittest: 1 test"],
    );
    assert_eq!(shop.project.read(PYTEST), test("two", "[1, 2]"));
}

#[test]
fn node_runs_a_test_or_a_script_from_its_package() {
    let manifest = ("web/package.json", r#"{"scripts": {"test": "node --test"}}"#);
    let shop = subtracting("web/cart.js", SOUND_JS, &[manifest]);
    let check = "require('node:assert').equal(require('./cart').total(1, 2), 3);\n";
    let test = format!(
        "const {{ test }} = require('node:test');\ntest('adds', () => {{\n  {OPEN_TIMER}\n  {check}  clearInterval(timer);\n}});\n"
    );
    let command = shop.assert_shown("web/sum.test.js", &test, "proven", "-1 == 3");
    assert_eq!(command, "cd ./web && node --test-force-exit --test ./sum.test.js");
    shop.assert_shown("web/check.js", check, "proven", "-1 == 3");
    let reading = "require('node:assert').ok(`${require('./cart').total}`.includes('a + b'));\n";
    shop.assert_inconclusive("web/check.js", reading, "reads the source");
}

#[test]
fn node_runs_a_script_where_only_a_plugins_name_suggests_a_runner() {
    let manifest =
        r#"{"scripts": {"test": "tap"}, "devDependencies": {"tap-mocha-reporter": "*"}}"#;
    let source = "exports.total = (a, b) => a + b;\n";
    let mut shop = subtracting("cart.js", source, &[("package.json", manifest)]);
    let folders = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    let folders = folders.into_iter().filter(|folder| !folder.join("mocha").exists());
    shop.project.set_env("PATH", std::env::join_paths(folders).unwrap().to_str().unwrap());
    let check = "require('assert').equal(require('./cart').total(1, 2), 3);\n";
    assert_eq!(shop.proof("check.js", check)["status"], "proven");
    let reading = "require('assert').ok(String(require('./cart').total).includes('a + b'));\n";
    shop.assert_inconclusive("check.js", reading, "without running");
}

#[test]
fn mocha_counts_only_the_test_although_its_settings_add_others() {
    let others = [
        ("package.json", r#"{"scripts": {"test": "mocha --no-exit"}}"#),
        (".mocharc.json", r#"{"spec": "test/other.js"}"#),
        ("test/other.js", "it('is broken', () => { throw new Error('always'); });\n"),
    ];
    let test = &format!(
        "{OPEN_TIMER}\nit('adds', () => require('assert').equal(require('../cart').total(1, 2), 3));\n"
    );
    subtracting("cart.js", SOUND_JS, &others).assert_shown(
        "test/sum.js",
        test,
        "proven",
        "-1 == 3",
    );
}

#[test]
fn jest_proves() {
    let manifest = ("package.json", r#"{"devDependencies": {"jest": "*"}}"#);
    let test = "test('adds', () => expect(require('./cart').total(1, 2)).toBe(3));\n";
    let shop = subtracting("cart.js", SOUND_JS, &[manifest]);
    shop.assert_shown("sum.test.js", test, "proven", "Received: -1");
}

#[test]
fn vitest_proves() {
    let source = "export function total(a: number, b: number) {\n  return a + b;\n}\n";
    let manifest = ("package.json", r#"{"scripts": {"test": "vitest --globals"}}"#);
    let test =
        "import { total } from './cart';\ntest('adds', () => expect(total(1, 2)).toBe(3));\n";
    let shop = subtracting("cart.ts", source, &[manifest]);
    shop.assert_shown("sum.test.ts", test, "proven", "expected -1 to be 3");
}

#[test]
fn phpunit_proves() {
    let source = "<?php\nfunction total($a, $b) {\n    return $a + $b;\n}\n";
    let shop = subtracting("cart.php", source, &[("phpunit.xml", "<phpunit/>")]);
    shop.project.use_php();
    let test = "<?php\nrequire 'cart.php';\nclass SumTest extends PHPUnit\\Framework\\TestCase {\n    \
                function testSum(): void { $this->assertSame(3, total(1, 2)); }\n}\n";
    shop.assert_shown("tests/SumTest.php", test, "proven", "-1 is identical to 3");
}

#[test]
fn go_runs_only_the_new_files_tests() {
    let source = "package cart\n\nfunc total(a, b int) int {\n\treturn a + b\n}\n";
    let test = |name: &str, condition: &str| {
        format!(
            "package cart\n\nimport \"testing\"\n\nfunc Test{name}(t *testing.T) {{\n\t\
             if {condition} {{\n\t\tt.Fatal(\"{name} is wrong\")\n\t}}\n}}\n"
        )
    };
    let others =
        [("go.mod", "module shop\n\ngo 1.21\n"), ("cart/other_test.go", &test("Other", "true"))];
    let shop = subtracting("cart/cart.go", source, &others);
    shop.write_test("cart/sum_test.go", &test("Sum", "total(1, 2) != 3"));
    let proof = shop.project.review(&["--prove", "--yes", "--no-analyzers"]).json(0)["findings"][0]
        ["proof"]
        .take();
    assert_eq!(proof["status"], "proven", "{proof:#}");
    assert_eq!(proof["command"], "go test -count=1 -run='^(TestSum)$' ./cart");
}

#[test]
fn cargo_builds_each_side_anew_and_reaches_private_code() {
    let source = "pub fn total(a: i8, b: i8) -> i8 {\n    add(a, b)\n}\n\nfn add(a: i8, b: i8) -> i8 {\n    a + b\n}\n";
    let manifest = "[package]\nname = \"cart\"\nedition = \"2021\"\n[lib]\ndoctest = false\n";
    let others = [("Cargo.toml", manifest), (".gitignore", "target\nCargo.lock\n")];
    let mut shop = subtracting("src/lib.rs", source, &others);
    shop.project.use_rust();
    let test = "#[test]\nfn adds() {\n    assert_eq!(cart::total(1, 2), 3);\n}\n";
    assert_eq!(shop.proof("tests/sum.rs", test)["status"], "proven");
    let module =
        format!("#[cfg(test)]\nmod sum {{\n{}}}\n", test.replace("cart::total", "super::add"));
    shop.assert_shown("src/lib.rs", &module, "proven", "left: -1");
}
