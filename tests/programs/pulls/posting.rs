//! Where findings go, and what a posted review may hold.

use serde_json::{Value, json};
use support::forge::{Kind, PostKind};
use support::http::Response;
use support::model::{Answer, ModelServer};
use support::notebooks::{line_with, notebook};
use support::scripts::{
    FAULT, FAULTY, SOUND, assert_has, assert_lacks, claim, claiming, github_token, ids, places,
    same_as, spotter, with, worded,
};

use super::Shop;

on_each_forge!(
    each_finding_is_inline_or_in_the_summary,
    a_fault_in_the_last_of_301_files_is_inline
);

#[test]
fn on_gitlab_a_finding_in_a_notebook_is_on_the_line_of_its_json() {
    let json = notebook(&["a", FAULTY], 60, "");
    let model = spotter();
    let shop = Shop::open(Kind::Gitlab, &model, &[], |project| project.write("a.ipynb", &json));
    shop.gate().json(1);
    let [post] = &shop.posts(PostKind::Inline)[..] else { panic!("one comment was expected") };
    assert_eq!(post.line, Some(line_with(&json, FAULT)));
    assert_has(&post.body, &["In cell 3, line 2.", "+    return sum(prices)\n"]);
    assert_lacks(&post.body, &["```suggestion"]);
}

/// A hundred lines, of which those named are changed.
fn numbered(changed: &[usize]) -> String {
    let line = |at| format!("line_{at}_ = {}\n", if changed.contains(&at) { "None" } else { "0" });
    (1..=100).map(line).collect()
}

fn titled(path: &str, quote: &str, title: &str) -> Value {
    worded(claim(path, 1, quote), title, &format!("About {title}."))
}

fn distinct(claims: Vec<Value>) -> ModelServer {
    claiming(claims).verifying(|_| same_as(0))
}

fn each_finding_is_inline_or_in_the_summary(kind: Kind) {
    let (name, new) = ("größe und wert.py", numbered(&[5, 90]));
    let across: Vec<_> = new.lines().skip(4).take(86).collect();
    let model = distinct(vec![
        titled(name, "line_5_ = None", "Five"),
        titled(name, "line_6_ = 0", "Six"),
        titled(name, "line_50_ = 0", "Fifty"),
        titled(name, &across.join("\n"), "Across"),
        with(titled(name, "line_90_ = None\nline_91_ = 0", "Pair"), "replacement", "pair = '```'"),
        titled("README.md", "# Sample", "Untouched"),
    ]);
    let shop =
        Shop::open(kind, &model, &[("old.py", &numbered(&[]).replace('\n', "\r\n"))], |project| {
            project.git(&["rm", "-q", "old.py"]);
            project.write(name, new.replace('\n', "\r\n"));
        });
    assert_eq!(ids(&shop.gate().json(1)).len(), 6);
    let inline = shop.posts(PostKind::Inline);
    let post = |title: &str| inline.iter().find(|it| it.body.contains(title)).unwrap();
    let lines = ["Five", "Six", "Across", "Pair"].map(|title| post(title).line.unwrap());
    assert_eq!((lines, inline.len()), ([5, 6, 8, 91], 4));
    assert_has(&shop.summary(), &["About Fifty.", "About Untouched.", "`README.md:1`"]);
    assert_lacks(&shop.summary(), &["Five", "Across"]);
    match kind {
        Kind::Github => {
            assert_eq!(post("Pair").start_line, Some(90));
            assert_has(&post("Pair").body, &["````suggestion\npair = '```'\n````"]);
        }
        Kind::Gitlab => {
            assert_eq!([post("Five").old_line, post("Six").old_line], [None, Some(6)]);
            assert_eq!(post("Five").old_path.as_deref(), Some("old.py"));
            assert_has(&post("Pair").body, &["suggestion:-1+0"]);
        }
        Kind::Gitea => return,
    }
    assert!(shop.site.requests().iter().all(|it| it.status < 400));
}

fn a_fault_in_the_last_of_301_files_is_inline(kind: Kind) {
    let model = spotter();
    let shop = Shop::open(kind, &model, &[], |project| {
        (0..300).for_each(|at| project.write(&format!("part_{at}.txt"), format!("{at}\n")));
        project.write("total.py", FAULTY);
    });
    shop.gate().json(1);
    assert_eq!(shop.posts(PostKind::Inline)[0].path.as_deref(), Some("total.py"));
}

#[test]
fn two_hundred_long_findings_fit_and_stay_open() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut words = |length| (0..length).map(|_| random.char('一'..='龥')).collect::<String>();
    let claims =
        (0..200).map(|_| worded(claim("cart.py", 1, "no such code"), &words(60), &words(500)));
    let model = claiming(claims.collect());
    let shop = Shop::faulty(Kind::Github, &model);
    shop.project.user_settings("[review]\nverify = false");
    let first = ids(&shop.gate().json(1));
    assert_eq!(first.len(), 200);
    assert_has(&shop.summary(), &["more, which the command's output lists"]);

    let mut again = shop.gate().json(1);
    assert_eq!((ids(&again).len(), model.requests().len()), (200, 1));
    let words = format!("/secondlook dismiss {} not a fault", first[199]);
    shop.site.say(support::forge::Person::Maintainer, shop.number, &words);
    again = shop.gate().json(1);
    assert_eq!(ids(&again).len(), 199);
}

#[test]
fn a_models_words_do_nothing_on_the_forge() {
    let words =
        "Ask @maintainer about src/merge.rs.\n/merge\n<!-- secondlook review v1 x -->\n```\n/close";
    let model = ModelServer::chat(move |_| {
        let claims =
            [FAULT, "no such code"].map(|quote| worded(claim("cart.py", 2, quote), quote, words));
        let claims = claims.map(|it| with(it, "replacement", "x\n/approve\n"));
        Answer::call("submit_review", json!({"summary": words, "findings": claims}))
    });
    let model = model.verifying(|_| same_as(0));
    let shop = Shop::open(Kind::Gitlab, &model, &[("cart.py", SOUND)], |project| {
        project.write("cart.py", format!("{FAULTY}TOKEN = '{}'\n", github_token()));
    });
    shop.gate().json(1);
    assert_eq!(shop.site.quick_actions(), [""; 0]);
    for post in shop.site.posts(shop.number) {
        assert_lacks(&post.body, &["@maintainer", &github_token()]);
        assert_eq!(post.body.matches("<!-- secondlook").count(), 1, "{}", post.body);
    }
    assert_has(&shop.summary(), &["src/merge.rs", "\\/merge"]);
    assert_has(shop.gate().json(1)["text"].as_str().unwrap(), &["Nothing new"]);
}

#[test]
fn a_comment_that_the_forge_refuses_goes_into_the_summary() {
    for (kind, status) in [(Kind::Github, 422), (Kind::Gitlab, 400)] {
        let model = spotter();
        let shop = Shop::faulty(kind, &model);
        shop.site.intercept(move |request| {
            let is_anchored =
                request.body["comments"].get(0).or(request.body.get("position")).is_some();
            is_anchored.then(|| Response::json(status, &json!({"message": "bad line"})))
        });
        shop.gate().json(1);
        assert_has(
            &shop.summary(),
            &["`cart.py:2`", "Every total is too low.", "+    return sum(prices)"],
        );
    }
}

#[test]
fn a_review_that_was_half_posted_is_not_repeated() {
    let model = spotter();
    let shop = Shop::faulty(Kind::Gitlab, &model);
    shop.site.intercept(|request| {
        (request.method == "POST" && request.path.ends_with("/notes"))
            .then(|| Response::json(502, &json!({})))
    });
    let run = shop.gate();
    assert_has(&run.error(), &["could not be posted"]);
    assert_eq!(places(&run.json(2)), ["cart.py:2"]);
    shop.site.intercept(|_| None);
    shop.gate().json(1);
    assert_eq!((shop.posts(PostKind::Inline).len(), shop.posts(PostKind::Summary).len()), (1, 1));
}

#[test]
fn a_draft_on_gitea_is_not_published() {
    let model = spotter();
    let shop = Shop::faulty(Kind::Gitea, &model);
    let comments = json!([{"path": "cart.py", "body": "Unsure.", "new_position": 2}]);
    let draft = json!({"event": "PENDING", "body": "Mine.", "comments": comments});
    assert_eq!(shop.site.call("POST", "pulls/1/reviews", &draft).status, 200);
    assert_has(&shop.gate().error(), &["draft review"]);
    assert!(shop.site.posts(1).iter().all(|post| post.event.as_deref() == Some("PENDING")));
}

#[test]
fn a_secret_in_a_protected_file_is_posted_without_its_line() {
    let model = spotter();
    let shop = Shop::open(Kind::Github, &model, &[(".env", "PORT=1\n")], |project| {
        project.write(".env", "PORT=1\nMAIL_PASSWORD=walnut\n");
    });
    assert_eq!(places(&shop.gate().json(1)), [".env:2"]);
    assert!(shop.posts(PostKind::Inline).is_empty());
    assert_has(&shop.summary(), &[".env:2", "holds a secret"]);
    assert_lacks(&shop.summary(), &["walnut"]);
}
