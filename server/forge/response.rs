//! What a site answered, and what that means for the user.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use reqwest::header::HeaderMap;
use reqwest::{Method, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::token::Token;
use base::http;
use base::secrets::redact;
use base::text::{clip, one_line, printable};
use base::tool_error::{ErrorCode, ToolError};

pub const MAYBE_POSTED: &str = "; it may have been posted, so look before you try again";

/// GitHub asks for at least this where it names no time.
const UNNAMED_WAIT: Duration = Duration::from_mins(1);

pub struct ApiResponse {
    site: &'static str,
    method: Method,
    pub url: Url,
    pub status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl ApiResponse {
    pub async fn read(
        site: &'static str,
        method: Method,
        mut response: Response,
        limit: usize,
    ) -> Result<Self> {
        let url = response.url().clone();
        let body = http::body(&mut response, limit).await?.ok_or_else(|| too_large(&url, limit))?;
        let (status, headers) = (response.status(), response.headers().clone());
        Ok(Self { site, method, url, status, headers, body })
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            let (url, site, cause) =
                (http::shown(&self.url), self.site, quoted(&error.to_string()));
            failure(format!("{url} did not answer as {site} does ({cause}); check the URL")).into()
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.header(name)?.trim().parse().ok()
    }

    pub fn next_link(&self) -> Option<&str> {
        let mut links = self.header("link")?.split('<').filter_map(|link| link.split_once('>'));
        links.find(|(_, rest)| rest.contains("rel=\"next\"")).map(|(url, _)| url)
    }

    /// How long to wait, if the request was turned away for coming too often.
    pub fn rate_limit(&self) -> Option<Duration> {
        let is_plain = self.status == StatusCode::TOO_MANY_REQUESTS;
        if !is_plain && self.status != StatusCode::FORBIDDEN {
            return None;
        }
        // The time of the reset comes with every answer, so it counts only once nothing is left.
        let reset = ["x-ratelimit", "ratelimit"].into_iter().find_map(|prefix| {
            self.number(&format!("{prefix}-remaining")).filter(|left| *left == 0)?;
            let reset =
                Duration::from_secs(self.number(&format!("{prefix}-reset"))?.saturating_add(1));
            Some(reset.saturating_sub(SystemTime::now().duration_since(UNIX_EPOCH).ok()?))
        });
        let says_so = is_plain || self.message().to_lowercase().contains("rate limit");
        http::retry_after(&self.headers).or(reset).or(says_so.then_some(UNNAMED_WAIT))
    }

    pub fn exhaustion(&self, token: &Token, wait: Duration) -> ToolError {
        let wait = Duration::from_secs(wait.min(Duration::from_hours(24 * 365)).as_secs());
        let reset = humantime::format_rfc3339_seconds(SystemTime::now() + wait);
        let (site, wait) = (self.site, humantime::format_duration(wait));
        let remedy =
            token.remedy().map(|it| format!("; for a higher one, {it}")).unwrap_or_default();
        failure(format!("{site}'s rate limit is reached, and resets in {wait}, at {reset}{remedy}"))
    }

    pub fn refusal(&self, token: &Token, is_repeatable: bool) -> ToolError {
        let variable = token.variable;
        let remedy = match (self.status.as_u16(), token.remedy()) {
            (300..=399, _) => "; it has moved, so mend the remote or the settings".to_owned(),
            (401 | 403, Some(remedy)) => format!("; this needs a token, so {remedy}"),
            (404, Some(remedy)) => format!("; it does not exist or, if it is private, {remedy}"),
            (401, None) => format!("; {variable} is wrong, or has expired"),
            (403, None) => format!("; {variable} lacks a permission for this"),
            (404, None) => format!("; it does not exist, or {variable} may not see it"),
            (500.., _) if !is_repeatable => MAYBE_POSTED.to_owned(),
            _ => String::new(),
        };
        let said = Some(quoted(&self.message())).filter(|it| !it.is_empty());
        let said = said.map(|it| format!(" ({it})")).unwrap_or_default();
        let Self { site, method, url, status, .. } = self;
        let message =
            format!("{site} answered {status} to {method} {}{said}{remedy}", http::shown(url));
        let code = if *status == StatusCode::NOT_FOUND {
            ErrorCode::NotFound
        } else {
            ErrorCode::ServiceError
        };
        ToolError::new(code, message).with(json!({"status": status.as_u16()}))
    }

    /// A proxy's page of HTML has none.
    fn message(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let parts = ["message", "detail", "error", "error_description", "errors"]
            .map(|key| words(&body[key]));
        joined(parts.into_iter(), ": ")
    }
}

/// The status with which the site refused. A rate limit has none, so it cannot pass for a 403.
pub fn status_of(error: &anyhow::Error) -> Option<StatusCode> {
    let status = error.downcast_ref::<ToolError>()?.details["status"].as_u64()?;
    StatusCode::from_u16(status.try_into().ok()?).ok()
}

pub fn failure(message: String) -> ToolError {
    ToolError::new(ErrorCode::ServiceError, message)
}

pub fn too_large(url: &Url, limit: usize) -> ToolError {
    let url = http::shown(url);
    failure(format!("{url} gave over {limit} bytes, which is `limits.message_bytes`"))
}

/// A site's words, fit to be part of ours.
pub fn quoted(text: &str) -> String {
    clip(&printable(&one_line(&redact(text))), 300).into_owned()
}

/// Errors come as strings, as lists of strings or objects, and as objects of lists.
pub fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => joined(items.iter().map(words), "; "),
        _ if value["message"].is_string() => words(&value["message"]),
        _ => value.to_string(),
    }
}

fn joined(parts: impl Iterator<Item = String>, joint: &str) -> String {
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(joint)
}
