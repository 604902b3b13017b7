//! Explains a failed attempt, and says whether another is worth making.

use std::time::Duration;

use anyhow::anyhow;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::conversation::ModelError;
use crate::endpoint::Endpoint;
use crate::key;
use base::config::Provider;
use base::{http, secrets, text};

const MOST_ATTEMPTS: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_mins(1);

const CHECK_URL: &str = "check that the server is running and that SECONDLOOK_BASE_URL or \
                         `model.base_url` names its API";
const TRY_LATER: &str = "try again later";

/// Servers agree on no error codes, so their wording decides. All of these are in lower case.
const OVERFLOW_PHRASES: &[&str] = &[
    "prompt is too long",
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "exceeds the context",
    "exceed context limit",
    "longer than the context length",
    "request_too_large",
];
const NO_TOOLS_PHRASES: &[&str] = &[
    "not support tools",
    "support tool use",
    "--enable-auto-tool-choice",
    "tools param requires --jinja",
];
const NO_CREDIT_PHRASES: &[&str] =
    &["insufficient_quota", "spend_limit", "credit balance", "billing_error"];
const POLICY_PHRASES: &[&str] = &[
    "content_filter",
    "content_policy",
    "invalid_prompt",
    "bio_policy",
    "cyber_policy",
    "policy_violation",
];

/// Why one attempt at a request failed.
pub enum RequestFailure {
    /// The server could not be reached, or did not answer.
    Network(reqwest::Error),
    /// The reply began, then stopped or became unreadable.
    Broken(String),
    /// The answer is not in the provider's format at all.
    Foreign,
    /// The server sent nothing for this long.
    Silent(Duration),
    /// The whole request took longer than this.
    TooSlow(Duration),
    /// The reply has more than this many bytes.
    TooLarge(usize),
    /// The server reported an error.
    Rejected(Box<Rejection>),
    /// The reply arrived whole, but cannot be used.
    Unusable(ModelError),
}

/// An error that the server itself reported.
pub struct Rejection {
    /// `None` for an error inside a stream that began well.
    status: Option<u16>,
    headers: HeaderMap,
    body: Value,
}

impl RequestFailure {
    /// The failure for a response with an HTTP error status.
    pub fn status(status: u16, headers: HeaderMap, body: &[u8]) -> Self {
        let body = serde_json::from_slice(body)
            .unwrap_or_else(|_| json!({"message": String::from_utf8_lossy(body)}));
        Self::Rejected(Box::new(Rejection { status: Some(status), headers, body }))
    }

    /// The failure for an error event inside a stream.
    pub fn in_stream(event: &Value) -> Self {
        let body = event.clone();
        Self::Rejected(Box::new(Rejection { status: None, headers: HeaderMap::new(), body }))
    }

    /// The wait before the next attempt, if one should be made after this many.
    pub fn retry_delay(&self, attempts: u32) -> Option<Duration> {
        let (allowed, asked) = match self {
            Self::Network(error) if !is_refused(error) => (MOST_ATTEMPTS, None),
            Self::Broken(_) => (MOST_ATTEMPTS, None),
            // Each such attempt takes minutes.
            Self::Silent(_) => (2, None),
            Self::Rejected(rejection) if rejection.is_transient() => {
                (MOST_ATTEMPTS, rejection.wait())
            }
            _ => return None,
        };
        let delay = asked.unwrap_or_else(|| http::backoff(attempts));
        (attempts < allowed && delay <= LONGEST_WAIT).then_some(delay)
    }

    /// Whether the server turned the request away unread, so that it costs nothing.
    pub fn is_rate_limit(&self) -> bool {
        matches!(self, Self::Rejected(rejection) if rejection.mentions(&["rate_limit"]))
    }

    /// What went wrong, redacted, with no advice.
    pub fn cause(&self, endpoint: &Endpoint) -> String {
        let url = endpoint.shown_url();
        secrets::redact(&match self {
            Self::Network(error) => format!("cannot reach {url}: {}", root_cause(error)),
            Self::Broken(why) => format!("the reply from {url} broke off: {why}"),
            Self::Foreign => {
                format!("{url} did not answer in the {} format", endpoint.provider.name())
            }
            Self::Silent(time) => format!("{url} was silent for {} s", time.as_secs()),
            Self::TooSlow(time) => format!("the request to {url} took over {} s", time.as_secs()),
            Self::TooLarge(bytes) => format!("the reply from {url} has over {bytes} bytes"),
            Self::Rejected(rejection) => format!("{url} {}", rejection.summary()),
            Self::Unusable(error) => error.to_string(),
        })
    }

    /// The error to report after the last attempt: the cause, and what the user can do.
    pub fn into_error(self, endpoint: &Endpoint, attempts: u32) -> anyhow::Error {
        let mut cause = self.cause(endpoint);
        if attempts > 1 {
            cause += &format!(" ({attempts} attempts)");
        }
        let remedy = match self {
            Self::Network(_) | Self::Foreign => CHECK_URL,
            Self::Broken(_) => "check the connection and the server's log, then try again",
            Self::Silent(_) => "try again, or raise `limits.model_idle_seconds`",
            Self::TooSlow(_) => "raise `limits.model_request_seconds`",
            Self::TooLarge(_) => "set `model.max_output_tokens`, or raise `limits.message_bytes`",
            Self::Rejected(rejection) => return rejection.into_error(endpoint, &cause),
            Self::Unusable(error) => return error.into(),
        };
        anyhow!("{cause}; {remedy}")
    }
}

impl Rejection {
    fn is_transient(&self) -> bool {
        let lasting = [OVERFLOW_PHRASES, NO_TOOLS_PHRASES, NO_CREDIT_PHRASES, POLICY_PHRASES];
        if lasting.into_iter().any(|phrases| self.mentions(phrases)) {
            return false;
        }
        match (self.headers.get("x-should-retry"), self.status) {
            (Some(advice), _) => advice == "true",
            (None, Some(status)) => matches!(status, 408 | 409 | 429 | 500..),
            (None, None) => !self.mentions(&["invalid_request"]),
        }
    }

    /// The wait that the server asks for. Inside a stream there are no headers, and only the
    /// message names it.
    fn wait(&self) -> Option<Duration> {
        http::retry_after(&self.headers).or_else(|| {
            let (_, rest) = self.message()?.split_once("ry again in ")?;
            let (number, unit) = rest.split_at(rest.find(char::is_alphabetic)?);
            let scales = [("ms", 0.001), ("s", 1.0)];
            let (_, scale) = scales.into_iter().find(|(name, _)| unit.starts_with(*name))?;
            Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * scale).ok()
        })
    }

    fn into_error(self, endpoint: &Endpoint, cause: &str) -> anyhow::Error {
        if self.status == Some(413) || self.mentions(OVERFLOW_PHRASES) {
            return overflow(cause, self.context_tokens()).into();
        }
        if self.mentions(NO_TOOLS_PHRASES) {
            let message = format!("{cause}; choose a model and server that can call tools");
            return ModelError::ToolsUnsupported(message).into();
        }
        if self.mentions(POLICY_PHRASES) {
            return refusal(cause).into();
        }
        anyhow!("{cause}; {}", self.remedy(endpoint))
    }

    fn remedy(&self, endpoint: &Endpoint) -> String {
        let model = &endpoint.model;
        if self.status == Some(402) || self.mentions(NO_CREDIT_PHRASES) {
            return "add credit or raise the spending limit at the provider".into();
        }
        match (self.status, &endpoint.key, self.wait()) {
            (Some(300..400), ..) => "redirects are not followed, so set SECONDLOOK_BASE_URL or \
                                     `model.base_url` to the final address"
                .into(),
            (Some(401 | 403), Some(key), _) => format!("check the key from {}", key.source),
            (Some(401 | 403), None, _) => format!("set {}", endpoint.key_variable),
            (Some(404), ..) if endpoint.provider == Provider::Ollama => {
                format!("run `ollama pull {model}`, or check the base URL")
            }
            (Some(404 | 405), ..) => format!("check the model name `{model}` and the base URL"),
            (.., Some(wait)) if wait > LONGEST_WAIT => {
                format!("try again in {} s, as it asks", wait.as_secs())
            }
            (Some(429), ..) => format!("{TRY_LATER}, or lower `limits.parallel_agents`"),
            (Some(400..500), ..) => "check the settings under `[model]`".into(),
            _ => TRY_LATER.into(),
        }
    }

    fn summary(&self) -> String {
        let what = match self.status {
            Some(status) => format!("answered HTTP {status}"),
            None => "reported an error".into(),
        };
        match self.message() {
            Some(message) => format!("{what}: {}", excerpt(message)),
            None => what,
        }
    }

    fn message(&self) -> Option<&str> {
        // OpenRouter keeps the words of the model's own server in the first place.
        [
            "/error/metadata/raw",
            "/error/message",
            "/error",
            "/message",
            "/detail",
            "/0/error/message",
        ]
        .into_iter()
        .find_map(|place| key::filled(self.body.pointer(place)?.as_str()))
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        let body = self.body.to_string().to_lowercase();
        phrases.iter().any(|phrase| body.contains(phrase))
    }

    fn context_tokens(&self) -> Option<u64> {
        let in_message = || {
            let message = self.message()?;
            let (_, rest) = ["maximum context length is ", "tokens > ", "context size ("]
                .into_iter()
                .find_map(|lead| message.split_once(lead))?;
            rest.split(' ').next()?.parse().ok()
        };
        self.body["error"]["n_ctx"].as_u64().or_else(in_message).filter(|tokens| *tokens > 0)
    }
}

/// The error for a request that does not fit the model's context.
pub fn overflow(cause: &str, context_tokens: Option<u64>) -> ModelError {
    let message = format!(
        "the request does not fit the model's context: {cause}; set `model.context_tokens` to \
         the real size, or use a larger context"
    );
    ModelError::ContextOverflow { message, context_tokens }
}

/// The error for a model that declined to answer.
pub fn refusal(reason: &str) -> ModelError {
    ModelError::Refused(format!("the model refused ({reason}); try again, or use another model"))
}

/// Another program's words as one short, redacted line. They may repeat the key that it was given.
pub fn excerpt(words: &str) -> String {
    let line = text::one_line(&text::printable(&secrets::redact(words)));
    text::clip(line.trim_end_matches('.'), 300).into_owned()
}

/// The innermost cause of an error. The outer errors only say that a request failed, and repeat the
/// whole URL.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    anyhow::Chain::new(error).last().map(|cause| excerpt(&cause.to_string())).unwrap_or_default()
}

/// Whether the connection was refused. Nothing listens there, which a few seconds will not change.
fn is_refused(error: &reqwest::Error) -> bool {
    anyhow::Chain::new(error)
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|cause| cause.kind() == std::io::ErrorKind::ConnectionRefused)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_servers_overflow_is_recognised_with_its_size() {
        let vllm = "This model's maximum context length is 8192 tokens. However, you requested";
        for (body, size) in [
            (json!({"error": {"message": "prompt is too long: 9 tokens > 7 maximum"}}), Some(7)),
            (json!({"error": {"type": "exceed_context_size_error", "n_ctx": 4096}}), Some(4096)),
            (json!({"object": "error", "message": vllm}), Some(8192)),
            (json!({"error": "the input length exceeds the context length"}), None),
        ] {
            let rejection = Rejection { status: Some(500), headers: HeaderMap::new(), body };
            assert!(rejection.mentions(OVERFLOW_PHRASES) && !rejection.is_transient());
            assert_eq!(rejection.context_tokens(), size);
        }
    }
}
