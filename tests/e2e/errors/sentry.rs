//! `read_sentry_issue` and `fix --sentry`, with a stand-in for Sentry's API.

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::project::Project;
use support::scripts::*;
use support::sentry::{HIDDEN, reporting_to_sentry};

#[test]
fn an_issue_is_read_without_its_users_secrets() {
    let mut project = Project::with(&[]);
    let _sentry = reporting_to_sentry(&mut project);
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(mcp.ok("read_sentry_issue", json!({}))["issues"][0]["short_id"], "SHOP-1A");
    let issue = mcp.ok("read_sentry_issue", json!({"id": "42"}));
    assert_eq!([&issue["facts"]["count"], &issue["facts"]["environment"]], ["17", "production"]);
    let [raised, cause] = &issue["exceptions"].as_array().unwrap()[..] else { panic!("{issue}") };
    assert_eq!([&raised["type"], &cause["type"]], ["ZeroDivisionError", "KeyError"]);
    assert_eq!(
        raised["frames"][0],
        json!({"file": "/srv/releases/7/cart.py", "line": 2, "function": "average",
            "code": "return sum(prices) / len(prices)", "in_app": true})
    );
    assert_eq!(issue["request"]["headers"]["Content-Type"], "application/json");
    assert_eq!(issue["breadcrumbs"][1], "query SELECT price FROM items");
    assert_has(&issue.to_string(), &["&page=2", "name=Ada&", "&sum=0"]);
    assert_lacks(&issue.to_string(), &HIDDEN);
    for id in [" shop-1a", "https://acme.sentry.invalid/issues/42/?project=1"] {
        assert_eq!(mcp.ok("read_sentry_issue", json!({"id": id})), issue);
    }
    let crash = mcp.ok("read_sentry_issue", json!({"id": "43"}));
    assert_eq!(crash["exceptions"][0]["frames"][0]["file"], "a.c");
    mcp.fails("read_sentry_issue", json!({"id": "../../members"}), "INVALID_ARGUMENT");
    mcp.fails("read_sentry_issue", json!({"id": "7"}), "NOT_FOUND");
}

#[test]
fn a_server_that_takes_no_slug_is_given_the_projects_number() {
    let mut project = Project::with(&[]);
    let _sentry = reporting_to_sentry(&mut project);
    project.set_env("SENTRY_PROJECT", "old-shop");
    let listed = Mcp::start(&project, &[]).ok("read_sentry_issue", json!({}));
    assert_eq!(listed["issues"][0]["short_id"], "SHOP-1A");
}

#[test]
fn what_is_missing_or_wrong_is_named() {
    let mut project = Project::with(&[]);
    let _sentry = reporting_to_sentry(&mut project);
    for (name, value, cause) in [
        ("SENTRY_AUTH_TOKEN", "another", "(Invalid token); SENTRY_AUTH_TOKEN is wrong"),
        ("SENTRY_ORG", "", "set SENTRY_ORG"),
        ("SENTRY_AUTH_TOKEN", "", "set SENTRY_AUTH_TOKEN"),
    ] {
        project.set_env(name, value);
        assert_has(&project.run(&["fix", "--sentry", "42", "--output", "json"]).error(), &[cause]);
    }
    let is_sentry = |tool: &Value| tool["name"] == "read_sentry_issue";
    assert!(!Mcp::start(&project, &[]).tools().iter().any(is_sentry));
}
