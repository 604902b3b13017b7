//! Fixes are tested before they are offered.

use serde_json::json;
use support::lsp::fixes::{Calls, fix_line, in_rounds};
use support::lsp::{Client, range};
use support::model::ModelServer;
use support::project::Project;
use support::scripts::*;

const EMPTY_TEST: &str =
    "from cart import total\n\n\ndef test_empty():\n    assert total([]) == 0\n";
const TWO_TEST: &str =
    "from cart import total\n\n\ndef test_two():\n    assert total([1, 2]) == 3\n";
const CART: [(&str, &str); 2] = [("cart.py", FAULTY), ("tests/test_empty.py", EMPTY_TEST)];

fn mend() -> Calls {
    vec![edit("cart.py", FAULT, "sum(prices)")]
}

fn mend_wrongly() -> Calls {
    vec![edit("cart.py", FAULT, "prices[0] + sum(prices[1:])")]
}

fn trusted(files: &[(&str, &str)], rounds: Vec<Calls>) -> (Project, ModelServer) {
    let model = in_rounds(rounds);
    let project = reviewed_by(&model, files);
    assert_has(&project.run(&["trust"]).stdout, &["Test runners"]);
    (project, model)
}

fn fixing(project: &Project) -> Client {
    let mut client = Client::start(project);
    client.open("cart.py", &project.read("cart.py"));
    fix_line(&mut client, "cart.py", 1);
    client
}

#[test]
fn pytest_catches_a_wrong_first_fix_and_the_second_is_offered() {
    let second = vec![
        edit("cart.py", "prices[0] + sum(prices[1:])", "sum(prices)"),
        create("tests/test_two.py", TWO_TEST),
    ];
    let model = in_rounds(vec![mend_wrongly(), second]);
    let project = reviewed_by(&model, &CART);
    let mut client = Client::start_rich(&project);
    client.open("cart.py", FAULTY);
    fix_line(&mut client, "cart.py", 1);
    assert_has(&client.answer(&["Allow once"]), &["Run this command?\n    pytest -q"]);

    let preview = client.asked("secondlook/preview");
    assert_has(&all_sent(&model), &["Your edits did not pass", "test_empty", "IndexError"]);
    assert_has(
        preview["params"]["summary"].as_str().unwrap(),
        &[
            "Attempt 2.\npytest: all 2 tests passed.",
            "Without the fix, tests.test_two.test_two failed.",
        ],
    );
    assert_eq!(
        (project.git(&["status", "--porcelain", "--ignored"]).as_str(), client.text("cart.py")),
        ("", FAULTY)
    );
    client.reply(&preview, &json!({"accepted": true}));
    client.message("changed cart.py, tests/test_two.py. pytest: all 2 tests passed");
    assert_eq!((client.text("cart.py"), client.text("tests/test_two.py")), (SOUND, TWO_TEST));
    assert!(client.sent("secondlook/ask").is_empty());
}

#[test]
fn pytest_failures_that_stay_end_the_fix_after_two_retries() {
    let fiddle = |n: usize| vec![edit("cart.py", "def total", &format!("# {n}\ndef total"))];
    let (project, model) = trusted(&CART, vec![mend_wrongly(), fiddle(1), fiddle(2), mend()]);
    let mut client = fixing(&project);
    assert_has(&client.told("not fixed"), &["nothing was changed", "test_empty", "IndexError"]);
    assert_eq!((model.requests().len(), client.text("cart.py")), (6, FAULTY));
}

#[test]
fn pytest_failures_from_before_are_not_blamed_on_the_fix() {
    let old = [
        ("tests/test_old.py", "def test_old():\n    assert False\n"),
        ("tests/test_lost.py", "import lost\n"),
    ];
    let (project, model) = trusted(&[&CART[..], &old].concat(), vec![mend()]);
    let mut client = fixing(&project);
    let said = client.told("changed cart.py");
    assert_has(
        &said,
        &[
            "pytest: 1 test passed.",
            "test_lost, tests.test_old.test_old did not pass before either",
        ],
    );
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn pytest_shows_up_a_new_test_that_proves_nothing_and_one_that_fails() {
    let idle = create("tests/test_more.py", "def test_more():\n    assert True\n");
    let (project, _model) = trusted(&CART, vec![[mend(), vec![idle]].concat()]);
    fixing(&project).message("The edited tests pass without the fix too.");

    let failing = create("tests/test_more.py", "def test_more():\n    assert False\n");
    let (project, _model) = trusted(&CART, vec![[mend(), vec![failing]].concat()]);
    assert_has(&fixing(&project).told("not fixed"), &["test_more"]);
}

#[test]
fn pytest_sees_unsaved_buffers() {
    let (project, _model) = trusted(&CART, vec![mend()]);
    let mut client = Client::start(&project);
    client.open("tests/test_unsaved.py", TWO_TEST);
    fix_line(&mut client, "cart.py", 1);
    client.message("all 2 tests passed");
}

#[test]
fn pytest_runs_the_related_files_of_a_large_suite_first() {
    let names: Vec<_> = (0..11).map(|n| format!("tests/test_other{n}.py")).collect();
    let others = names.iter().map(|name| (name.as_str(), "def test_other():\n    pass\n"));
    let indirect = [
        ("shop.py", "from cart import *\n"),
        ("tests/test_shop.py", "import shop\n\ndef test_one():\n    assert shop.total([1]) == 1\n"),
    ];
    let files: Vec<_> = others.chain(CART).chain(indirect).collect();
    let model = in_rounds(vec![mend()]);
    let project = reviewed_by(&model, &files);
    let mut client = Client::start_rich(&project);
    fix_line(&mut client, "cart.py", 1);
    let question = client.answer(&["Allow once"]);
    assert_has(&question, &["REPORT ./tests/test_empty.py ./tests/test_shop.py\n    pytest -q"]);
    assert_has(client.decide(false)["summary"].as_str().unwrap(), &["all 13 tests passed"]);
}

#[test]
fn pytest_is_stopped_at_the_time_cap_and_the_fix_says_so() {
    let endless =
        ("tests/test_endless.py", "import time\n\ndef test_endless():\n    time.sleep(600)\n");
    let (project, _model) = trusted(&[CART[0], endless], vec![mend()]);
    project.user_settings("[fix]\nverify_seconds = 1\n");
    let said = fixing(&project).told("changed cart.py");
    assert_has(&said, &["Not run to the end in 1 s"]);
    assert_lacks(&said, &["passed"]);
}

#[test]
fn pytest_is_not_run_without_a_yes_or_when_only_checks_are_wanted() {
    let model = in_rounds(vec![mend_wrongly()]);
    let project = reviewed_by(&model, &CART);
    let mut client = fixing(&project);
    assert_has(
        &client.told("changed cart.py"),
        &["Nothing was run: pytest needs a yes, or `secondlook trust`"],
    );
    assert_has(&client.asked("window/showMessageRequest").to_string(), &["pytest -q"]);
    drop(client);

    project.run(&["trust"]);
    project.user_settings("[fix]\nverify = \"checks\"\n");
    fixing(&project).message("changed cart.py. Nothing was run: `fix.verify` is `checks`.");
    project.user_settings("[exec]\nshell = \"off\"\n");
    fixing(&project).message("changed cart.py. Nothing was run: the settings do not allow it.");
}

#[test]
fn pytest_is_always_allowed_until_trust_is_revoked() {
    let model = in_rounds(vec![mend()]);
    let project = reviewed_by(&model, &CART);
    let start = || {
        let mut client = Client::start_rich(&project);
        fix_line(&mut client, "cart.py", 1);
        client
    };
    let summary =
        |client: &mut Client| client.decide(false)["summary"].as_str().unwrap().to_owned();
    let mut client = start();
    client.answer(&["Always allow here"]);
    assert_has(&summary(&mut client), &["1 test passed"]);
    assert_has(&summary(&mut start()), &["1 test passed"]);
    project.run(&["trust", "--revoke"]);
    let mut client = start();
    client.answer(&[]);
    assert_has(&summary(&mut client), &["Nothing was run"]);
}

#[test]
fn pytest_failure_that_is_being_fixed_has_to_pass() {
    let idle = vec![edit("cart.py", "def total", "# Adds up.\ndef total")];
    let (project, model) = trusted(&[CART[0], ("tests/test_two.py", TWO_TEST)], vec![idle, mend()]);
    let mut client = Client::start(&project);
    client.open("tests/test_two.py", TWO_TEST);
    client.pick("tests/test_two.py", 0, "Run this file's tests");
    client.message("1 failed");
    client.diagnostics_on("tests/test_two.py", &[4]);
    client.pick("tests/test_two.py", 4, "Fix this");
    client.message("tests.test_two.test_two now passes.");
    client.diagnostics_on("tests/test_two.py", &[]);
    assert_eq!(model.requests().len(), 4);
}

#[test]
fn pytest_may_fail_a_test_that_was_asked_for_but_must_load_it() {
    let rounds = vec![
        vec![create("tests/test_two.py", "import carts\n")],
        vec![edit("tests/test_two.py", "import carts\n", TWO_TEST)],
    ];
    let (project, model) = trusted(&CART, rounds);
    let mut client = Client::start(&project);
    client.command("writeTest", &json!({"uri": client.uri("cart.py"), "range": range(0, 0, 2, 0)}));
    let said = client.told("changed tests/test_two.py");
    assert_has(
        &said,
        &["The new tests.test_two.test_two fails on the code as it is (assert 2 == 3)."],
    );
    assert_has(
        &all_sent(&model),
        &["You are adding a test", "selected lines 1 to 2", "No module named 'carts'"],
    );
}

#[test]
fn pytest_also_guards_the_terminals_fix() {
    let model = in_rounds(vec![
        mend_wrongly(),
        vec![edit("cart.py", "prices[0] + sum(prices[1:])", "sum(prices)")],
    ]);
    let project = reviewed_by(&model, &CART);
    let report = project.run(&["fix", "--error", "too low", "--yes", "--output", "json"]).json(0);
    assert_eq!(report["verification"][0], "pytest: 1 test passed, which is the whole suite.");
    assert_eq!(project.read("cart.py"), SOUND);
}

#[test]
fn code_that_does_not_parse_or_breaks_a_caller_goes_back_to_the_agent() {
    let model = in_rounds(vec![
        vec![edit("cart.py", FAULT, "sum(prices")],
        vec![edit("cart.py", "):\n    return sum(prices", ", tax):\n    return sum(prices) + tax")],
        vec![edit("cart.py", ", tax", ""), edit("cart.py", " + tax", "")],
    ]);
    let project = reviewed_by(
        &model,
        &[CART[0], ("shop.py", "from cart import total\n\nprint(total([1]))\n")],
    );
    let mut client = fixing(&project);
    assert_eq!(
        client.told("changed cart.py"),
        "secondlook: changed cart.py. Nothing was run: there is no test file for cart.py. Attempt 3."
    );
    assert_has(&all_sent(&model), &["cart.py:2: Syntax error", "shop.py:3: "]);
    assert_eq!(client.text("cart.py"), SOUND);
}

#[test]
fn ruff_formats_a_fix_only_in_a_file_that_was_formatted() {
    let untidy = "x   = 1\n";
    let calls = vec![edit("cart.py", FAULT, "sum( prices )"), edit("rates.py", "1", "( 2 )")];
    let (project, _model) =
        trusted(&[CART[0], ("rates.py", untidy), ("ruff.toml", "")], vec![calls]);
    let mut client = fixing(&project);
    let said = client.told("changed cart.py, rates.py");
    assert_has(
        &said,
        &["No test was run", "Formatted with ruff. rates.py was not formatted before"],
    );
    assert_eq!((client.text("cart.py"), client.text("rates.py")), (SOUND, "x   = ( 2 )\n"));
}

#[test]
fn cargo_rebuilds_for_each_attempt_and_leaves_no_output() {
    let library = "pub fn total(prices: &[u32]) -> u32 {\n    prices.iter().skip(1).sum()\n}\n\n\
        #[test]\nfn empty() {\n    assert_eq!(total(&[]), 0);\n}\n";
    let files = [
        (
            "Cargo.toml",
            "[package]\nname = \"cart\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n",
        ),
        (".gitignore", "/target\n"),
        ("src/lib.rs", library),
    ];
    let model = in_rounds(vec![
        vec![edit("src/lib.rs", ".skip(1).sum()", ".total()")],
        vec![edit("src/lib.rs", ".total()", ".sum()")],
    ]);
    let mut project = reviewed_by(&model, &files);
    project.use_rust();
    project.run(&["trust"]);
    let mut client = Client::start(&project);
    fix_line(&mut client, "src/lib.rs", 1);
    client.message("changed src/lib.rs. cargo: 1 test passed, which is the whole suite.");
    assert_has(&all_sent(&model), &["no method named `total`"]);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

/// What `secondlook fix` says of these rounds.
fn said_of(files: &[(&str, &str)], rounds: Vec<Calls>) -> String {
    let model = in_rounds(rounds);
    let run =
        reviewed_by(&model, files).run(&["fix", "--error", "It is wrong.", "--yes", "--dry-run"]);
    run.stderr
}

#[test]
fn pytest_notices_a_deleted_module_an_early_exit_and_a_removed_test() {
    let delete = (
        "apply_patch",
        json!({"patch": "*** Begin Patch\n*** Delete File: data/rate.json\n*** End Patch"}),
    );
    let reader = ("tests/test_rate.py", "def test_rate():\n    open('data/rate.json')\n");
    assert_has(
        &said_of(&[("data/rate.json", "1\n"), reader], vec![vec![delete]]),
        &["did not pass", "test_rate"],
    );

    let exit = edit("cart.py", "def total", "import os\nos._exit(0)\ndef total");
    assert_has(&said_of(&CART, vec![vec![exit]]), &["did not pass", "runs no test"]);

    let files = [CART[0], CART[1], ("tests/test_two.py", TWO_TEST)];
    let removal = vec![edit("tests/test_empty.py", "test_empty", "check_empty")];
    let said = said_of(&files, vec![mend_wrongly(), removal]);
    assert_has(&said, &["test_empty passed before, and did not run with the edit."]);
}

#[test]
fn pytest_failure_cannot_be_fixed_by_renaming_and_one_fix_can_mend_two() {
    let both = format!("{TWO_TEST}\n\ndef test_one():\n    assert total([1]) == 1\n");
    let failing = |rounds| {
        let (project, model) = trusted(&[CART[0], ("test_two.py", &both)], rounds);
        let mut client = Client::start(&project);
        client.open("test_two.py", &both);
        client.pick("test_two.py", 0, "Run this file's tests");
        client.message("2 failed");
        client.diagnostics_on("test_two.py", &[4, 8]);
        (client, project, model)
    };
    let (mut client, _project, _model) =
        failing(vec![vec![edit("test_two.py", "test_one", "check_one")]]);
    client.pick("test_two.py", 8, "Fix this");
    client.message("test_two.test_one has to pass");

    let (mut client, _project, model) = failing(vec![mend()]);
    client.pick("test_two.py", 8, "Fix all");
    client.message("An earlier fix made it pass.");
    client.diagnostics_on("test_two.py", &[]);
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn go_test_that_a_broken_build_hid_is_not_blamed_on_the_fix() {
    let files = [
        ("go.mod", "module cart\n\ngo 1.21\n"),
        ("cart.go", "package cart\n\nfunc One() int {\n\treturn missing\n}\n"),
        (
            "cart_test.go",
            "package cart\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) {\n\tt.Fatal(One())\n}\n",
        ),
    ];
    let model = in_rounds(vec![vec![edit("cart.go", "missing", "1")]]);
    let project = reviewed_by(&model, &files);
    project.user_settings("[fix]\nverify_seconds = 600\n");
    let report =
        project.run(&["fix", "--error", "It is wrong.", "--yes", "--output", "json"]).json(0);
    assert_eq!(
        report["verification"][0],
        "cart.TestOld failed, and could not be run without the edit."
    );
}

#[test]
fn jest_does_not_excuse_a_new_failure_by_an_old_one_of_the_same_name() {
    let failing = "require('./a');\ntest('works', () => expect(1).toBe(2));\n";
    let files =
        [("package.json", r#"{"jest": {}}"#), ("a.js", "exports.a = 1;\n"), ("a.test.js", failing)];
    let said = said_of(&files, vec![vec![edit("a.js", "1", "2"), create("b.test.js", failing)]]);
    assert_has(&said, &["did not pass", "FAILED works at b.test.js"]);
}
