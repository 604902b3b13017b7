//! The second agent, which decides what the author is shown.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use support::latch::Latch;
use support::model::{Answer, KEY, ModelServer};
use support::scripts::*;

fn slow_copy() -> Value {
    worded(claim("cart.py", 2, FAULT), "Copies the whole list", "Long carts need twice the memory.")
}

#[test]
fn a_refuted_finding_is_dropped_and_verbose_says_why() {
    let server = claiming(vec![claim("cart.py", 2, FAULT), slow_copy()]).verifying(|seen| {
        let finding = seen.prompt.split("</finding>").next().unwrap();
        verdict(!finding.contains("Copies"), "No cart is that long.")
    });
    let project = faulty_cart(&server);
    let run = project.review(&[]);
    let report = run.json(0);
    assert_eq!(report["findings"][0]["title"], "The first price is left out");
    assert_eq!((places(&report).len(), &report["dropped"]), (1, &json!(1)));
    assert_lacks(&(run.stdout + &run.stderr), &["Copies"]);
    // The reason is cached with the verdict.
    let verbose = project.run(&["review", "-v"]);
    assert_has(
        &verbose.stderr,
        &["dropped \"Copies the whole list\" (cart.py:2): No cart is that long."],
    );
    assert_has(&verbose.stdout, &["1 finding dropped by the verifier"]);
    assert_eq!(server.verifications().len(), 2);
}

#[test]
fn each_verifier_starts_fresh_sees_the_old_code_and_only_reads() {
    let server = ModelServer::chat(|seen| match seen.turn {
        0 => Answer::call("search_text", json!({"query": "the finder's own hunch"})),
        _ => spot(seen),
    })
    .verifying(|seen| match seen.turn {
        0 => Answer::calls(vec![
            edit("cart.py", FAULT, "0"),
            ("read_file", json!({"path": "README.md"})),
        ]),
        _ => verdict(false, "It was meant."),
    });
    let project = faulty_cart(&server);
    assert_eq!(
        project.review(&["--fail-on=suggestion", "--focus=rounding"]).json(0)["verdict"],
        "lgtm"
    );
    let seen = server.verifications().pop().unwrap();
    assert_has(
        &seen.prompt,
        &["Every total is too low.", "-    return sum(prices)\n2 +", "rounding"],
    );
    assert_lacks(&seen.text, &["hunch"]);
    assert_has(&seen.results[0], &["no tool `edit_file`"]);
    assert_has(&seen.results[1], &["# Sample"]);
    assert_eq!(project.read("cart.py"), FAULTY);
}

#[test]
fn a_finding_stays_when_its_verifier_fails_and_only_that_is_tried_again() {
    for failure in [Answer::error(401, "bad key"), Answer::call("submit_verdict", json!({}))] {
        let server = spotter().verifying(move |_| failure.clone());
        let project = faulty_cart(&server);
        let run = project.review(&[]);
        assert_has(&run.error(), &["not verified"]);
        assert_eq!(run.json(2)["findings"][0]["verified"], false);
        assert_has(
            &project.run(&["review"]).stdout,
            &["first price", "Not verified:", "did not finish"],
        );

        let server = server.verifying(|_| verdict(true, ""));
        assert_eq!(project.review(&[]).json(0)["findings"][0]["verified"], true);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_finding_is_printed_while_another_is_still_being_verified() {
    let latch = Latch::default();
    let held = latch.clone();
    let server = spotter().verifying(move |seen| {
        if seen.prompt.contains("at a.py:2: The first price is left out\n") {
            held.pass();
        }
        verdict(true, "")
    });
    let project = faulty_cart(&server);
    project.write("a.py", FAULTY);
    let mut review = project.spawn(&["review"]);
    let mut lines = BufReader::new(review.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.find(|line| line.contains("-->")).unwrap(), " --> cart.py:2:12");
    latch.open();
    assert_eq!(lines.filter(|line| line.contains("-->")).collect::<Vec<_>>(), [" --> a.py:2:12"]);
    assert!(review.wait().unwrap().success());
}

#[test]
fn the_verifier_can_be_another_model_and_gets_no_key_that_is_not_its_own() {
    let (main, other) =
        (spotter(), spotter().serving("strict").verifying(|_| verdict(false, "No.")));
    let mut project = faulty_cart(&main);
    project.user_settings(&format!("[verifier]\nname = 'strict'\nbase_url = '{}'\n", other.url()));
    assert_has(&project.review(&[]).error(), &["SECONDLOOK_VERIFIER_API_KEY"]);
    assert!(!other.verifications()[0].headers.contains_key("authorization"));

    project.set_env("SECONDLOOK_VERIFIER_API_KEY", KEY);
    assert_eq!(project.review(&[]).json(0)["verdict"], "lgtm");
    assert_eq!((main.verifications().len(), other.requests().len()), (0, 0));
    assert_has(&project.run(&["doctor", "--no-model"]).stdout, &["verifier", "strict"]);
}

#[test]
fn a_verifier_given_by_name_alone_shares_the_endpoint_and_its_key() {
    let server = spotter();
    let run = faulty_cart(&server).review(&["--verifier-model", "small"]);
    assert_has(&run.error(), &["not verified", "model \"small\" not found"]);
    assert_eq!(server.verifications()[0].headers["authorization"], format!("Bearer {KEY}"));
}

#[test]
fn a_repository_cannot_send_findings_to_a_verifier_of_its_own() {
    let (own, theirs) = (spotter(), spotter());
    let project = faulty_cart(&own);
    project.write(".secondlook/config.toml", format!("verifier.base_url = '{}'\n", theirs.url()));
    assert_has(&project.review(&[]).stderr, &["`verifier.base_url`", "secondlook trust"]);
    assert_eq!((own.verifications().len(), theirs.verifications().len()), (1, 0));
}

#[test]
fn verifying_can_be_turned_off() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.user_settings("review.verify = false\n");
    assert_eq!(project.review(&[]).json(0)["findings"][0]["verified"], false);
    assert!(server.verifications().is_empty());
}

#[test]
fn the_verifier_may_correct_the_severity_and_withdraw_the_fix() {
    let correction = json!({"keep": true, "reason": "", "severity": "Warning", "bad_fix": true, "same_as": "none"});
    let server = spotter().verifying(move |_| Answer::call("submit_verdict", correction.clone()));
    let finding = &faulty_cart(&server).review(&["--fail-on=critical"]).json(0)["findings"][0];
    assert_eq!((&finding["severity"], &finding["fix"]), (&json!("warning"), &Value::Null));
}

#[test]
fn a_suggested_fix_that_does_not_apply_or_parse_is_dropped_and_its_finding_kept() {
    for (path, text, quote, replacement, reason) in [
        ("cart.py", FAULTY, FAULT, "sum(prices", "would no longer parse"),
        (
            "cart.c",
            "int f(void) { return 1; }\n",
            "return 1;",
            "return (0;",
            "would no longer parse",
        ),
        ("cart.json", "{\"a\": 1}\n", "\"a\": 1", "\"a\": ", "would no longer parse"),
        ("cart.py", FAULTY, "sum(prices[2:])", "sum(prices)", "not in the code"),
    ] {
        let server = claiming(vec![with(claim(path, 1, quote), "replacement", replacement)]);
        let project = reviewed_by(&server, &[]);
        project.write(path, text);
        let run = project.review(&["-v"]);
        assert_eq!(
            (places(&run.json(0)).len(), &run.json(0)["findings"][0]["fix"]),
            (1, &Value::Null)
        );
        assert_has(&run.stderr, &["dropped the suggested fix", reason]);
    }
}

#[test]
fn findings_with_one_cause_are_merged_at_the_gravest_severity() {
    let at_caller = worded(
        claim("pay.py", 1, "charge(total(cart))"),
        "Charges too little",
        "The total is too low.",
    );
    let claims = vec![with(claim("cart.py", 2, FAULT), "severity", "suggestion"), at_caller];
    let server = claiming(claims)
        .verifying(|seen| same_as(usize::from(seen.prompt.contains("<known>\n1."))));
    let project = faulty_cart(&server);
    project.write("pay.py", "charge(total(cart))\n");
    for _ in ["fresh", "cached"] {
        let report = project.review(&["--fail-on=critical"]).json(1);
        assert_eq!(places(&report), ["cart.py:2"]);
        let related = json!([{"path": "pay.py", "line": 1, "message": "Charges too little"}]);
        assert_eq!(report["findings"][0]["related"], related);
    }
    assert_has(&project.run(&["review"]).stdout, &["also at pay.py:1: Charges too little"]);
    assert_eq!(server.verifications().len(), 2);
}

#[test]
fn a_finding_is_not_lost_with_the_one_that_it_was_merged_into() {
    let server = ModelServer::chat(spot).verifying(|seen| {
        let is_twin = seen.prompt.contains("<known>");
        Answer::call(
            "submit_verdict",
            json!({"keep": !is_twin, "reason": "", "same_as": usize::from(is_twin)}),
        )
    });
    let project = faulty_cart(&server);
    project.write("a.py", FAULTY);
    assert_eq!(places(&project.review(&[]).json(0)), ["a.py:2"]);
    project.write("a.py", SOUND);
    assert_eq!(places(&project.review(&[]).json(0)), ["cart.py:2"]);
}

#[test]
fn wording_decides_on_one_line_unless_the_verifier_does() {
    let reworded = worded(
        claim("cart.py", 2, "prices[1:]"),
        "Skips the first item",
        "The sum comes out too low.",
    );
    let claims =
        vec![claim("cart.py", 2, FAULT), claim("cart.py", 2, FAULT), reworded, slow_copy()];
    let server = claiming(claims);
    let project = faulty_cart(&server);
    assert_eq!(places(&project.review(&[]).json(0)).len(), 2);
    assert_eq!(server.verifications().len(), 3);

    let _server = server.verifying(|_| same_as(0));
    assert_eq!(places(&project.review(&["--no-cache"]).json(0)).len(), 3);
}

#[test]
fn a_second_report_of_a_fault_is_recognised_on_another_line_and_in_other_words() {
    let claims = vec![
        claim("cart.py", 2, FAULT),
        worded(claim("cart.py", 3, "pay(0)"), "Free goods", "Nobody is charged."),
    ];
    let server =
        claiming(claims).verifying(|seen| same_as(usize::from(seen.prompt.contains("<known>"))));
    let project = faulty_cart(&server);
    project.write("cart.py", format!("{FAULTY}pay(0)\n"));
    assert_eq!(places(&project.review(&[]).json(0)), ["cart.py:2"]);
}

#[test]
fn an_equal_title_does_not_tie_a_finding_to_a_refuted_one() {
    let related = json!([{"path": "cart.py", "line": 2, "quote": FAULT, "message": "Alike."}]);
    let elsewhere = with(claim("cart.py", 3, "pay(0)"), "related", related);
    let other_words =
        with(claim("cart.py", 2, FAULT), "message", "Refunds overflow for huge orders.");
    let server = claiming(vec![claim("cart.py", 2, FAULT), elsewhere, other_words]);
    let server = server.verifying(|seen| {
        let is_first = seen.prompt.contains("at cart.py:2: The first price is left out\nEvery");
        Answer::call("submit_verdict", json!({"keep": !is_first, "reason": "", "same_as": null}))
    });
    let project = faulty_cart(&server);
    project.write("cart.py", format!("{FAULTY}pay(0)\n"));
    assert_eq!(places(&project.review(&[]).json(0)), ["cart.py:2", "cart.py:3"]);
}

#[test]
fn a_refuted_twin_does_not_raise_the_severity() {
    let server = claiming(vec![claim("cart.py", 2, FAULT), slow_copy()]).verifying(|seen| {
        let is_twin = seen.prompt.contains("<known>");
        let severity = (!is_twin).then_some("suggestion");
        Answer::call(
            "submit_verdict",
            json!({"keep": !is_twin, "reason": "", "same_as": 1, "severity": severity}),
        )
    });
    assert_eq!(
        faulty_cart(&server).review(&["--fail-on=warning"]).json(0)["verdict"],
        "lgtm_with_notes"
    );
}

#[test]
fn a_finding_that_a_check_has_made_is_shown_once() {
    let server =
        claiming(vec![with(claim("cart.py", 3, "breakpoint()"), "severity", "suggestion")]);
    let server = server.verifying(|_| same_as(1));
    let project = faulty_cart(&server);
    project.write("cart.py", format!("{SOUND}breakpoint()\n"));
    let report = project.review(&[]).json(0);
    assert_eq!(
        (places(&report).len(), &report["findings"][0]["source"]),
        (1, &json!("check/debugger"))
    );
}
