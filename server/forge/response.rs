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

/// The end of an error message for a write that may have gone through.
pub const MAYBE_POSTED: &str = "; it may have been posted, so look before you try again";

/// The wait after a rate limit that names no time. GitHub asks for at least this.
const UNNAMED_WAIT: Duration = Duration::from_mins(1);

/// An HTTP response whose body has been read whole.
pub struct ApiResponse {
    site: &'static str,
    method: Method,
    /// The URL that was requested.
    pub url: Url,
    /// The HTTP status.
    pub status: StatusCode,
    headers: HeaderMap,
    /// The raw body.
    pub body: Vec<u8>,
}

impl ApiResponse {
    /// Reads a response, and fails if its body has over `limit` bytes.
    pub async fn read(
        site: &'static str,
        method: Method,
        mut response: Response,
        limit: usize,
    ) -> Result<Self> {
        let url = response.url().clone();
        let body = http::body(&mut response, limit).await?.ok_or_else(|| too_large(&url, limit))?;
        let status = response.status();
        let headers = response.headers().clone();
        Ok(Self { site, method, url, status, headers, body })
    }

    /// Parses the body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            let url = http::shown(&self.url);
            let site = self.site;
            let cause = quoted(&error.to_string());
            failure(format!("{url} did not answer as {site} does ({cause}); check the URL")).into()
        })
    }

    /// A header's value, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// A header's value, if it is a number.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.header(name)?.trim().parse().ok()
    }

    /// The next page's URL, from the `Link` header.
    pub fn next_link(&self) -> Option<&str> {
        let mut links = self.header("link")?.split('<').filter_map(|link| link.split_once('>'));
        links.find(|(_, rest)| rest.contains("rel=\"next\"")).map(|(url, _)| url)
    }

    /// How long to wait, if the request was turned away for coming too often.
    pub fn rate_limit(&self) -> Option<Duration> {
        let is_too_many = self.status == StatusCode::TOO_MANY_REQUESTS;
        if !is_too_many && self.status != StatusCode::FORBIDDEN {
            return None;
        }
        // The time of the reset comes with every answer, so it counts only once nothing is left.
        let reset = ["x-ratelimit", "ratelimit"].into_iter().find_map(|prefix| {
            self.number(&format!("{prefix}-remaining")).filter(|left| *left == 0)?;
            let reset =
                Duration::from_secs(self.number(&format!("{prefix}-reset"))?.saturating_add(1));
            Some(reset.saturating_sub(SystemTime::now().duration_since(UNIX_EPOCH).ok()?))
        });
        let says_so = is_too_many || self.message().to_lowercase().contains("rate limit");
        http::retry_after(&self.headers).or(reset).or(says_so.then_some(UNNAMED_WAIT))
    }

    /// The error for a rate limit that we do not wait out. It says when the limit resets.
    pub fn rate_limit_error(&self, token: &Token, wait: Duration) -> ToolError {
        let wait = Duration::from_secs(wait.min(Duration::from_hours(24 * 365)).as_secs());
        let reset = humantime::format_rfc3339_seconds(SystemTime::now() + wait);
        let site = self.site;
        let wait = humantime::format_duration(wait);
        let remedy = token
            .remedy()
            .map(|remedy| format!("; for a higher one, {remedy}"))
            .unwrap_or_default();
        failure(format!("{site}'s rate limit is reached, and resets in {wait}, at {reset}{remedy}"))
    }

    /// The error for a status other than success, with the site's message and what to do.
    pub fn status_error(&self, token: &Token, is_repeatable: bool) -> ToolError {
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
        let detail = Some(quoted(&self.message())).filter(|text| !text.is_empty());
        let detail = detail.map(|text| format!(" ({text})")).unwrap_or_default();
        let Self { site, method, url, status, .. } = self;
        let message =
            format!("{site} answered {status} to {method} {}{detail}{remedy}", http::shown(url));
        let code = if *status == StatusCode::NOT_FOUND {
            ErrorCode::NotFound
        } else {
            ErrorCode::ServiceError
        };
        ToolError::new(code, message).with(json!({"status": status.as_u16()}))
    }

    /// The error message in a JSON body. A proxy's page of HTML has none.
    fn message(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let parts = ["message", "detail", "error", "error_description", "errors"]
            .map(|key| plain_text(&body[key]));
        joined(parts.into_iter(), ": ")
    }
}

/// The status with which the site refused. A rate limit has none, so it cannot pass for a 403.
pub fn status_of(error: &anyhow::Error) -> Option<StatusCode> {
    let status = error.downcast_ref::<ToolError>()?.details["status"].as_u64()?;
    StatusCode::from_u16(status.try_into().ok()?).ok()
}

/// An error that is put down to the site.
pub fn failure(message: String) -> ToolError {
    ToolError::new(ErrorCode::ServiceError, message)
}

/// The error for a response of over `limit` bytes.
pub fn too_large(url: &Url, limit: usize) -> ToolError {
    let url = http::shown(url);
    failure(format!("{url} gave over {limit} bytes, which is `limits.message_bytes`"))
}

/// A site's text made fit for our messages: redacted, printable, short and on one line.
pub fn quoted(text: &str) -> String {
    clip(&printable(&one_line(&redact(text))), 300).into_owned()
}

/// A JSON value as plain text. Errors come as strings, as lists of strings or objects, and as
/// objects of lists.
pub fn plain_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => joined(items.iter().map(plain_text), "; "),
        _ if value["message"].is_string() => plain_text(&value["message"]),
        _ => value.to_string(),
    }
}

fn joined(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}
