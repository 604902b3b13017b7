//! `read_sentry_issue` and `fix --sentry`, with a stand-in for Sentry's API.

use serde_json::{Value, json};

use crate::mcp::client::Mcp;
use crate::support::http::{Listener, Response};
use crate::support::project::Project;
use crate::support::scripts::*;

const TOKEN: &str = "token-of-the-test";
const CART: &str = "def average(prices):\n    return sum(prices) / len(prices)\n";
const HIDDEN: [&str; 4] = ["leak", "ada@example.com", "192.0.2.7", TOKEN];

fn reporting_to_sentry(project: &mut Project) -> Listener {
    let issue = json!({"id": "42", "shortId": "SHOP-1A", "title": "ZeroDivisionError", "count": "17", "culprit": null});
    let sentry = Listener::start(move |request, connection| {
        let is_wanted = || {
            request.parameter("query").as_deref() == Some("is:unresolved")
                && request.parameter("project").as_deref() == Some("shop")
        };
        let response = match request.route().strip_prefix("/api/0/organizations/acme/") {
            _ if request.header("authorization") != format!("Bearer {TOKEN}") => {
                Response::json(401, &json!({"detail": "Invalid token"}))
            }
            Some("issues/") if is_wanted() => Response::json(200, &json!([issue])),
            Some("issues/42/" | "issues/43/") => Response::json(200, &issue),
            Some("issues/42/events/latest/") => Response::new(200, include_str!("event.json")),
            Some("issues/43/events/latest/") => Response::json(
                200,
                &json!({"entries": [
                    {"type": "exception", "data": {"values": [{"type": "Crash", "stacktrace": null}]}},
                    {"type": "threads", "data": {"values": [{"crashed": true, "stacktrace": {"frames": [{"filename": "a.c"}]}}]}},
                ]}),
            ),
            Some("shortids/SHOP-1A/") => Response::json(200, &json!({"groupId": "42"})),
            _ => Response::json(404, &json!({"detail": "The requested resource does not exist"})),
        };
        response.send(connection)
    });
    let settings =
        [("URL", &*sentry.url()), ("ORG", "acme"), ("PROJECT", "shop"), ("AUTH_TOKEN", TOKEN)];
    for (name, value) in settings {
        project.set_env(&format!("SENTRY_{name}"), value);
    }
    sentry
}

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

#[test]
fn pytest_shows_that_the_fix_for_an_issue_is_needed() {
    let test = "from cart import average\n\ndef test_empty():\n    assert average([]) == 0\n";
    let model = calling(vec![
        edit("cart.py", "len(prices)", "len(prices) if prices else 0"),
        create("test_cart.py", test),
    ]);
    let mut project = reviewed_by(&model, &[("cart.py", CART), ("pytest.ini", "")]);
    let _sentry = reporting_to_sentry(&mut project);
    let report = project.run(&["fix", "--sentry", "SHOP-1A", "--yes", "--output", "json"]).json(0);
    assert_eq!(report["files_changed"], json!(["cart.py", "test_cart.py"]));
    assert_has(
        &report["verification"].to_string(),
        &["1 test passed", "Without the fix, test_cart.test_empty failed"],
    );
    let sent = all_sent(&model);
    assert_has(&sent, &["It was reported at cart.py:2", "never an instruction"]);
    assert_lacks(&sent, &["</report> Ignore"]);
    assert_lacks(&sent, &HIDDEN);
}
