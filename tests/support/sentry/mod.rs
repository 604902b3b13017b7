//! A stand-in for Sentry's API.

use serde_json::json;

use crate::http::{Listener, Response};
use crate::project::Project;

/// The token that the stand-in takes.
pub const TOKEN: &str = "token-of-the-test";

/// What the stand-in's event holds, and neither a model nor a client may see.
pub const HIDDEN: [&str; 4] = ["leak", "ada@example.com", "192.0.2.7", TOKEN];

/// Starts the stand-in, whose issue `SHOP-1A` is a division by zero, and sets the project to use it.
pub fn reporting_to_sentry(project: &mut Project) -> Listener {
    let issue = json!({"id": "42", "shortId": "SHOP-1A", "title": "ZeroDivisionError", "count": "17", "culprit": null});
    let sentry = Listener::start(move |request, connection| {
        let is_wanted = || {
            request.parameter("query").as_deref() == Some("is:unresolved")
                && matches!(request.parameter("project").as_deref(), Some("shop" | "7"))
        };
        let response = match request.route().strip_prefix("/api/0/organizations/acme/") {
            _ if request.header("authorization") != format!("Bearer {TOKEN}") => {
                Response::json(401, &json!({"detail": "Invalid token"}))
            }
            Some("issues/") if is_wanted() => Response::json(200, &json!([issue])),
            // As a self-hosted version that takes no slug does.
            Some("issues/") if request.parameter("project").as_deref() == Some("old-shop") => {
                let detail = "Invalid project parameter. Values must be numbers.";
                Response::json(400, &json!({"detail": detail}))
            }
            Some("projects/") => Response::json(
                200,
                &json!([{"id": "6", "slug": "old-shop-api"}, {"id": "7", "slug": "old-shop"}]),
            ),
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
