//! Proofs in the review of a pull request.

use support::forge::Kind;
use support::model::ModelServer;
use support::proofs::*;
use support::scripts::{assert_has, assert_lacks, claim, is_finder, submit};

use super::Shop;

on_each_forge!(a_proof_is_posted_and_the_next_review_runs_its_test_again);

fn a_proof_is_posted_and_the_next_review_runs_its_test_again(kind: Kind) {
    let model = ModelServer::chat(|seen| {
        if is_finder(seen) {
            submit(&[claim("total.sh", 2, "$1 - $2")])
        } else {
            submit_proof("sum.sh", &format!(": <<END\n```\n/close\nEND\n{SCRIPT_TEST}"))
        }
    });
    let files = [("total.sh", SOUND_SCRIPT)];
    let mut shop =
        Shop::open(kind, &model, &files, |project| project.write("total.sh", FAULTY_SCRIPT));
    let number = shop.number.to_string();
    let flags = ["--pr", &number, "--comment", "--fail-on=proven", "--yes", "--no-cache"];
    shop.project.review(&flags).json(1);
    let posted: String = shop.site.posts(shop.number).into_iter().map(|post| post.body).collect();
    assert_has(&posted, &["**Critical, proven:**", "````sh\n", "5 and 2 made 3", "sh ./sum.sh"]);
    assert_lacks(&posted, &["\n/close"]);
    assert_has(
        &model.verifications().pop().unwrap().prompt,
        &["Faster totals", "Change the total"],
    );

    shop.project.review(&flags).json(1);
    assert_eq!(model.requests().iter().filter(|seen| is_proof_writer(seen)).count(), 1);

    shop.number = shop.site.open_from_fork(&shop.project, "theirs", "From a fork");
    let error = shop.review(&["--fail-on=proven", "--yes", "--trust-repo"]).error();
    assert_has(&error, &["a fork's code is never run"]);
}
