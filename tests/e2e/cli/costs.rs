//! What a review will cost and what it did: `review --dry-run` and `history`.

use serde_json::json;
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::scripts::*;

const PRICES: &str = "model.input_price = 10\nmodel.output_price = 10\n";

fn priced_shop(server: &ModelServer) -> Project {
    let files = [
        ("cart.py", SOUND),
        ("api/pay.py", SOUND),
        ("tax.py", "RATE = 1\n"),
        ("api/REVIEW.md", "Round.\n"),
    ];
    let project = reviewed_by(server, &files);
    project.user_settings(PRICES);
    project.write("cart.py", FAULTY);
    project.write("api/pay.py", FAULTY);
    project
}

#[test]
fn a_dry_run_sends_and_stores_nothing_and_knows_what_is_cached() {
    let server = spotter();
    let project = priced_shop(&server);
    project.write("Cargo.lock", "x\n");
    let text = project.run(&["review", "--dry-run"]).stdout;
    assert_has(
        &text,
        &[
            "api/pay.py, under rules of api/REVIEW.md",
            "cart.py, under no rules",
            "Cargo.lock (lock file)",
            "about $0.",
        ],
    );
    let before = project.review(&["--dry-run", "--fail-on=critical"]).json(0);
    assert_eq!((server.requests().len(), before.get("verdict")), (0, None));
    assert_has(&project.run(&["list"]).stderr, &["no review yet"]);
    assert_eq!(project.run(&["history", "--output=json"]).json(0)["entries"], json!([]));
    assert_eq!(project.run(&["review", "--dry-run", "--output=sarif"]).code, 2);

    project.review(&[]).json(0);
    let sent = server.requests();
    let bytes: usize = sent.iter().map(|seen| seen.body.to_string().len()).sum();
    let tokens = usize::try_from(before["least"]["input_tokens"].as_u64().unwrap()).unwrap();
    assert_eq!(before["least"]["requests"], sent.len());
    assert!((bytes / 6..bytes / 2).contains(&tokens), "{tokens} tokens for {bytes} bytes");

    project.write("cart.py", format!("{FAULTY}# More\n"));
    let after = project.review(&["--dry-run"]).json(0);
    assert_eq!([&after["files"][0]["cached"], &after["files"][1]["cached"]], [true, false]);
    assert_eq!(after["least"]["requests"], 1);
}

#[test]
fn a_review_from_the_cache_costs_nothing_and_one_past_its_budget_says_so() {
    let server = spotter();
    let project = priced_shop(&server);
    let stopped = project.run(&["review", "--budget=0.0001"]);
    assert_eq!(stopped.code, 3);
    assert_has(&stopped.stdout, &["cart.py (budget ended)", "the budget ended before"]);
    assert_lacks(&stopped.stdout, &["review failed", "did not finish cart.py"]);
    project.review(&[]).json(0);
    let usage = project.review(&[]).json(0)["usage"].take();
    assert_eq!((&usage["requests"], &usage["estimated_cost_usd"]), (&json!(0), &json!(0.0)));
}

#[test]
fn the_history_has_what_was_read_dropped_and_paid_and_no_credential() {
    let server = ModelServer::chat(|seen| match seen.turn {
        0 => Answer::call("read_file", json!({"path": "tax.py"})).with_usage(900, 100),
        _ => spot(seen).with_usage(900, 100),
    });
    let server = server.verifying(|seen| {
        let reason = format!("The first is a header. {}", github_token());
        verdict(seen.prompt.contains("<finding>\ncritical bug at cart.py:2"), &reason)
            .with_usage(900, 100)
    });
    let project = priced_shop(&server);
    let id = ids(&project.review(&[]).json(0)).remove(0);
    assert_eq!(project.run(&["fix", &id, "--yes"]).code, 0);
    let listed = project.run(&["history"]).stdout;
    let [fix, review] = listed.lines().collect::<Vec<_>>()[..] else { panic!("{listed}") };
    assert_has(fix, &["fix", "$0.000", "The first price is left out: Changed cart.py."]);
    assert_has(review, &["review", "$0.060", "Needs changes: 1 critical."]);

    let whole = project.run(&["history", &review[..6]]).stdout;
    assert_has(
        &whole,
        &[
            "api/pay.py, under rules of api/REVIEW.md",
            "cart.py:1-2",
            "tax.py",
            "Dropped by the verifier:",
            "(api/pay.py:2)\n    because: The first is a header.",
        ],
    );
    for file in project.root.join(".git/secondlook/state/history").read_dir().unwrap() {
        assert_lacks(&std::fs::read_to_string(file.unwrap().path()).unwrap(), &[&github_token()]);
    }
    // The reasons come back with the cached verdicts.
    project.review(&[]).json(0);
    let newest =
        project.run(&["history", "-n1", "--output=json"]).json(0)["entries"][0]["id"].take();
    let again = project.run(&["history", newest.as_str().unwrap()]).stdout;
    assert_has(&again, &["api/pay.py (from the cache)", "because: The first is a header."]);
    assert_has(&project.run(&["history", "zz"]).stderr, &["no entry `zz`"]);
}
