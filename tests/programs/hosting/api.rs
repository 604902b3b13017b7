//! Paging, rate limits, retries, and where a token goes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde_json::{Value, json};
use support::forge::{Kind, Person, Site};
use support::http::{Listener, Response};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;

use super::{columns, comment, hosted};

/// Gives these answers to the next requests, in the forge's place.
fn answer_next(site: &Site, responses: Vec<Response>) {
    let turn = AtomicUsize::new(0);
    site.intercept(move |_| responses.get(turn.fetch_add(1, Ordering::SeqCst)).cloned());
}

fn saying(status: u16, message: &str) -> Response {
    Response::json(status, &json!({"message": message}))
}

fn read_every_page(kind: Kind) {
    let (project, site) = hosted(kind);
    project.commit("Nothing");
    site.push(&project, "topic");
    let number = site.open("topic", "Talk", "");
    let bodies: Vec<_> =
        (0..101).map(|it| format!("{it} {}", "word ".repeat(500).trim())).collect();
    for body in &bodies {
        site.say(Person::Visitor, number, body);
    }
    let mut mcp = Mcp::start(&project, &[]);
    let mut read: Vec<Value> = Vec::new();
    for is_cut in [true, false] {
        let pull = mcp.ok("read_pull_request", json!({"number": number, "skip": read.len()}));
        assert_eq!(pull["truncated"], is_cut);
        read.extend(pull["comments"].as_array().unwrap().iter().map(|it| it["body"].clone()));
    }
    assert_eq!(read, bodies);
}

#[test]
fn every_page_is_read_on_github() {
    read_every_page(Kind::Github);
}

#[test]
fn every_page_is_read_on_gitlab() {
    read_every_page(Kind::Gitlab);
}

#[test]
fn only_what_surely_did_not_post_is_tried_again() {
    let (project, site) = hosted(Kind::Gitlab);
    let number = site.open_issue("Slow", "");
    let mut mcp = Mcp::start(&project, &[]);
    let spent = |reset| {
        saying(403, "No.").with("x-ratelimit-remaining", "0").with("x-ratelimit-reset", reset)
    };
    let (list, post) = (("read_issue", json!({})), ("add_issue_comment", comment(number, "Hi.")));
    let token = site.token(Person::Reviewer);
    for ((tool, arguments), first, requests, error) in [
        (&list, saying(502, "Down."), 2, ""),
        (&post, saying(429, "Slow down.").with("retry-after", "0"), 2, ""),
        (&post, spent("1"), 2, ""),
        (&post, saying(502, "Down."), 1, "(Down.); it may have been posted"),
        (&post, saying(307, "").with("location", "/elsewhere"), 1, "it has moved"),
        (&list, saying(429, "").with("retry-after", "7200"), 1, "resets in 2h"),
        (&list, spent("99999999999"), 1, "rate limit is reached"),
        (
            &list,
            spent("1").with("x-ratelimit-remaining", "9"),
            1,
            "GITLAB_TOKEN lacks a permission",
        ),
        (&list, saying(401, &token), 1, "([REDACTED-CREDENTIAL]); GITLAB_TOKEN is wrong"),
        (&list, Response::new(200, "<html>"), 1, "did not answer as GitLab does"),
    ] {
        let before = site.requests().len();
        answer_next(&site, vec![first]);
        let result = mcp.call(tool, arguments.clone())["result"]["structuredContent"].take();
        assert_eq!(result["ok"], error.is_empty(), "{result}");
        assert_has(&result.to_string(), &[error]);
        assert_eq!(site.requests().len() - before, requests, "{result}");
    }
    assert_eq!(site.issue(number).comments, ["Hi.", "Hi."]);
}

#[test]
fn a_redirect_or_a_link_is_followed_only_within_the_site() {
    let (project, site) = hosted(Kind::Gitlab);
    site.open_issue("Slow", "");
    let visits = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&visits);
    let other = Listener::start(move |_, connection| {
        counted.fetch_add(1, Ordering::SeqCst);
        Response::json(200, &json!([])).send(connection)
    });
    let pointers = |url: &str| {
        let link = format!("<{url}>; rel=\"next\"");
        [saying(301, "").with("location", url), Response::json(200, &json!([])).with("link", &link)]
    };
    let mut mcp = Mcp::start(&project, &[]);
    for pointer in pointers(&format!("{}/projects/1/issues", site.api)) {
        answer_next(&site, vec![pointer]);
        assert_eq!(
            columns(&mcp.ok("read_issue", json!({}))["issues"], &["title"]),
            json!([["Slow"]])
        );
    }
    for pointer in pointers(&other.url()) {
        answer_next(&site, vec![pointer]);
        let error = mcp.fails("read_issue", json!({}), "SERVICE_ERROR");
        assert_has(&error.to_string(), &["another site"]);
    }
    assert_eq!(visits.load(Ordering::SeqCst), 0);
}

#[test]
fn a_repository_cannot_say_where_a_token_goes() {
    let sent = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&sent);
    let proxy = Listener::start(move |request, connection| {
        kept.lock().push(request.header("private-token").to_owned());
        saying(404, "No.").send(connection)
    });
    let api = "http://gitlab.example.test/api/v4";
    let settings = format!("[forge]\nurl = '{api}'\n[redmine]\nurl = '{api}'\n");
    let mut project = Project::with(&[(".secondlook/config.toml", &settings)]);
    project.git(&["remote", "add", "origin", "http://gitlab.example.test/acme/shop.git"]);
    project.set_env("http_proxy", &proxy.url());
    project.set_env("GITLAB_TOKEN", " the-token\n");
    project.set_env("REDMINE_API_KEY", "the-key");
    let review = |project: &Project| project.review(&["--pr=1", "--no-model"]).error();

    assert!(Mcp::start(&project, &[]).tools().iter().all(|tool| tool["name"] != "read_issue"));
    assert_has(&review(&project), &[&format!("set SECONDLOOK_FORGE_URL={api} if GITLAB_TOKEN")]);
    project.set_env("SECONDLOOK_FORGE_URL", api);
    assert_has(&review(&project), &["GITLAB_TOKEN may not see it"]);
    assert_eq!(*sent.lock(), ["", "the-token"]);
}
