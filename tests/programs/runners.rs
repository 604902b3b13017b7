//! `run_tests` on the real runners, inside the sandbox.

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

pub const PYTHON: [(&str, &str); 2] = [
    ("cart.py", FAULTY),
    (
        "tests/test_cart.py",
        "import pytest\nfrom cart import total\n\ndef test_empty():\n    assert total([]) == 0\n\n\
         def test_two():\n    prices = [1, 2]\n    assert total(prices) == 3\n\n\
         @pytest.mark.skip\ndef test_later():\n    pass\n",
    ),
];
const SCRIPT_TESTS: &str = "test('empty', () => expect(total([])).toBe(0));\n\
    test('two (small)', () => {\n  expect(total([1, 2])).toBe(3);\n});\ntest.skip('later', () => {});\n";

/// Each project has one test that passes, one that fails and one that is skipped.
#[track_caller]
fn check(mcp: &mut Mcp, arguments: Value, name: &str, place: &str, assertion: &[&str]) {
    let report = mcp.ok("run_tests", arguments.clone());
    assert_eq!(summary(&report), "failed 1 1 1", "{report}");
    let failure = &report["failures"][0];
    assert_eq!(
        (
            failure["name"].as_str().unwrap(),
            format!("{}:{}", failure["file"].as_str().unwrap(), failure["line"])
        ),
        (name, place.to_owned())
    );
    assert_has(failure["assertion"].as_str().unwrap(), assertion);
    if report["runner"] != "tests.command" {
        assert_eq!(mcp.ok("run_tests", with(arguments.clone(), "filter", name))["failed"], 1);
    }
    let report = mcp.ok("run_tests", with(arguments, "filter", "mpty"));
    assert_eq!(
        (&report["status"], &report["passed"], &report["failed"]),
        (&json!("passed"), &json!(1), &json!(0)),
        "{report}"
    );
}

fn summary(report: &Value) -> String {
    format!(
        "{} {} {} {}",
        report["status"].as_str().unwrap(),
        report["passed"],
        report["failed"],
        report["skipped"]
    )
}

#[test]
fn pytest_names_the_failing_assertion_and_leaves_no_litter() {
    let project = Project::with(&PYTHON);
    let mut mcp = Mcp::start(&project, &[]);
    check(
        &mut mcp,
        json!({}),
        "tests.test_cart.test_two",
        "tests/test_cart.py:9",
        &["assert 2 == 3"],
    );
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
    assert_eq!(mcp.ok("run_tests", json!({"filter": "absent"}))["status"], "no_tests");

    project.write("cart.py", "import absent_module\n");
    let report = mcp.ok("run_tests", json!({"path": "cart.py"}));
    assert_eq!(
        (&report["status"], &report["failures"][0]["line"]),
        (&json!("failed"), &json!(2)),
        "{report}"
    );
    assert_has(
        &report["failures"][0]["assertion"].to_string(),
        &["No module named 'absent_module'"],
    );
}

#[test]
fn pytest_runs_from_the_nearest_package_of_a_monorepo() {
    let project = Project::with(&[
        ("my shop/pyproject.toml", ""),
        ("my shop/cart.py", PYTHON[0].1),
        ("my shop/tests/test_cart.py", PYTHON[1].1),
        ("web/package.json", r#"{"devDependencies": {"jest": "*"}}"#),
    ]);
    let mut mcp = Mcp::start(&project, &[]);
    let arguments = json!({"path": "my shop/tests/test_cart.py"});
    check(&mut mcp, arguments, "tests.test_cart.test_two", "my shop/tests/test_cart.py:9", &[]);
    assert_has(&mcp.fails("run_tests", json!({}), "NOT_FOUND").to_string(), &["my shop, web"]);
    mcp.fails("run_tests", json!({"path": "absent.py"}), "NOT_FOUND");
    mcp.fails("run_tests", json!({"path": "../home"}), "PATH_OUTSIDE_WORKSPACE");
    mcp.fails("run_tests", json!({"runner": "make"}), "INVALID_ARGUMENT");
}

#[test]
fn pytest_that_hangs_is_ended() {
    let project =
        Project::with(&[("test_slow.py", "import time\ndef test_slow():\n    time.sleep(600)\n")]);
    project.user_settings("[limits]\nanalyzer_seconds = 1\n");
    assert_eq!(Mcp::start(&project, &[]).ok("run_tests", json!({}))["status"], "timeout");
}

#[test]
fn pytest_as_a_configured_command_needs_trust() {
    let project = Project::with(&[("cart.py", FAULTY), ("checks.py", PYTHON[1].1)]);
    project.write(
        ".secondlook/config.toml",
        "[tests]\ncommand = ['pytest', 'checks.py', '--junitxml={junit}', '-k{filter}']\n",
    );
    Mcp::start(&project, &[]).fails("run_tests", json!({}), "NOT_FOUND");
    check(
        &mut Mcp::start(&project, &["--trust-repo"]),
        json!({}),
        "checks.test_two",
        "checks.py:9",
        &["assert 2 == 3"],
    );
}

#[test]
fn a_command_with_no_report_is_judged_by_its_exit() {
    let project =
        Project::with(&[("check", "echo \"the sum of $1 is wrong\"; test \"$1\" = ./check\n")]);
    project.user_settings("[tests]\ncommand = ['sh', 'check', '{path}']\n");
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(mcp.ok("run_tests", json!({"path": "check"}))["status"], "passed");
    let report = mcp.ok("run_tests", json!({"path": "README.md"}));
    assert_eq!(
        (&report["status"], &report["output"]),
        (&json!("failed"), &json!("the sum of ./README.md is wrong"))
    );
    assert_has(
        &Mcp::start(&project, &["--shell=off"]).call("run_tests", json!({})).to_string(),
        &["error"],
    );
}

#[test]
fn cargo_tests_a_member_of_a_workspace() {
    let code = "pub fn total(prices: &[u32]) -> u32 {\n    prices.iter().skip(1).sum()\n}\n\
        #[test]\nfn empty() {\n    assert_eq!(total(&[]), 0);\n}\n\
        #[test]\nfn two() {\n    assert_eq!(total(&[1, 2]), 3);\n}\n#[test]\n#[ignore]\nfn later() {}\n";
    let mut project = Project::with(&[
        ("Cargo.toml", "[workspace]\nmembers = ['cart']\nresolver = '2'\n"),
        ("cart/Cargo.toml", "[package]\nname = 'cart'\nversion = '0.1.0'\nedition = '2021'\n"),
        ("cart/src/lib.rs", code),
    ]);
    project.use_rust();
    let mut mcp = Mcp::start(&project, &[]);
    check(
        &mut mcp,
        json!({"path": "cart/src/lib.rs"}),
        "two",
        "cart/src/lib.rs:10",
        &["left: 2", "right: 3"],
    );
    project.write("cart/src/lib.rs", "fn broken() -> u32 { absent }\n");
    let report = mcp.ok("run_tests", json!({}));
    assert_eq!(summary(&report), "error 0 0 0");
    assert_has(report["output"].as_str().unwrap(), &["cannot find value `absent`"]);
}

#[test]
fn go_names_the_failing_subtest() {
    let tests = "package cart\n\nimport \"testing\"\n\nfunc TestEmpty(t *testing.T) {}\n\
        func TestTotal(t *testing.T) {\n\tt.Run(\"two\", func(t *testing.T) { t.Log(1)\n\t\tt.Errorf(\"got %d, want 3\", 2)\n\t})\n}\n\
        func TestLater(t *testing.T) { t.Skip() }\n";
    let project =
        Project::with(&[("go.mod", "module shop\n\ngo 1.21\n"), ("cart/cart_test.go", tests)]);
    let mut mcp = Mcp::start(&project, &[]);
    check(
        &mut mcp,
        json!({}),
        "shop/cart.TestTotal/two",
        "cart/cart_test.go:8",
        &["got 2, want 3"],
    );
    project.write("cart/cart.go", "package cart\n\nvar total = absent\n");
    let report = mcp.ok("run_tests", json!({"path": "cart/cart.go"}));
    assert_has(&report["failures"].to_string(), &["undefined: absent", "\"line\":3"]);
}

#[test]
fn jest_runs_the_tests_that_import_a_file() {
    let project = Project::with(&[
        ("package.json", r#"{"devDependencies": {"jest": "*"}}"#),
        (
            "src/cart.js",
            "exports.total = (prices) => prices.slice(1).reduce((a, b) => a + b, 0);\n",
        ),
        ("src/cart.test.js", &format!("const {{ total }} = require('./cart');\n{SCRIPT_TESTS}")),
        ("other/broken.test.js", "require('./absent');\n"),
    ]);
    let mut mcp = Mcp::start(&project, &[]);
    check(
        &mut mcp,
        json!({"path": "src/cart.js"}),
        "two (small)",
        "src/cart.test.js:4",
        &["Expected: 3", "Received: 2"],
    );
    assert_eq!(mcp.ok("run_tests", json!({"path": "src", "filter": "two (s"}))["failed"], 1);
    assert_has(
        &mcp.ok("run_tests", json!({"path": "other"}))["failures"].to_string(),
        &["Cannot find module", "other/broken.test.js"],
    );
}

#[test]
fn vitest_runs_the_tests_that_import_a_file() {
    let project = Project::with(&[
        ("package.json", r#"{"type": "module"}"#),
        ("vitest.config.js", "export default { test: { globals: true } };\n"),
        (
            "cart.js",
            "export const total = (prices) => prices.slice(1).reduce((a, b) => a + b, 0);\n",
        ),
        ("cart.test.js", &format!("import {{ total }} from './cart.js';\n{SCRIPT_TESTS}")),
        ("broken.test.js", "test('broken', () => expect(1).toBe(2));\n"),
    ]);
    check(
        &mut Mcp::start(&project, &[]),
        json!({"path": "cart.js"}),
        "two (small)",
        "cart.test.js:4",
        &["expected 2 to be 3"],
    );
}

#[test]
fn phpunit_names_the_failing_assertion() {
    let tests = "<?php\nclass CartTest extends PHPUnit\\Framework\\TestCase {\n\
        function testEmpty(): void { $this->assertSame(0, array_sum([])); }\n\
        function testTwo(): void {\n$this->assertSame(3, array_sum([2]));\n}\n\
        function testLater(): void { $this->markTestSkipped(); }\n}\n";
    let project = Project::with(&[
        (
            "phpunit.xml",
            "<phpunit><testsuites><testsuite name='all'><directory>tests</directory></testsuite></testsuites></phpunit>",
        ),
        ("tests/CartTest.php", tests),
    ]);
    project.use_php();
    check(
        &mut Mcp::start(&project, &[]),
        json!({}),
        "CartTest.testTwo",
        "tests/CartTest.php:5",
        &["2 is identical to 3"],
    );
}

#[test]
fn pytest_and_jest_name_what_they_leave_out() {
    let project = Project::with(&[
        ("pyproject.toml", "[tool.ruff]\n"),
        ("app/testing.py", ""),
        ("test_a.py", "def test_a():\n    pass\n"),
        ("package.json", r#"{"scripts": {"test": "jest --config web/own.json"}}"#),
        ("web/own.json", r#"{"testMatch": ["**/*.it.js"]}"#),
        ("web/a.it.js", "test('a', () => expect(1).toBe(2));\n"),
    ]);
    let mut mcp = Mcp::start(&project, &[]);
    let report = mcp.ok("run_tests", json!({}));
    assert_eq!(summary(&report), "passed 1 0 0");
    assert_has(&report["warnings"].to_string(), &["jest's tests were not run"]);
    let report = mcp.ok("run_tests", json!({"path": "web"}));
    assert_eq!((summary(&report).as_str(), &report["warnings"]), ("failed 0 1 0", &json!([])));
    assert_eq!(summary(&mcp.ok("run_tests", json!({"path": "app/testing.py"}))), "passed 1 0 0");
}

#[test]
fn pytest_and_cargo_do_not_pass_when_they_are_broken_off() {
    let mut project = Project::with(&[
        (
            "test_a.py",
            "import pytest\ndef test_a():\n    pass\ndef test_b():\n    pytest.exit('no db', returncode=0)\n",
        ),
        ("Cargo.toml", "[package]\nname = 'top'\n[workspace]\nmembers = ['part']\n"),
        ("src/lib.rs", "#[test]\nfn a() {}\n"),
        ("part/Cargo.toml", "[package]\nname = 'part'\n"),
        ("part/src/lib.rs", "#[test]\nfn b() { std::process::exit(0) }\n"),
    ]);
    project.use_rust();
    let mut mcp = Mcp::start(&project, &[]);
    for runner in ["pytest", "cargo"] {
        let report = mcp.ok("run_tests", json!({"runner": runner}));
        assert_eq!(
            (summary(&report).as_str(), &report["failures"][0]["name"]),
            ("failed 1 1 0", &json!("(the test program)")),
            "{report}"
        );
    }
}
