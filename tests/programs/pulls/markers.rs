//! Which reviews move the marker, and whose is believed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use support::forge::{Kind, Person, PostKind};
use support::model::{Answer, ModelServer};
use support::scripts::{FAULTY, SOUND, assert_has, places, spot, spotter, submit};

use super::Shop;

on_each_forge!(only_our_own_marker_is_believed);

fn only_our_own_marker_is_believed(kind: Kind) {
    let model = ModelServer::chat(|seen| if seen.number == 0 { submit(&[]) } else { spot(seen) });
    let shop = Shop::faulty(kind, &model);
    shop.gate().json(0);
    let clean = shop.summary();
    shop.review(&["--full", "--comment"]).json(0);
    for person in [Person::Visitor, Person::Maintainer] {
        shop.site.say(person, shop.number, &clean);
        shop.site.submit_review(person, shop.number, &clean);
    }
    assert_eq!(places(&shop.gate().json(1)), ["cart.py:2"]);
    assert_eq!(model.requests().len(), 2);

    let later = clean.replace("secondlook review v1", "secondlook review v2");
    shop.site.submit_review(Person::Reviewer, shop.number, &later);
    assert_has(shop.gate().json(1)["text"].as_str().unwrap(), &["a later version"]);
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn only_a_whole_review_by_a_model_moves_it() {
    let is_down = Arc::new(AtomicBool::new(true));
    let model = ModelServer::chat({
        let is_down = Arc::clone(&is_down);
        move |seen| {
            if is_down.load(Ordering::SeqCst) { Answer::error(400, "down") } else { spot(seen) }
        }
    });
    let shop = Shop::open(Kind::Github, &model, &[("cart.py", SOUND)], |project| {
        project.write("cart.py", FAULTY);
        project.write("debug.py", "breakpoint()\n");
    });
    shop.site.act_as_ci();
    shop.review(&["--comment"]).error();
    assert_has(&shop.summary(), &["did not finish"]);
    is_down.store(false, Ordering::SeqCst);
    assert_eq!(shop.review(&["--comment", "--no-model"]).json(0)["posted"], false);
    assert_eq!(shop.review(&["--comment", "cart.py"]).json(0)["posted"], true);
    assert_eq!(shop.review(&[]).json(0)["posted"], false);

    let outcome =
        |flags: &[&str]| shop.review(&[flags, &["--comment"]].concat()).json(0)["outcome"].clone();
    assert_eq!([outcome(&[]), outcome(&[])], ["completed", "nothing_to_review"]);
    assert_eq!(outcome(&["--full"]), "completed");
    assert_eq!(outcome(&["--focus", "speed"]), "completed");
    assert_has(&shop.summary(), &["the settings have changed"]);
    assert_eq!(shop.posts(PostKind::Inline).len(), 2);

    // The checks alone neither pass an open finding nor close one.
    shop.review(&["--no-model", "--fail-on=critical"]).json(1);
    let reviewed = shop.head();
    shop.project.write("more.py", "breakpoint()\n");
    shop.push("cart.py", SOUND);
    assert_eq!(shop.review(&["--comment", "--no-model"]).json(0)["posted"], true);
    shop.project.git(&["reset", "-q", "--hard", &reviewed]);
    shop.site.push(&shop.project, super::BRANCH);
    assert_eq!(
        shop.review(&["--focus", "speed", "--fail-on=critical"]).json(1)["usage"]["requests"],
        0
    );
}

#[test]
fn flags_for_pull_requests_need_one() {
    let shop = Shop::faulty(Kind::Github, &spotter());
    for flags in [&["--comment"][..], &["--full", "--staged"], &["--pr=1", "--branch"], &["--pr=0"]]
    {
        assert_has(&shop.project.review(flags).error(), &["--"]);
    }
    assert_has(&shop.project.review(&["--pr", "#99"]).error(), &["404"]);
}
