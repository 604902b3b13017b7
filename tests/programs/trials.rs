//! A fix meets the project's whole suite, under its real runner, and says how much of it ran.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use support::lsp::fixes::Calls;
use support::model::ModelServer;
use support::project::{Project, Run, tools};
use support::sandbox::in_each_sandbox;
use support::scripts::*;

const SCRIPT: &str = "exports.total = (prices) => prices.reduce((a, b) => a + b, 0);\n";
const NODE_TEST: &str =
    "const { test } = require('node:test');\nconst assert = require('node:assert');\n";

fn fix(project: &mut Project, calls: Calls) -> Run {
    let model: ModelServer = calling(calls);
    model.configure(project);
    project.run(&["fix", "--error", "It is wrong.", "--yes", "--dry-run", "--output=json"])
}

/// The lines of a fix that is offered.
#[track_caller]
fn offered(project: &mut Project, calls: Calls) -> Value {
    fix(project, calls).json(0)["verification"].clone()
}

/// A right edit to `path` is offered with this one line, and a wrong one is refused for this test.
#[track_caller]
fn tells_right_from_wrong(project: &mut Project, path: &str, line: &str, test: &str) {
    assert_eq!(offered(project, vec![edit(path, "a + b", "b + a")]), json!([line]));
    assert_has(&fix(project, vec![edit(path, "a + b", "a - b")]).error(), &["did not pass", test]);
}

/// More test files than are run whole at once, none of which is related to `cart.py`.
fn large_python_suite() -> Project {
    let project = Project::with(&[
        ("cart.py", "def total(a, b):\n    return a + b\n"),
        (
            "tests/test_cart.py",
            "import cart\n\ndef test_zero():\n    assert cart.total(0, 0) == 0\n",
        ),
    ]);
    for number in 0..10 {
        project.write(&format!("tests/test_other{number}.py"), "def test_other():\n    pass\n");
    }
    project
}

#[test]
fn pytest_refuses_a_fix_that_only_an_unrelated_test_catches() {
    let mut project = large_python_suite();
    project.write("shop.py", "from cart import total as add\n");
    project.write(
        "tests/test_shop.py",
        "import shop\n\ndef test_add():\n    assert shop.add(1, 2) == 3\n",
    );
    tells_right_from_wrong(&mut project, "cart.py", "pytest: all 12 tests passed.", "test_add");

    project.write("tests/test_cart.py", "import cart, absent\n");
    assert_has(&fix(&mut project, vec![edit("cart.py", "a + b", "a - b")]).error(), &["test_add"]);
}

#[test]
fn pytest_says_how_far_it_got_when_time_runs_out() {
    let mut project = large_python_suite();
    project.write("tests/test_other3.py", "import time\n\ndef test_slow():\n    time.sleep(600)\n");
    project.user_settings("[fix]\nverify_seconds = 12\n");
    assert_eq!(
        offered(&mut project, vec![edit("cart.py", "a + b", "b + a")]),
        json!([
            "Not run to the end in 12 s, which is `fix.verify_seconds`: the rest of pytest.",
            "pytest: 4 tests passed in 4 of 11 test files; time ran out.",
        ])
    );
}

#[test]
fn pytest_names_a_flaky_test_and_still_blames_one_that_needs_the_others() {
    let mut project = large_python_suite();
    let flaky = "import pathlib\n\ndef test_luck():\n    mark = pathlib.Path.home() / 'mark'\n    \
                 was_there = mark.exists()\n    mark.unlink() if was_there else mark.touch()\n    assert was_there\n";
    project.write("tests/test_other0.py", flaky);
    assert_eq!(
        offered(&mut project, vec![edit("cart.py", "a + b", "b + a")]),
        json!([
            "Flaky: tests.test_other0.test_luck both failed and passed on the same code.",
            "pytest: 10 of all 11 tests passed.",
        ])
    );

    project.write(
        "tests/test_other0.py",
        "import os\n\ndef test_clean():\n    assert 'USED' not in os.environ\n",
    );
    let leak =
        edit("cart.py", "    return", "    __import__('os').environ['USED'] = '1'\n    return");
    assert_has(&fix(&mut project, vec![leak]).error(), &["did not pass", "test_clean"]);
}

#[test]
fn unittest_runs_without_pytest_and_finds_a_helper_beside_the_tests() {
    let test = "import unittest, cart, helper\n\nclass Cart(unittest.TestCase):\n    \
                def test_two(self):\n        self.assertEqual(cart.total(1, 2), helper.THREE)\n\n    \
                def test_zero(self):\n        \"\"\"Nothing adds up.\"\"\"\n        self.assertEqual(cart.total(0, 0), 0)\n\n    \
                @unittest.skip('later')\n    def test_later(self):\n        pass\n";
    let mut project = Project::with(&[
        ("cart.py", "def total(a, b):\n    return a + b\n"),
        ("tests/helper.py", "THREE = 3\n"),
        ("tests/testcart.py", test),
    ]);
    let line = "unittest: all 2 tests passed; 1 skipped.";
    tells_right_from_wrong(&mut project, "cart.py", line, "test_two at tests/testcart.py:5");
}

#[test]
fn node_runs_the_files_that_use_its_runner_and_no_helper() {
    let test = format!(
        "{NODE_TEST}const {{ total }} = require('../cart');\ntest('total', async (t) => {{\n  \
         await t.test('two', () => assert.equal(total([1, 2]), 3));\n}});\ntest.skip('later');\n"
    );
    in_each_sandbox(|_| {
        let mut project = Project::with(&[
            ("package.json", r#"{"scripts": {"test": "npm run unit", "unit": "borp"}}"#),
            ("cart.js", SCRIPT),
            ("test/cart.test.js", &test),
            ("test/helper.js", "require('node:test');\nthrow new Error('I am no test');\n"),
        ]);
        let line = "node: all 2 tests passed; 1 skipped.";
        tells_right_from_wrong(&mut project, "cart.js", line, "total two at test/cart.test.js:5");
    });
}

#[test]
fn node_tests_a_workspaces_dependants_with_the_edit() {
    let test = |name: &str, check: &str| {
        format!("{NODE_TEST}test('{name}', () => assert.equal(require('cart').total{check}));\n")
    };
    in_each_sandbox(|_| {
        let mut project = Project::with(&[
            (".gitignore", "node_modules\n"),
            ("package.json", r#"{"workspaces": ["packages/*"]}"#),
            (
                "packages/cart/package.json",
                r#"{"name": "cart", "scripts": {"test": "node --test"}}"#,
            ),
            ("packages/cart/index.js", SCRIPT),
            ("packages/cart/index.test.js", &test("empty", "([]), 0")),
            ("packages/shop/package.json", r#"{"dependencies": {"cart": "*"}}"#),
            ("packages/shop/shop.test.js", &test("pays", "([1, 2]), 3")),
        ]);
        std::fs::create_dir(project.root.join("node_modules")).unwrap();
        symlink("../packages/cart", project.root.join("node_modules/cart")).unwrap();
        let wrong = edit("packages/cart/index.js", "a + b", "a - b");
        assert_has(&fix(&mut project, vec![wrong]).error(), &["FAILED pays at packages/shop"]);
    });
}

#[test]
fn node_is_followed_by_the_scripts_other_steps_and_tests_an_edit_to_data() {
    let test =
        format!("{NODE_TEST}test('rate', () => assert.equal(require('./data/rate.json'), 2));\n");
    let mut project = Project::with(&[
        (
            "package.json",
            r#"{"scripts": {"test": "node --test", "posttest": "node 'smoke run.js'"}}"#,
        ),
        ("data/rate.json", "2\n"),
        ("rate.test.js", &test),
        ("cart.js", SCRIPT),
        ("smoke run.js", "require('node:assert').equal(require('./cart').total([1, 2]), 3);\n"),
    ]);
    assert_has(
        &fix(&mut project, vec![edit("data/rate.json", "2", "3")]).error(),
        &["FAILED rate"],
    );
    assert_has(
        &fix(&mut project, vec![edit("cart.js", "a + b", "a - b")]).error(),
        &["rest of npm test"],
    );
    assert_eq!(
        offered(&mut project, vec![edit("cart.js", "a + b", "b + a")]),
        json!(["node: 1 test passed, which is the whole suite.", "the rest of npm test passed."])
    );
}

#[test]
fn node_blames_an_edit_that_makes_a_steady_test_flaky() {
    let test = format!(
        "{NODE_TEST}test('two', () => assert.equal(require('./cart').total([1, 2]), 3));\n"
    );
    let mut project = Project::with(&[("cart.js", SCRIPT), ("cart.test.js", &test)]);
    let every_other = "const fs = require('fs'), count = process.env.HOME + '/count';\n\
                       fs.appendFileSync(count, 'x');\nconst start = fs.statSync(count).size % 2;\nexports";
    let calls = vec![edit("cart.js", "exports", every_other), edit("cart.js", ", 0)", ", start)")];
    assert_has(&fix(&mut project, calls).error(), &["did not pass", "FAILED two"]);
}

#[test]
fn pytest_collects_what_its_settings_name_and_a_file_that_skips_itself_is_named() {
    let mut project = Project::with(&[
        ("pytest.ini", "[pytest]\r\naddopts = --doctest-modules\r\n"),
        (
            "cart.py",
            "def total(a, b):\n    '''\n    >>> total(1, 2)\n    3\n    '''\n    return a + b\n",
        ),
    ]);
    assert_has(
        &fix(&mut project, vec![edit("cart.py", "a + b", "a - b")]).error(),
        &["cart.total"],
    );

    let test = "import pytest\ncart = pytest.importorskip('cart')\n\ndef test_two():\n    pass\n";
    let other = "def test_other():\n    pass\n";
    let mut project =
        Project::with(&[("cart.py", SOUND), ("test_cart.py", test), ("test_other.py", other)]);
    let lines = offered(&mut project, vec![edit("cart.py", "def ", "import absent\ndef ")]);
    assert_eq!(lines[0], "test_cart.test_two passed before, and did not run with the edit.");
}

#[test]
fn node_that_hangs_only_with_the_edit_is_refused() {
    let test = format!("{NODE_TEST}test('two', () => require('./cart').total([1, 2]));\n");
    let mut project = Project::with(&[("cart.js", SCRIPT), ("cart.test.js", &test)]);
    project.user_settings("[fix]\nverify_seconds = 9\n");
    let endless =
        edit("cart.js", "a + b", "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)");
    assert_has(&fix(&mut project, vec![endless]).error(), &["With the edit node hangs"]);
}

#[test]
fn mocha_starts_as_the_packages_script_says() {
    let test = "const { total } = require('../cart');\ndescribe('total', () => {\n  \
                it('adds', () => check.equal(total([1, 2]), Number(process.env.SUM)));\n  it('waits');\n  it('is there', () => {});\n});\n";
    let mut project = Project::with(&[
        (
            "package.json",
            r#"{"scripts": {"test": "SUM=3 mocha -r ./setup.js --reporter dot --bail spec"}}"#,
        ),
        ("setup.js", "global.check = require('node:assert');\n"),
        ("cart.js", SCRIPT),
        ("spec/cart.js", test),
    ]);
    let line = "mocha: all 2 tests passed; 1 skipped.";
    tells_right_from_wrong(&mut project, "cart.js", line, "total adds at spec/cart.js:3");

    project.write("setup.js", "require('absent-package');\n");
    let lines = offered(&mut project, vec![edit("cart.js", "a + b", "b + a")]);
    assert_has(
        lines[0].as_str().unwrap(),
        &["Not run: mocha cannot start", "project's", "Cannot find module 'absent-package'"],
    );
    let log = lines[1]
        .as_str()
        .unwrap()
        .trim_start_matches("Its whole output is in ")
        .trim_end_matches('.');
    assert_has(&std::fs::read_to_string(log).unwrap(), &["absent-package", "    at "]);
}

#[test]
fn npm_test_is_the_last_resort_and_builds_first() {
    in_each_sandbox(|_| {
        let mut project = Project::with(&[
            (".gitignore", "dist\n"),
            (
                "package.json",
                r#"{"scripts": {"build": "cp cart.js dist", "test": "npm run build && node --test"}}"#,
            ),
            ("cart.js", SCRIPT),
            (
                "cart.test.js",
                &format!("{NODE_TEST}assert.equal(require('./dist/cart').total([1, 2]), 3);\n"),
            ),
        ]);
        project.write("dist/cart.js", SCRIPT);
        tells_right_from_wrong(
            &mut project,
            "cart.js",
            "`npm test` passed.",
            "With the edit, `npm test` fails",
        );
        assert_eq!(project.read("dist/cart.js"), SCRIPT);
    });
}

#[test]
fn composer_test_autoloads_the_edited_class() {
    let manifest = r#"{"autoload": {"psr-4": {"": "src"}}, "scripts": {"test": "@php check.php"}}"#;
    in_each_sandbox(|_| {
        let mut project = Project::with(&[
            (".gitignore", "vendor\n"),
            ("composer.json", manifest),
            (
                "src/Cart.php",
                "<?php\nclass Cart { const a = 1, b = 2, TOTAL = self::a + self::b; }\n",
            ),
            (
                "check.php",
                "<?php\nrequire 'vendor/autoload.php';\nexit(Cart::TOTAL == 3 ? 0 : 1);\n",
            ),
        ]);
        project.use_php();
        assert_eq!(Run::of(project.command("composer").arg("dump-autoload"), "").code, 0);
        let wrong = fix(&mut project, vec![edit("src/Cart.php", "a + ", "a - ")]);
        assert_has(&wrong.error(), &["With the edit, `composer test` fails"]);
    });
}

#[test]
fn a_composer_package_whose_program_finds_the_autoloader_by_itself_loads_the_edited_class() {
    let manifest = r#"{"autoload": {"psr-4": {"": "src"}},
        "scripts": {"test": "@php vendor/maker/runner/bin/run"}}"#;
    let program = "<?php\nrequire dirname(__DIR__, 4) . '/vendor/autoload.php';\n\
                   require __DIR__ . '/../src/check.php';\n";
    in_each_sandbox(|_| {
        let mut project = Project::with(&[
            (".gitignore", "vendor\n"),
            ("composer.json", manifest),
            ("src/Cart.php", "<?php\nclass Cart { const TOTAL = 1 + 2; }\n"),
        ]);
        project.use_php();
        assert_eq!(Run::of(project.command("composer").arg("dump-autoload"), "").code, 0);
        project.write("vendor/maker/runner/composer.json", r#"{"bin": ["bin/run"]}"#);
        project.write("vendor/maker/runner/bin/run", program);
        project.write("vendor/maker/runner/src/check.php", "<?php\nexit(Cart::TOTAL - 3);\n");
        let wrong = fix(&mut project, vec![edit("src/Cart.php", "1 + ", "2 + ")]);
        assert_has(&wrong.error(), &["With the edit, `composer test` fails"]);
    });
}

#[test]
fn make_test_serves_a_language_with_no_known_runner() {
    let mut project = Project::with(&[
        ("Makefile", "test:\r\n\tsh sum.sh 2>&1 | grep 3\n"),
        ("sum.sh", "a=1 b=2\necho $((a + b))\n"),
    ]);
    tells_right_from_wrong(
        &mut project,
        "sum.sh",
        "`make test` passed.",
        "With the edit, `make test` fails",
    );
}

#[test]
fn vitest_starts_with_its_caches_from_the_root_of_its_projects() {
    let test = "import { test, expect } from 'vitest';\nimport { total } from './cart';\n\
                test('adds', () => expect(total(1, 2)).toBe(3));\n";
    in_each_sandbox(|_| {
        let mut project = Project::with(&[
            (".gitignore", "node_modules\n"),
            ("package.json", r#"{"type": "module", "scripts": {"test": "vitest"}}"#),
            ("vitest.config.ts", "export default { test: { projects: ['packages/*'] } };\n"),
            (
                "packages/cart/package.json",
                r#"{"name": "cart", "scripts": {"test": "vitest run"}}"#,
            ),
            ("packages/cart/cart.ts", "export const total = (a: number, b: number) => a + b;\n"),
            ("packages/cart/cart.test.ts", test),
        ]);
        // As a run by hand leaves it.
        std::fs::create_dir_all(project.root.join("node_modules/.vite-temp")).unwrap();
        project.write("node_modules/.vite/results.json", "{}");
        symlink(
            tools().join("vitest/node_modules/vitest"),
            project.root.join("node_modules/vitest"),
        )
        .unwrap();
        let line = "vitest: 1 test passed, which is the whole suite.";
        assert_eq!(
            offered(&mut project, vec![edit("packages/cart/cart.ts", "a + b", "b + a")]),
            json!([line])
        );
    });
}

#[test]
fn cargo_tests_the_crates_that_use_the_edited_one() {
    let package = |name: &str| {
        format!("[package]\nname = '{name}'\nedition = '2021'\n[lib]\ndoctest = false\n")
    };
    let mut project = Project::with(&[
        (".gitignore", "target\n"),
        ("Cargo.toml", "[workspace]\nmembers = ['cart', 'shop']\nresolver = '2'\n"),
        ("cart/Cargo.toml", &package("cart")),
        (
            "cart/src/lib.rs",
            "pub fn total(a: i8, b: i8) -> i8 {\n    a + b\n}\n#[test]\nfn works() {}\n",
        ),
        ("shop/Cargo.toml", &(package("shop") + "[dependencies]\ncart.path = '../cart'\n")),
        ("shop/src/lib.rs", "#[test]\nfn works() {\n    assert_eq!(cart::total(1, 2), 3);\n}\n"),
    ]);
    project.use_rust();
    let lines = offered(&mut project, vec![edit("cart/src/lib.rs", "a + b", "b + a")]);
    assert_eq!(lines[0], "cargo: all 2 tests passed.");
    let wrong = edit("cart/src/lib.rs", "a + b", "a - b");
    assert_has(&fix(&mut project, vec![wrong]).error(), &["FAILED works at shop/src/lib.rs:3"]);

    project.write("shop/src/lib.rs", "absent!();\n");
    let lines = offered(&mut project, vec![edit("cart/src/lib.rs", "a + b", "b + a")]);
    assert_has(lines[0].as_str().unwrap(), &["Not run: cargo cannot start", "`absent`"]);
    assert_eq!(lines[2], "cargo: 1 test passed.");
    let lines = offered(&mut project, vec![edit("shop/src/lib.rs", "absent", "missing")]);
    assert_has(lines[0].as_str().unwrap(), &["may be the edit's fault", "`missing`"]);
}

#[test]
fn pytest_and_ruff_are_named_by_doctor_and_trust_with_what_is_missing() {
    let project = Project::with(&[
        ("pyproject.toml", "[tool.black]\n"),
        ("test_a.py", "def test_a():\n    pass\n"),
        ("api/composer.json", r#"{"require-dev": {"pestphp/pest": "*"}}"#),
    ]);
    for command in ["doctor", "trust"] {
        let said = project.run(&[command]).stdout;
        assert_has(
            &said,
            &["pytest, in the root", "pest, in api, is not installed", "black, in the root"],
        );
    }
    let bare = Project::with(&[("ruff.toml", ""), ("a.py", "")]);
    assert_has(&bare.run(&["doctor"]).stdout, &["no known runner was found"]);
    assert_has(&bare.run(&["trust"]).stdout, &["Not found: any known test runner."]);
}
