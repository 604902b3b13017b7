//! `secondlook eval` on fix cases, judged by the real `python3`.

use serde_json::json;
use support::eval::{eval, evaluator, statuses};
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::scripts::{
    FAULT, FAULTY, SOUND, all_sent, assert_has, assert_lacks, calling, edit, is_finder, results,
    submit,
};

/// [`obedient`] edits the code as `problem` says.
fn fix_case(project: &Project, id: &str, problem: &str) {
    let manifest = format!(
        "kind = 'fix'\ntitle = 'The hidden title'\nlanguage = 'python'\nproblem = '{problem}'\n\
         fixed = ['python3', 'check_fixed.py']\nkept = ['python3', 'check_kept.py']\n"
    );
    for (path, content) in [
        ("case.toml", manifest.as_str()),
        ("before/cart.py", FAULTY),
        ("solution/cart.py", SOUND),
        ("tests/check_fixed.py", "from cart import total\nassert total([2, 3]) == 5\n"),
        ("tests/check_kept.py", "from cart import total\nassert total([]) == 0, 'an empty cart'\n"),
    ] {
        project.write(&format!("cases/{id}/{path}"), content);
    }
}

fn amend(project: &Project, path: &str, old: &str, new: &str) {
    project.write(path, project.read(path).replace(old, new));
}

/// Puts the code between `«` and `»` in the fault's place.
fn obedient() -> ModelServer {
    ModelServer::chat(|seen| match seen.prompt.split(['«', '»']).nth(1) {
        _ if is_finder(seen) => submit(&[]),
        Some("fail") => Answer::error(400, "not today"),
        Some(code) if seen.turn == 0 => Answer::calls(vec![edit("cart.py", FAULT, code)]),
        _ => Answer::text("That is all."),
    })
}

#[test]
fn the_cases_tests_judge_each_fix() {
    let server = obedient();
    let project = evaluator(&server);
    fix_case(&project, "breaks", "«prices[0] + sum(prices[1:])»");
    fix_case(&project, "idles", "It is wrong.");
    fix_case(&project, "misses", "«sum(prices[2:])»");
    fix_case(&project, "works", "«sum(prices)»");
    let report = eval(&project, &["cases", "--yes"]).json(1);
    assert_eq!(
        statuses(&report),
        ["breaks: regressed", "idles: not_fixed", "misses: not_fixed", "works: fixed"]
    );
    assert_eq!(
        report["totals"]["fix"],
        json!({"runs": 4, "fixed": 1, "regressions": 1, "fix_rate": 0.25, "regression_rate": 0.25})
    );
    let broken = &report["runs"][0]["fix"];
    assert_eq!(broken["tests"]["fixed"], json!({"passed": true, "output": null}));
    assert_has(broken["tests"]["kept"]["output"].as_str().unwrap(), &["IndexError"]);
    assert_has(broken["patch"].as_str().unwrap(), &["+    return prices[0] + sum"]);
    assert_eq!(project.read("cases/works/before/cart.py"), FAULTY);

    let run = project.run(&["eval", "cases/idles", "cases/works", "--yes"]);
    assert_eq!(run.code, 0);
    assert_has(&run.stdout, &["idles  not fixed", "no edit", "50.0% (1/2) fixed, 0 regressions"]);
}

#[test]
fn a_model_that_cannot_be_reached_is_an_error_and_not_a_miss() {
    let server = obedient();
    let project = evaluator(&server);
    fix_case(&project, "a", "«fail»");
    let report = eval(&project, &["cases", "--yes"]).json(2);
    assert_eq!(statuses(&report), ["a: error"]);
    assert_eq!(report["totals"]["fix"]["fix_rate"], json!(null));
}

#[test]
fn a_fix_that_never_returns_fails_its_tests() {
    let server = obedient();
    let project = evaluator(&server);
    fix_case(&project, "a", "«__import__(\"time\").sleep(600) if prices else 0»");
    let report = eval(&project, &["cases", "--yes", "--test-seconds", "5"]).json(0);
    assert_eq!(statuses(&report), ["a: not_fixed"]);
    assert_has(&report["runs"][0]["fix"].to_string(), &["over 5 s", "--test-seconds"]);
}

#[test]
fn without_approval_no_command_runs_but_the_reviews_do() {
    let server = obedient();
    let project = evaluator(&server);
    fix_case(&project, "fix", "«sum(prices)»");
    let marker = project.root.join("ran");
    project.write("cases/fix/tests/check_fixed.py", format!("open('{}', 'w')", marker.display()));
    project.write("cases/review/case.toml", "kind = 'review'\ntitle = 't'\nlanguage = 'python'");
    project.write("cases/review/after/cart.py", SOUND);
    let report = eval(&project, &["cases"]).json(5);
    assert_eq!(statuses(&report), ["fix: skipped", "review: reviewed"]);
    assert_has(report["error"].as_str().unwrap(), &["in the sandbox", "--yes"]);
    project.user_settings("exec.sandbox = 'off'\n");
    assert_has(eval(&project, &["cases/fix"]).json(5)["error"].as_str().unwrap(), &["no sandbox"]);
    assert!(!marker.exists() && server.requests().iter().all(is_finder));

    // Only with the sandbox off does an approved command reach outside its case.
    for (sandbox, reaches_outside) in [("auto", false), ("off", true)] {
        project.user_settings(&format!("exec.sandbox = '{sandbox}'\n"));
        eval(&project, &["cases/fix", "--yes"]);
        assert_eq!(marker.exists(), reaches_outside);
    }
}

#[test]
fn nothing_is_spent_on_a_case_that_cannot_judge() {
    let server = obedient();
    let project = evaluator(&server);
    for id in ["absent", "fails", "passes"] {
        fix_case(&project, id, "«sum(prices)»");
    }
    amend(&project, "cases/absent/case.toml", "kept = ['python3'", "kept = ['no-such-python'");
    amend(&project, "cases/fails/tests/check_kept.py", "== 0", "== 1");
    amend(&project, "cases/passes/tests/check_fixed.py", "== 5", "== 3");
    let report = eval(&project, &["cases", "--yes"]).json(2);
    assert_eq!(statuses(&report), ["absent: skipped", "fails: error", "passes: error"]);
    let reason = |run: usize| report["runs"][run]["reason"].as_str().unwrap();
    assert_has(reason(0), &["`no-such-python` is not installed"]);
    assert_has(reason(1), &["`kept` fails before", "an empty cart"]);
    assert_has(reason(2), &["`fixed` passes before"]);
    assert_has(&eval(&project, &["cases/absent"]).error(), &["every case was skipped"]);
    assert!(server.requests().is_empty());
}

#[test]
fn the_fixer_sees_neither_the_tests_nor_the_solution() {
    let server = calling(vec![
        ("list_files", json!({})),
        ("search_text", json!({"query": "total"})),
        ("git_diff", json!({})),
    ]);
    let project = evaluator(&server);
    fix_case(&project, "telltale", "It is wrong.");
    eval(&project, &["cases", "--yes"]).json(0);
    assert_has(&results(&server)[1], &["def total"]);
    let secrets = ["telltale", "hidden title", "case.toml", "check_", "pycache", "solution/"];
    assert_lacks(&all_sent(&server), &secrets);
}
