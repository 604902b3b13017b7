//! Proofs with a plain script as the test: permission, the gate, the cache, the verifier and fixes.

use serde_json::{Value, json};
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::proofs::*;
use support::sandbox::in_each_sandbox;
use support::scripts::*;

const TEST: &str = "tests/sum.sh";

fn fault() -> Value {
    claim("total.sh", 2, "$1 - $2")
}

fn shop_with(claim: Value) -> Proving {
    let shop = Proving::new(&[("total.sh", SOUND_SCRIPT)], &[("total.sh", FAULTY_SCRIPT)], claim);
    shop.write_test(TEST, SCRIPT_TEST);
    shop
}

fn shop() -> Proving {
    shop_with(fault())
}

fn faulty(model: &ModelServer) -> Project {
    let project = reviewed_by(model, &[("total.sh", SOUND_SCRIPT)]);
    project.write("total.sh", FAULTY_SCRIPT);
    project
}

/// A verifier that keeps every finding until it sees its proof, and then gives this verdict.
fn judging(mut shop: Proving, verdict_on_proof: Value) -> Proving {
    shop.model = shop.model.verifying(move |seen| {
        if is_about_proof(seen) {
            Answer::call("submit_verdict", verdict_on_proof.clone())
        } else {
            verdict(true, "It holds.")
        }
    });
    shop
}

fn writer_requests(shop: &Proving) -> usize {
    shop.model.requests().iter().filter(|seen| is_proof_writer(seen)).count()
}

#[test]
fn a_test_that_passes_before_and_fails_after_proves_the_finding_and_touches_nothing() {
    in_each_sandbox(|_| {
        let shop = shop();
        let test = format!("echo spoilt >> README.md; touch litter\n{SCRIPT_TEST}");
        let proof = shop.proof(TEST, &test);
        assert_eq!((&proof["status"], &proof["path"]), (&json!("proven"), &json!(TEST)));
        assert_eq!(proof["content"], test);
        assert_eq!(proof["output"], "5 and 2 made 3\nIt exited with code 1.");
        assert_eq!(shop.project.git(&["status", "--short", "--ignored"]), " M total.sh");
    });
}

#[test]
fn each_other_ending_has_its_status() {
    let shop = shop();
    assert_eq!(shop.proof(TEST, "[ $(sh total.sh 5 0) = 5 ]\n")["status"], "not_reproduced");
    shop.assert_inconclusive(TEST, "echo no; exit 1\n", "fails on both sides");
    shop.assert_inconclusive(TEST, "F=total.sh; grep -q + $F\n", "reads the source as text");
    assert_eq!(shop.proof(TEST, "sh total.sh 5 2 | grep -qx 7\n")["status"], "proven");
    let every_other_time = "if rm ~/mark; then exit 0; fi; touch ~/mark; exit 1\n";
    shop.assert_inconclusive(TEST, every_other_time, "flaky");
    // Each run starts from a clean copy.
    assert_eq!(shop.proof(TEST, "[ ! -e mark ] && touch mark\n")["status"], "not_reproduced");
    shop.project.user_settings("[fix]\nverify_seconds = 1\n");
    shop.assert_inconclusive(TEST, "sleep 600\n", "ran out of time");
}

#[test]
fn a_test_cannot_replace_a_file_or_go_where_no_agent_may_write() {
    let shop = shop();
    shop.project.write(".gitignore", "build/\n");
    for (path, words) in [
        ("total.sh", "exists"),
        (".git/hooks/test.sh", "no place for a test"),
        (".github/workflows/test.sh", "no place for a test"),
        ("build/test.sh", "git ignores"),
        ("../test.sh", "no test was written"),
        ("test.unknown", "no known test runner"),
    ] {
        shop.assert_inconclusive(path, SCRIPT_TEST, words);
    }
    let leaking = format!("token={}\n{SCRIPT_TEST}", github_token());
    shop.assert_inconclusive(TEST, &leaking, "looks like a credential");
    assert_eq!(shop.project.read("total.sh"), FAULTY_SCRIPT);
}

#[test]
fn the_agent_tries_a_test_in_a_commit_and_its_edits_count_for_nothing() {
    let model = ModelServer::chat(|seen| match seen.turn {
        _ if is_finder(seen) => submit(&[fault()]),
        0 => Answer::calls(vec![
            create("probe.sh", "echo in the draft\n"),
            ("exec_command", json!({"cmd": "sh probe.sh"})),
            edit("total.sh", "-", "+"),
            ("try_proof", json!({"path": TEST, "content": SCRIPT_TEST})),
        ]),
        _ => Answer::call("submit_proof", json!({"path": TEST})),
    });
    let project = faulty(&model);
    project.commit("Subtract");
    project.write("total.sh", "echo 7\n");
    let report = project.review(&["--commit=HEAD", "--prove", "--yes"]).json(0);
    assert_eq!(report["findings"][0]["proof"]["status"], "proven");
    assert_has(&results(&model).join("\n"), &["in the draft", "Proven", "5 and 2 made 3"]);
    assert_eq!(project.git(&["status", "--short"]), " M total.sh");
}

#[test]
fn a_proven_finding_comes_first_with_its_test_in_every_format() {
    let model = ModelServer::chat(|seen| {
        let other = worded(claim("a.sh", 1, "echo b"), "The letter is wrong", "It prints b.");
        if is_finder(seen) {
            submit(&[other, with(fault(), "severity", "warning")])
        } else if seen.prompt.contains("The letter is wrong") {
            Answer::call("submit_proof", json!({"reason": "It needs a printer."}))
        } else {
            submit_proof(TEST, SCRIPT_TEST)
        }
    });
    let project = faulty(&model);
    project.write("a.sh", "echo b\n");
    let report = project.review(&["--prove", "--yes"]).json(0);
    assert_eq!(places(&report), ["total.sh:2", "a.sh:1"]);
    assert_eq!(
        report["findings"][1]["proof"]["reason"],
        "no test was written (It needs a printer)"
    );
    for format in ["text", "sarif", "github", "gitlab"] {
        let shown = project.run(&["review", "--prove", "--yes", "--output", format]).stdout;
        assert_has(
            &shown,
            &["Proven: a test", "sum=$(sh total.sh 5 2)", "made 3", "sh ./tests/sum.sh"],
        );
        assert!(shown.find("The first price") < shown.find("The letter is wrong"), "{shown}");
    }
    assert_has(
        report["text"].as_str().unwrap(),
        &["1 critical, 1 warning (1 proven, 1 inconclusive)."],
    );
}

#[test]
fn nothing_is_run_or_paid_for_without_permission() {
    let shop = shop();
    let report = shop.project.review(&["--prove"]).json(0);
    let proof = &report["findings"][0]["proof"];
    assert_eq!(proof["status"], "inconclusive");
    assert_has(proof["reason"].as_str().unwrap(), &["not run", "needs a yes", "`review.prove`"]);

    shop.project.write(".secondlook/config.toml", "[review]\nprove = true\n");
    let run = shop.project.review(&["--yes"]);
    assert_has(&run.stderr, &["review.prove"]);
    assert_eq!(run.json(0)["findings"][0]["proof"], Value::Null);
    assert_eq!(writer_requests(&shop), 0);

    assert_has(&shop.project.run(&["trust"]).stdout, &["review.prove", "scripts for proofs"]);
    let report = shop.project.review(&[]).json(0);
    assert_eq!(report["findings"][0]["proof"]["status"], "proven");
}

#[test]
fn the_gate_goes_by_proofs_alone_and_cannot_pass_those_that_were_not_run() {
    let shop = shop();
    let gate =
        |more: &[&str]| shop.project.review(&[&["--fail-on=Proven", "--no-cache"], more].concat());
    assert_eq!(gate(&["--yes"]).json(1)["outcome"], "findings_gate_failed");
    assert_has(&gate(&[]).error(), &["proofs that were not run", "needs a yes"]);
    assert_has(&gate(&["--no-model"]).error(), &["needs a model"]);
    shop.write_test(TEST, "no-such-program\n");
    assert_has(&gate(&["--yes"]).error(), &["proofs that were not run", "no-such-program"]);
    shop.write_test(TEST, "true\n");
    assert_eq!(gate(&["--yes"]).json(0)["verdict"], "needs_changes");
    for settings in ["[exec]\nshell = 'off'\n", "[tools]\nallow = ['read_file']\n"] {
        shop.project.user_settings(settings);
        assert_has(&gate(&["--yes"]).error(), &["proofs that were not run"]);
    }

    let broken = ModelServer::chat(|seen| {
        if is_finder(seen) { submit(&[fault()]) } else { Answer::error(400, "no such tool") }
    });
    let error = faulty(&broken).review(&["--fail-on=proven", "--yes"]).error();
    assert_has(&error, &["proofs that were not run", "no such tool"]);
}

#[test]
fn an_agent_that_gives_up_on_a_test_that_cannot_run_does_not_pass_the_gate() {
    let model = ModelServer::chat(|seen| match seen.turn {
        _ if is_finder(seen) => submit(&[fault()]),
        0 => Answer::call("try_proof", json!({"path": TEST, "content": "no-such-program\n"})),
        _ => Answer::call("submit_proof", json!({"reason": "A program is missing."})),
    });
    let project = faulty(&model);
    for _ in 0..2 {
        let error = project.review(&["--fail-on=proven", "--yes"]).error();
        assert_has(&error, &["proofs that were not run", "no-such-program"]);
    }
}

#[test]
fn a_reason_is_cached_until_something_is_installed() {
    let model = ModelServer::chat(|seen| {
        let reason = json!({"reason": "A package is missing."});
        if is_finder(seen) { submit(&[fault()]) } else { Answer::call("submit_proof", reason) }
    });
    let project = faulty(&model);
    project.write(".git/info/exclude", "node_modules\n");
    project.write("node_modules/other/index.js", "");
    let review = || project.review(&["--prove", "--yes", "total.sh"]).json(0);
    review();
    project.write("other.sh", "true\n");
    assert_eq!(review()["usage"]["requests"], 0);
    project.write("node_modules/sum/index.js", "");
    assert_eq!(review()["usage"]["requests"], 1);
}

#[test]
fn a_difference_that_was_meant_is_dropped_but_only_labelled_under_a_gate() {
    let shop = judging(shop(), json!({"keep": false, "reason": "The message asks for it."}));
    shop.project.commit("Tidy up\n\nThe total is now a difference.");
    let report = shop.project.review(&["--commit=HEAD", "--prove", "--yes"]).json(0);
    assert_eq!((&report["findings"], &report["dropped"]), (&json!([]), &json!(1)));
    assert_has(report["text"].as_str().unwrap(), &["Dropped as meant: The first price"]);
    let asked = shop.model.verifications().pop().unwrap().prompt;
    assert_has(&asked, &["now a difference", SCRIPT_TEST, "It passed.", "5 and 2 made 3"]);

    for gate in ["--fail-on=proven", "--fail-on=critical"] {
        let report = shop.project.review(&["--commit=HEAD", "--prove", "--yes", gate]).json(1);
        let proof = &report["findings"][0]["proof"];
        assert_eq!(proof["status"], "proven");
        assert_has(proof["objection"].as_str().unwrap(), &["meant", "The message asks for it."]);
    }
    let finders = shop.model.requests().into_iter().filter(is_finder);
    let verifiers = shop.model.verifications().into_iter().filter(|seen| !is_about_proof(seen));
    let heard: Vec<_> =
        finders.chain(verifiers).map(|seen| seen.text.contains("Tidy up")).collect();
    assert_eq!(heard, [true, false, true, false]);
}

#[test]
fn a_test_that_the_verifier_faults_costs_the_proof_and_not_the_finding() {
    let shop =
        judging(shop(), json!({"keep": false, "bad_test": true, "reason": "It is about signs."}));
    shop.assert_inconclusive(TEST, SCRIPT_TEST, "It is about signs");
}

#[test]
fn a_proof_is_cached_and_its_test_runs_again_when_other_code_changes() {
    let files = [("total.sh", SOUND_SCRIPT), ("expected", "7\n")];
    let shop = Proving::new(&files, &[("total.sh", FAULTY_SCRIPT)], fault());
    shop.write_test(TEST, "read sum < expected; [ $(sh total.sh 5 2) = $sum ]\n");
    let review = || {
        let run = shop.project.review(&["--prove", "--yes", "total.sh"]);
        let report = run.json(0);
        let status = report["findings"][0]["proof"]["status"].clone();
        (status, run.stderr.contains("on both sides"), report["usage"]["requests"].clone())
    };
    assert_eq!(review(), (json!("proven"), true, json!(4)));
    assert_eq!(review(), (json!("proven"), false, json!(0)));
    shop.project.write("expected", "3\n");
    assert_eq!(review(), (json!("not_reproduced"), true, json!(0)));
}

#[test]
fn prove_tries_one_finding_against_the_base_of_its_review() {
    let shop = shop();
    let id = &ids(&shop.project.review(&[]).json(0))[0];
    shop.project.commit("Subtract");
    assert_has(&shop.project.run(&["prove", id, "--output=json"]).error(), &["needs a yes"]);
    let run = shop.project.run(&["prove", &id.to_uppercase(), "--yes"]);
    assert_eq!(run.code, 0, "{run:?}");
    assert_has(&run.stdout, &["Proven", "5 and 2 made 3", "--with-test"]);
    let report = shop.project.run(&["prove", id, "--yes", "--output=json"]).json(0);
    assert_eq!((&report["proof"]["status"], writer_requests(&shop)), (&json!("proven"), 1));

    shop.project.write("total.sh", SOUND_SCRIPT);
    assert_has(&shop.project.run(&["prove", id, "--output=json"]).error(), &["has changed"]);
    assert_has(&shop.project.run(&["prove", "abc", "--output=json"]).error(), &["`abc`"]);
}

#[test]
fn a_fix_has_to_turn_the_test_green_and_can_keep_it() {
    let shop = shop_with(with(fault(), "replacement", "$2 + $1"));
    let id = &ids(&shop.project.review(&[]).json(0))[0];
    shop.project.run(&["prove", id, "--yes", "--output=json"]).json(0);
    // A review that proves nothing does not lose the proof.
    shop.project.review(&[]).json(0);
    let fix =
        |more: &[&str]| shop.project.run(&[&["fix", id, "--output=json"], more].concat()).json(0);
    assert_has(&fix(&["--dry-run"])["verification"].to_string(), &["tests/sum.sh, was not run"]);
    let report = fix(&["--dry-run", "--yes"]);
    assert_has(&report["verification"].to_string(), &["tests/sum.sh, now passes"]);
    assert_eq!(report["files_changed"], json!(["total.sh"]));

    shop.project.write(TEST, "echo mine\n");
    assert_eq!(
        fix(&["--with-test", "--yes"])["files_changed"],
        json!(["tests/sum_2.sh", "total.sh"])
    );
    assert_eq!(shop.project.read("tests/sum_2.sh"), SCRIPT_TEST);
    assert_eq!(shop.project.read(TEST), "echo mine\n");
}

#[test]
fn a_fix_takes_no_credit_for_a_test_that_passes_without_it() {
    let files = [("total.sh", SOUND_SCRIPT), ("arguments", "5 2\n")];
    let fault = with(fault(), "replacement", "$1-$2");
    let shop = Proving::new(&files, &[("total.sh", FAULTY_SCRIPT)], fault);
    shop.proof(TEST, "[ $(sh total.sh $(cat arguments)) = 7 ]\n");
    shop.project.write("arguments", "7 0\n");
    let report = shop.project.run(&["fix", "--all", "--yes", "--output=json"]).json(0);
    assert_has(&report["verification"].to_string(), &["but does so without the edit too"]);
}

#[test]
fn a_fix_cannot_turn_a_script_green_by_ending_it_early() {
    let fault = with(fault(), "replacement", "$1 - $2)) >/dev/null; exit $((0");
    let shop = Proving::new(&[("total.sh", SOUND_SCRIPT)], &[("total.sh", FAULTY_SCRIPT)], fault);
    let test = "set -- 5 2\n. ./total.sh >sum\nread sum <sum\n[ $sum = 7 ] || exit 1\n";
    assert_eq!(shop.proof(TEST, test)["status"], "proven");
    let mut project = shop.project;
    for name in ["PROVIDER", "MODEL", "BASE_URL", "API_KEY"] {
        project.set_env(&format!("SECONDLOOK_{name}"), "");
    }
    let run = project.run(&["fix", "--all", "--yes", "--output=json"]);
    assert_has(&run.stdout, &["no longer runs to its end"]);
    assert_eq!(project.read("total.sh"), FAULTY_SCRIPT);
}

#[test]
fn a_fix_that_leaves_the_test_red_is_refused_even_if_it_rewrites_the_test() {
    for suggestion in [Value::Null, json!("$1 * $2")] {
        let model = ModelServer::chat(move |seen| match seen.turn {
            _ if is_finder(seen) => submit(&[with(fault(), "replacement", suggestion.clone())]),
            _ if is_proof_writer(seen) => submit_proof(TEST, SCRIPT_TEST),
            0 => Answer::calls(vec![edit("total.sh", "$2", "$2 + 1"), create(TEST, "true\n")]),
            _ => Answer::text("Done."),
        });
        let project = faulty(&model);
        project.review(&["--prove", "--yes"]).json(0);
        let error = project.run(&["fix", "--all", "--yes", "--output=json"]).error();
        assert_has(&error, &["tests/sum.sh, still does not pass"]);
        assert_has(&model.requests().pop().unwrap().prompt, &["sum=$(sh total.sh 5 2)"]);
        assert_eq!(project.read("total.sh"), FAULTY_SCRIPT);
    }
}
