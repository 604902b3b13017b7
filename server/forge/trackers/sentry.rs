//! Sentry, whose issues are errors that an application reported.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::api::{Api, ApiOptions, segment};
use crate::token::{Token, variable};
use crate::urls::web_url;
use base::config::Settings;
use base::http;
use base::incident::{Exception, FailedRequest, Frame, Incident, code, words};
use base::tool_error::{ErrorCode, ToolError};

const LISTED: usize = 25;
const BREADCRUMBS: usize = 15;
const CAUSES: usize = 5;

/// A client that reads the issues of one Sentry organization.
pub struct Sentry {
    api: Api,
    project: Option<String>,
}

impl Sentry {
    /// Makes the client, and fails without a token or an organization. Sends nothing yet.
    pub fn find(all: &Settings) -> Result<Self> {
        let settings = &all.sentry;
        let token = Token::new("SENTRY_AUTH_TOKEN", &variable);
        ensure!(token.secret().is_some(), "Sentry needs a token; set SENTRY_AUTH_TOKEN");
        let org = settings
            .org
            .as_ref()
            .context("name your Sentry organization; set SENTRY_ORG or `sentry.org`")?;
        let url = web_url(settings.url.as_deref().unwrap_or("https://sentry.io"));
        let url = url.context("mend `sentry.url` (SENTRY_URL)")?;
        let home = format!("/api/0/organizations/{}", segment(&org.to_lowercase())?);
        let api = Api::new("Sentry", &url, home, &token, ApiOptions::of(all))
            .with_token_in("authorization", "Bearer ")?;
        Ok(Self { api, project: settings.project.clone() })
    }

    /// The organization's API URL, for messages.
    pub fn name(&self) -> Result<String> {
        Ok(http::shown(&self.api.url("")?))
    }

    /// Summaries of the unresolved issues that were seen last.
    pub async fn unresolved(&self) -> Result<Vec<Value>> {
        let project = self.project.as_deref().unwrap_or("-1").to_lowercase();
        let issues = match self.unresolved_in(&project).await {
            // Older self-hosted versions take no slug here.
            Err(error) if error.to_string().contains("must be numbers") => {
                self.unresolved_in(&self.project_number(&project).await?).await?
            }
            issues => issues?,
        };
        let listed = |issue: &Value| {
            let mut incident = Incident::default();
            incident.note(facts(issue));
            json!(incident.facts)
        };
        Ok(issues.iter().take(LISTED).map(listed).collect())
    }

    async fn unresolved_in(&self, project: &str) -> Result<Vec<Value>> {
        let project = segment(project)?;
        let path =
            format!("issues/?query=is%3Aunresolved&sort=date&limit={LISTED}&project={project}");
        self.api.get(&path).await
    }

    async fn project_number(&self, slug: &str) -> Result<String> {
        let path = format!("projects/?query={}", segment(slug)?);
        let projects: Vec<Value> = self.api.get(&path).await?;
        let found = projects.iter().find(|project| project["slug"] == slug);
        let number = found.and_then(|project| project["id"].as_str()).with_context(|| {
            format!("Sentry has no project `{slug}`; mend SENTRY_PROJECT or `sentry.project`")
        })?;
        Ok(number.to_owned())
    }

    /// Reads an issue with its latest event. `given` is a number, a short id or the issue's
    /// address.
    pub async fn issue(&self, given: &str) -> Result<Incident> {
        let id = self.number_of(given).await?;
        let issue = format!("issues/{id}/");
        let event = format!("issues/{id}/events/latest/");
        let (issue, event): (Value, Value) =
            tokio::try_join!(self.api.get(&issue), self.api.get(&event))?;
        let entry = |kind: &str| {
            let found = items(&event["entries"]).find(|entry| entry["type"] == kind);
            found.map_or(&Value::Null, |entry| &entry["data"])
        };
        let tag = |key: &str| {
            items(&event["tags"])
                .find(|tag| tag["key"] == key)
                .map_or(&Value::Null, |tag| &tag["value"])
        };
        let mut incident = Incident::default();
        incident.note(facts(&issue));
        incident.note(["environment", "release"].map(|key| (key, tag(key))));
        // Some platforms give the stack with the thread that crashed.
        let crashed = items(&entry("threads")["values"])
            .find(|thread| thread["crashed"] == true || thread["current"] == true);
        let fallback_stack = crashed.map_or(entry("stacktrace"), |thread| &thread["stacktrace"]);
        let raised = items(&entry("exception")["values"]).rev().take(CAUSES);
        let exception = |(place, error): (usize, &Value)| {
            let stack = if place == 0 && error["stacktrace"].is_null() {
                fallback_stack
            } else {
                &error["stacktrace"]
            };
            Exception::new(&error["type"], &error["value"], frames(stack))
        };
        incident.exceptions = raised.enumerate().map(exception).collect();
        if incident.exceptions.is_empty() {
            let message = &entry("message")["formatted"];
            let message = if message.is_null() { &issue["title"] } else { message };
            incident.exceptions.push(Exception::new(
                &json!("Message"),
                message,
                frames(fallback_stack),
            ));
        }
        incident.request =
            Some(entry("request")).filter(|request| request.is_object()).map(|request| {
                FailedRequest::new(
                    &request["method"],
                    &request["url"],
                    &request["headers"],
                    &request["query"],
                    &request["data"],
                )
            });
        let crumbs = items(&entry("breadcrumbs")["values"]).rev().take(BREADCRUMBS).rev();
        let describe =
            |crumb: &Value| ["category", "message", "data"].map(|key| words(&crumb[key])).join(" ");
        incident.breadcrumbs = crumbs.map(|crumb| describe(crumb).trim().to_owned()).collect();
        Ok(incident)
    }

    /// The number of the issue that `given` names. Only the id is taken from an address, so the
    /// token goes nowhere new.
    async fn number_of(&self, given: &str) -> Result<String> {
        let given = given.trim().trim_start_matches('#');
        let id =
            given.split_once("/issues/").and_then(|(_, rest)| rest.split(['/', '?', '#']).next());
        let id = id.unwrap_or(given);
        ensure!(
            !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)),
            ToolError::new(
                ErrorCode::InvalidArgument,
                "give a Sentry issue's number, short id (SHOP-1A) or address"
            )
        );
        if id.chars().all(|c| c.is_ascii_digit()) {
            return Ok(id.to_owned());
        }
        let found: Value = self.api.get(&format!("shortids/{}/", id.to_uppercase())).await?;
        segment(&words(&found["groupId"]))
    }
}

fn facts(issue: &Value) -> [(&'static str, &Value); 9] {
    [
        ("id", "id"),
        ("short_id", "shortId"),
        ("title", "title"),
        ("culprit", "culprit"),
        ("status", "status"),
        ("count", "count"),
        ("first_seen", "firstSeen"),
        ("last_seen", "lastSeen"),
        ("url", "permalink"),
    ]
    .map(|(name, key)| (name, &issue[key]))
}

/// A stack's frames, innermost first; Sentry lists that last. Their variables are never taken.
fn frames(stack: &Value) -> Vec<Frame> {
    let frame = |frame: &Value| {
        let line = items(&frame["context"]).find(|pair| pair[0] == frame["lineNo"]);
        let mut names =
            ["filename", "absPath", "module"].into_iter().filter_map(|key| code(&frame[key]));
        let first = names.next().unwrap_or_default();
        // Rust's SDK gives only the last part, which many files share.
        let longer = names
            .next()
            .filter(|name| !first.contains('/') && name.ends_with(&format!("/{first}")));
        Frame {
            file: longer.unwrap_or(first),
            line: frame["lineNo"].as_u64(),
            function: code(&frame["function"]),
            code: line.and_then(|pair| code(&pair[1])),
            in_app: frame["inApp"] != false,
        }
    };
    items(&stack["frames"]).rev().map(frame).collect()
}

fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bare_file_name_gives_way_to_its_path() {
        let stack = serde_json::json!({"frames": [
            {"filename": "mod.rs", "absPath": "/app/src/cart/mod.rs"},
            {"filename": "shop/cart.py", "absPath": "/app/shop/cart.py"},
        ]});
        let files: Vec<_> = super::frames(&stack).into_iter().map(|frame| frame.file).collect();
        assert_eq!(files, ["shop/cart.py", "/app/src/cart/mod.rs"]);
    }
}
